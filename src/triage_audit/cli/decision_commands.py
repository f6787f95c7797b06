"""The commands that put a decision on record."""

import click

from triage_audit.audit.state import decisions, erasure
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.cli.audit_option import with_audit
from triage_audit.cli.options import ISO_WEEK
from triage_audit.errors import AuditError
from triage_audit.store.rows import Change
from triage_audit.weeks import Week


@click.command("accept-baseline")
@click.option(
    "--from", "first", type=ISO_WEEK, help="The default is the week in which the drift began."
)
@click.option("--note", help="Why, for the record.")
@with_audit
def accept_baseline(audit: Audit, first: Week | None, note: str | None) -> None:
    first = decisions.accept_baseline(audit, first, note)
    click.echo(
        f"The baseline is now learned from the labelled weeks from {first} on. A floor still holds."
    )


@click.command()
@click.argument("week", type=ISO_WEEK)
@click.argument("note")
@with_audit
def change(audit: Audit, week: Week, note: str) -> None:
    decisions.record_change(audit, Change(week, note))
    click.echo(f"Recorded. Once it has labels: triage-audit compare --change {week}")


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@with_audit
def erase(audit: Audit, ids: tuple[str, ...]) -> None:
    asked = {id_.strip() for id_ in ids}
    unmatched = erasure.erase(audit, sorted(asked))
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
