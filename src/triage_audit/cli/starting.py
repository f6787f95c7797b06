"""The commands of a first hour."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage_audit.cli.common import count, flows, with_audit
from triage_audit.errors import AuditError

if TYPE_CHECKING:
    from triage_audit.audit.context import Audit

_MISSES = click.FloatRange(0, 100, min_open=True, max_open=True)


@click.command()
@click.argument(
    "folder",
    metavar="[DIR]",
    type=click.Path(file_okay=False, path_type=Path),
    default="triage-audit-demo",
)
@click.option("--language", type=click.Choice(["en", "ko"]), default="en", show_default=True)
def demo(folder: Path, language: str) -> None:
    """Audit half a year of made-up inquiries, and catch a planted drift."""
    from triage_audit.demo import setup

    config = setup.prepare(folder, language)
    click.echo(f"Made up {setup.WEEKS} weeks of inquiries in {folder}. Starting Prefect.")
    with flows(will_draw=True, quietly=True):
        from triage_audit.demo import story

        story.tell(config, click.echo)
    click.echo(
        f"\nOpen the report: {folder / 'report.html'}\n"
        f"Review the open batch: triage-audit --config {folder / 'audit.toml'} review"
    )


@click.command()
@click.argument("source")
@click.option("--table", help="The table, in a database.")
@click.option("--query", help="A query, instead of a table.")
@click.option("--costly", help="The class that must not be missed.")
@click.option("--tolerable-misses", type=_MISSES, help="Out of 100; sets the floor without asking.")
@click.option("--timezone", help="Such as Asia/Seoul. The default is this machine's.")
@click.option("--force", is_flag=True, help="Replace an existing config.")
@click.pass_obj
def init(
    path: Path,
    source: str,
    table: str | None,
    query: str | None,
    costly: str | None,
    tolerable_misses: float | None,
    timezone: str | None,
    force: bool,
) -> None:
    """Look at SOURCE (a file, a pattern or a database URL) and write a commented config."""
    import tzlocal

    from triage_audit.config import loading, writing
    from triage_audit.files.saving import save
    from triage_audit.warehouse.proposal import propose

    if path.exists() and not force:
        raise AuditError(f"{path} exists. Edit it, or replace it with --force.")
    found = propose(source, table, query, costly)
    roles = {
        "id": found.id,
        "time": found.time,
        "text": " + ".join(found.text),
        "verdict": found.verdict,
    }
    click.echo("Proposed columns:")
    for role, name in (roles | found.optional).items():
        click.echo(f"  {role:<14}{name}")
    seen = ", ".join(f"{name} ({rows:,})" for name, rows in found.classes.items())
    click.echo(f"Classes: {seen}. The costly one: {found.costly}.")
    click.echo(
        f"\nCheck that {found.verdict!r} is the model's original verdict. If agents overwrite it, "
        "misses vanish and recall looks perfect."
        + (f" Other candidates: {', '.join(found.rivals)}." if found.rivals else "")
    )
    misses = tolerable_misses or _ask_misses(found.costly)
    url = writing.portable(source, path)
    text = writing.render(
        proposal=found,
        url=url,
        table=table,
        query=query,
        timezone=timezone or tzlocal.get_localzone_name() or "UTC",
        language="ko" if found.is_korean else "en",
        floor=misses and round(1 - misses / 100, 4),
    )
    loading.parse(text, "The proposed config")
    save(path, text.encode(), is_private=False)
    click.echo(f"\nWrote {path}. Read it, then: triage-audit run")
    if writing.PASSWORD in url:
        click.echo(f"The password is not in it: set {writing.PASSWORD} in the environment.")


def _ask_misses(costly: str) -> float | None:
    question = (
        f"\nOut of 100 {costly} inquiries, how many misses can you tolerate? (Enter for no floor)"
    )
    try:
        answer: float | None = click.prompt(
            question,
            default="",
            show_default=False,
            value_proc=lambda typed: _MISSES(typed.strip(" %")) if typed.strip() else None,
        )
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo("\nNo answer, so no floor is set; --tolerable-misses sets one.")
        return None
    return answer


@click.command("spot-check")
@click.option("--size", type=click.IntRange(1, 1000), default=50, show_default=True)
@with_audit
def spot_check(audit: "Audit", size: int) -> None:
    """Draw recent inquiries at random for a quick look, outside the weekly series."""
    from triage_audit.audit import side_batches

    name, drawn = side_batches.spot_check(audit, size)
    click.echo(
        f"Drew {name}: {count(drawn, 'item')}. Label them with `triage-audit review`, or with "
        "`export` and `import`. Then `status` and `report` show the 2×2 table."
    )


commands = [demo, init, spot_check]
