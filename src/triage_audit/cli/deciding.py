"""The commands that put a decision on record."""

from typing import TYPE_CHECKING

import click

from triage_audit.cli.common import WEEK, with_audit

if TYPE_CHECKING:
    from triage_audit.audit.context import Audit


@click.command("accept-baseline")
@click.option(
    "--from", "first", type=WEEK, help="The default is the week in which the drift began."
)
@click.option("--note", help="Why, for the record.")
@with_audit
def accept_baseline(audit: "Audit", first: str | None, note: str | None) -> None:
    """Take the present level of recall as normal, and learn the baseline anew."""
    from triage_audit.audit import decisions

    first = decisions.accept_baseline(audit, first, note)
    click.echo(
        f"The baseline is now the first 12 labelled weeks from {first}. A floor still holds."
    )


@click.command()
@click.argument("week", type=WEEK)
@click.argument("note")
@with_audit
def change(audit: "Audit", week: str, note: str) -> None:
    """Record that something, such as "new prompt", is different from WEEK on."""
    from triage_audit.audit import decisions

    decisions.record_change(audit, week, note)
    click.echo(f"Recorded. Once it has labels: triage-audit compare --change {week}")


@click.command()
@click.argument("id_", metavar="ID")
@click.argument("label")
@click.option("--lead", required=True, metavar="NAME")
@click.option("--note", help="Why, for the record.")
@with_audit
def correct(audit: "Audit", id_: str, label: str, lead: str, note: str | None) -> None:
    """As a lead, change the final label of the inquiry with this source ID."""
    from triage_audit.audit import recording

    changed = recording.correct(audit, id_, label, lead, note)
    click.echo(f"Corrected in {', '.join(changed)}." if changed else "It has that label already.")


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@with_audit
def erase(audit: "Audit", ids: tuple[str, ...]) -> None:
    """Erase these inquiries' text from the store for good. No metric changes."""
    from triage_audit.audit import retention

    found = retention.erase(audit, ids)
    click.echo(
        f"The store held {len(found)} of {len(ids)}. Their text is gone, and will not be pulled "
        "again. Reports, exports and backups made earlier still hold it."
    )
    if audit.config.review.label_studio:
        click.echo("The next `collect` removes it from Label Studio.")


commands = [accept_baseline, change, correct, erase]
