"""The commands that put a decision on record."""

from typing import TYPE_CHECKING

import click

from triage_audit.cli.common import WEEK, with_audit
from triage_audit.errors import AuditError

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
        f"The baseline is now learned from the labelled weeks from {first} on. A floor still holds."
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

    asked = {id_.strip() for id_ in ids}
    unmatched = retention.erase(audit, sorted(asked))
    if held := len(asked) - len(unmatched):
        click.echo(
            f"The store held {held} of {len(asked)}. Their text is gone, and will not be pulled "
            "again. Reports, exports and backups made earlier still hold it."
        )
        if audit.config.review.label_studio:
            click.echo("The next `collect` removes it from Label Studio.")
    if unmatched:
        names = [
            f"{id_!r} (did you mean {close!r}?)" if close else repr(id_)
            for id_, close in unmatched.items()
        ]
        raise AuditError(
            f"The store holds no inquiry {', '.join(names)}. If an id is right as typed, there "
            "was nothing to erase, and no later pull will store its text."
        )


commands = [accept_baseline, change, correct, erase]
