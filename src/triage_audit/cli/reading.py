"""The commands that read an audit's results."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage_audit.cli.common import FILE, count, json_option, print_json, week_range, with_audit
from triage_audit.errors import AuditError

if TYPE_CHECKING:
    from triage_audit.audit.context import Audit


@click.command()
@json_option
@with_audit
def status(audit: "Audit", as_json: bool) -> None:
    """Show the latest recall, the alarm, open batches and unsent alerts."""
    from triage_audit.audit import standing
    from triage_audit.audit.ledger import Ledger
    from triage_audit.report import terminal

    found = standing.status(Ledger.read(audit))
    if as_json:
        print_json(found)
    else:
        terminal.show_status(found)


@click.command()
@week_range
@json_option
@click.option("--output", "-o", type=FILE, help="The default is report.html beside the config.")
@with_audit
def report(
    audit: "Audit", first: str | None, last: str | None, as_json: bool, output: Path | None
) -> None:
    """Write the report as one HTML file, or print it as JSON."""
    from triage_audit.audit.findings import findings
    from triage_audit.audit.ledger import Ledger

    ledger = Ledger.read(audit)
    found = findings(ledger, first, last)
    if as_json:
        print_json(found)
        return
    from triage_audit.files.saving import save
    from triage_audit.report import pages, terminal

    name = "report.html" if audit.path.stem == "audit" else f"{audit.path.stem}-report.html"
    output = output or audit.folder / name
    _protect(audit, output)
    save(output, pages.audit_report(ledger, found).encode())
    terminal.show_verdict(found)
    click.echo(f"\nWrote {output}")


@click.command()
@click.argument("versions", metavar="[VERSION VERSION]", nargs=-1)
@click.option(
    "--change", metavar="NOTE|WEEK", help="Before and after a recorded change, or a week."
)
@click.option(
    "--candidate", type=FILE, help="A file of id and verdict, from another prompt or model."
)
@week_range
@json_option
@with_audit
def compare(
    audit: "Audit",
    versions: tuple[str, ...],
    change: str | None,
    candidate: Path | None,
    first: str | None,
    last: str | None,
    as_json: bool,
) -> None:
    """Compare two model versions (by default the latest), a change, or a candidate."""
    from triage_audit.audit.comparing import Comparer
    from triage_audit.audit.ledger import Ledger
    from triage_audit.report import terminal

    if len(versions) not in (0, 2) or sum(map(bool, (versions, change, candidate))) > 1:
        raise click.UsageError("Give two versions, or --change, or --candidate.")
    comparer = Comparer(Ledger.read(audit), first, last)
    if candidate:
        found = comparer.candidate(candidate)
    else:
        found = comparer.change(change) if change else comparer.versions(versions)
    if as_json:
        print_json(found)
    else:
        terminal.show_comparison(found)


@click.command()
@click.argument("table", type=click.Choice(["labels", "metrics", "weeks"]))
@click.argument("file", type=FILE)
@week_range
@with_audit
def dump(audit: "Audit", table: str, file: Path, first: str | None, last: str | None) -> None:
    """Write the final labels, the metrics or the weeks to FILE (.parquet or .csv)."""
    from triage_audit.audit.frames import Frames
    from triage_audit.audit.ledger import Ledger
    from triage_audit.files.sheets import write_table

    _protect(audit, file)
    frame = getattr(Frames(Ledger.read(audit), first, last), table)()
    write_table(file, frame, prose=["text"])
    click.echo(f"Wrote {count(frame.height, 'row')} to {file}.")


def _protect(audit: "Audit", output: Path) -> None:
    if output.is_file() and audit.depends_on(output):
        raise AuditError(f"{output} is the audit's source, config or store. Choose another name.")


commands = [status, report, compare, dump]
