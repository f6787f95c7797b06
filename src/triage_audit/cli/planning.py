"""The command that helps to choose a label budget."""

from dataclasses import asdict
from pathlib import Path

import click

from triage_audit.cli.common import FILE, json_option, print_json


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--predicted", default="verdict", show_default=True, metavar="COL")
@click.option("--actual", default="label", show_default=True, metavar="COL")
@click.option("--text", metavar="COL", help="The default is text, if there is one.")
@click.option("--score", metavar="COL", help="The default is score, if there is one.")
@click.option("--costly", metavar="CLASS", help="With FILE: the class that must not be missed.")
@click.option("--per-week", type=click.IntRange(1), help="Inquiries a week; needed with FILE.")
@click.option(
    "--labels", type=click.IntRange(10, 2000), multiple=True, help="Default: 25, 50, 100, 200."
)
@click.option(
    "--drop",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.2,
    show_default=True,
    help="The fall in recall to detect.",
)
@json_option
@click.pass_obj
def simulate(
    config: Path,
    /,
    file: Path | None,
    costly: str | None,
    per_week: int | None,
    labels: tuple[int, ...],
    drop: float,
    as_json: bool,
    **columns: str | None,
) -> None:
    """Show what more or fewer labels a week buy, for this audit or a fully labelled FILE."""
    from triage_audit.audit import simulating
    from triage_audit.audit.context import Audit
    from triage_audit.audit.ledger import Ledger
    from triage_audit.audit.timeline import Timeline
    from triage_audit.metrics.simulation import BUDGETS, Question
    from triage_audit.report import terminal

    question = Question(sorted(set(labels)) or BUDGETS, drop)
    if not file:
        outlook = simulating.of_audit(Timeline(Ledger.read(Audit.open(config))), question, per_week)
    elif costly and per_week:
        outlook = simulating.of_file(file, columns, costly, question, per_week)
    else:
        raise click.UsageError("With a FILE, give --costly and --per-week.")
    if as_json:
        print_json(asdict(outlook))
    else:
        terminal.show_outlook(asdict(outlook))


commands = [simulate]
