"""The commands that run the flows."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage_audit import weeks
from triage_audit.cli.common import WEEK, flows, with_audit
from triage_audit.cli.reviewing import listening_options
from triage_audit.errors import AuditError, PrefectError, explain
from triage_audit.i18n import speaking

if TYPE_CHECKING:
    from triage_audit.audit.context import Audit


@contextmanager
def _unattended(config: Path, job: str) -> Iterator["Audit"]:
    """Open the audit. Away from a terminal, tell Slack of a failure that no flow saw."""
    from triage_audit.audit import health
    from triage_audit.audit.context import Audit

    audit = None
    try:
        audit = Audit.open(config)
        with speaking(audit.config.language):
            yield audit
    except Exception as error:
        # A flow lets out only our own errors, and has alerted for them.
        is_from_prefect = isinstance(error, PrefectError) or not isinstance(error, AuditError)
        if (not audit or is_from_prefect) and not sys.stderr.isatty():
            health.alert(config, job, explain(error))
        raise


@click.command()
@click.option("--week", type=WEEK, help="Such as 2026-W52. The default is the last finished week.")
@click.option("--accept", is_flag=True, help="Draw the week although its data fails the gate.")
@click.option("--redraw", is_flag=True, help="Replace the week's batch, if it has no labels.")
@click.pass_obj
def run(config: Path, week: str | None, accept: bool, redraw: bool) -> None:
    """Audit one week: pull it, check it, and draw its batch."""
    with _unattended(config, "weekly-audit") as audit:
        week = week or weeks.last_finished(weeks.now(), audit.config.zone)
        weeks.finished_range(week, week, audit.config.zone)
        with flows(will_draw=True):
            from triage_audit.flows import audits

            audits.weekly_audit(str(audit.path), week, accept, redraw)


@click.command()
@click.argument("first", type=WEEK)
@click.argument("last", type=WEEK)
@click.option("--sample-size", type=click.IntRange(10, 10_000), help="Inquiries a week, this time.")
@click.option("--dry-run", is_flag=True, help="Show the labelling workload, and store nothing.")
@with_audit
def backfill(audit: "Audit", first: str, last: str, sample_size: int | None, dry_run: bool) -> None:
    """Audit the weeks from FIRST to LAST, both included."""
    weeks.finished_range(first, last, audit.config.zone)
    with flows(will_draw=True):
        from triage_audit.flows import audits

        audits.backfill(str(audit.path), first, last, sample_size, dry_run)


@click.command()
@click.option("--resend", is_flag=True, help="Also send alerts that this webhook refused before.")
@click.pass_obj
def collect(config: Path, resend: bool) -> None:
    """Ingest labels, recompute, and send the alerts that are due."""
    with _unattended(config, "collect") as audit, flows():
        from triage_audit.flows import audits

        audits.collect(str(audit.path), resend)


@click.command()
@listening_options
@click.pass_obj
def serve(config: Path, host: str, port: int) -> None:
    """Keep the weekly and hourly schedules and the review page running."""
    from triage_audit.flows import serving

    with _unattended(config, "serve") as audit:
        serving.serve(audit, host, port, click.echo, show_secrets=sys.stdout.isatty())


commands = [run, backfill, collect, serve]
