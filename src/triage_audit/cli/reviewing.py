"""The commands that get items labelled."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage_audit.cli.common import FILE, WEEK, Command, count, with_audit

if TYPE_CHECKING:
    from triage_audit.audit.context import Audit
    from triage_audit.audit.outside_labels import Chosen

_reviewer_option = click.option("--reviewer", "name", required=True, metavar="NAME")


@click.command()
@click.argument("file", type=FILE)
@_reviewer_option
@click.option("--week", type=WEEK, help="Only this week's batch. The default is all.")
@click.option(
    "--conflicts", is_flag=True, help="For a lead: the items on which reviewers disagree."
)
@with_audit
def export(audit: "Audit", file: Path, name: str, week: str | None, conflicts: bool) -> None:
    """Write a reviewer's open items to FILE (.csv or .xlsx), without the verdicts."""
    from triage_audit.audit import exchange

    written = exchange.export(audit, file, name, week, conflicts=conflicts)
    advice = f"Fill in the label column with: {', '.join(audit.config.classes.all)}."
    click.echo(
        f"Wrote {count(written, 'item')} to {file}. {advice if written else 'None are open.'}"
    )


@click.command("import")
@click.argument("file", type=FILE)
@_reviewer_option
@click.option("--correct", is_flag=True, help="For a lead: change labels, settled ones too.")
@click.option(
    "--chosen",
    type=click.Choice(["complete", "random", "reported", "other"]),
    help="For a file of id and label that you already had: how its inquiries were chosen.",
)
@with_audit
def import_(audit: "Audit", file: Path, name: str, correct: bool, chosen: "Chosen | None") -> None:
    """Store the labels in FILE: all of them, or none."""
    if chosen:
        from triage_audit.audit import outside_labels

        done = outside_labels.import_outside(audit, file, name, chosen)
    else:
        from triage_audit.audit import exchange

        done = exchange.import_labels(audit, file, name, is_correction=correct)
    click.echo(
        f"Stored {count(done.stored, 'label')}; {done.unchanged:,} unchanged, {done.blank:,} blank."
    )
    if done.follow_ups:
        click.echo(f"A follow-up round of {count(done.follow_ups, 'item')} is ready: export again.")


@click.command("hand-on")
@click.argument("name")
@click.option("--to", multiple=True, metavar="NAME", help="The default is every other reviewer.")
@with_audit
def hand_on(audit: "Audit", name: str, to: tuple[str, ...]) -> None:
    """Give an absent reviewer's open items to others."""
    from triage_audit.audit import follow_ups

    moved, dropped = follow_ups.hand_on(audit, name, to)
    click.echo(f"Handed on {count(moved, 'item')}; {dropped:,} more the others already have.")


@click.command()
@click.option("--size", type=click.IntRange(1, 1000), default=20, show_default=True)
@with_audit
def calibrate(audit: "Audit", size: int) -> None:
    """Give every reviewer the same items, to see where they read the guideline differently."""
    from triage_audit.audit import side_batches

    name, drawn = side_batches.calibration_round(audit, size)
    click.echo(
        f"Drew {name}: {count(drawn, 'item')} for everyone. The report shows their agreement."
    )


def listening_options(command: Command) -> Command:
    command = click.option(
        "--port", type=click.IntRange(0, 65535), default=8750, show_default=True
    )(command)
    return click.option("--host", default="127.0.0.1", show_default=True)(command)


@click.command()
@listening_options
@with_audit
def review(audit: "Audit", host: str, port: int) -> None:
    """Serve the review page and the report."""
    from triage_audit.review.server import prepare

    # Links are secrets: they go to a person at a terminal, never into a log.
    server, listener = prepare(audit, host, port, click.echo, issue_links=sys.stdout.isatty())
    with suppress(KeyboardInterrupt):
        server.run([listener])


@click.command()
@click.argument("name")
@click.option("--revoke", is_flag=True, help="Only end the link that they have.")
@listening_options
@with_audit
def link(audit: "Audit", name: str, revoke: bool, host: str, port: int) -> None:
    """Print a new private link for a reviewer or a lead. Their old one stops working."""
    from triage_audit.audit import links
    from triage_audit.review.server import address

    if revoke:
        click.echo(f"{links.revoke(audit, name)} has no working link now.")
    else:
        click.echo(f"{address(audit, host, port)}#{links.issue(audit, name)}")


commands = [review, link, export, import_, hand_on, calibrate]
