"""The three flows. `config` is the path of an `audit.toml`, absolute in a deployment."""

from prefect import flow
from prefect.runtime import flow_run

from triage_audit import weeks
from triage_audit.audit import planning, runs
from triage_audit.flows import tasks
from triage_audit.flows.failures import BrokenWeeksError, alert_failure
from triage_audit.flows.running import running
from triage_audit.i18n import _

_audit_flow = flow(persist_result=False, on_failure=[alert_failure], on_crashed=[alert_failure])


@_audit_flow
def weekly_audit(
    config: str, week: str | None = None, accept: bool = False, redraw: bool = False
) -> None:
    """Draw one week, then collect. By default, the last finished when the run was due."""
    with running(config) as run:
        week = week or weeks.last_finished(flow_run.scheduled_start_time, run.audit.config.zone)
        if redraw:
            tasks.exchange_labels(run)  # labels that wait in Label Studio also protect a batch
        plan = planning.plan(run.audit, week, week, accept=accept, redraw=redraw)
        outcomes = tasks.draw_weeks(run, plan)
        tasks.collect_and_alert(run)
        if failed := runs.failures(outcomes):
            raise BrokenWeeksError(failed)


@_audit_flow
def collect(config: str, resend: bool = False) -> None:
    """Ingest labels, recompute and alert."""
    with running(config) as run:
        tasks.collect_and_alert(run, resend_refused=resend)


@_audit_flow
def backfill(
    config: str, first: str, last: str, sample_size: int | None = None, dry_run: bool = False
) -> None:
    """Draw the weeks from `first` to `last`, such as 2026-W01 and 2026-W26, with one pull."""
    with running(config) as run:
        plan = planning.plan(run.audit, first, last, sample_size=sample_size, is_backfill=True)
        outcomes = tasks.draw_weeks(run, plan, dry_run=dry_run)
        run.say(runs.workload(run.audit, [outcome.sampled for outcome in outcomes]))
        failed = runs.failures(outcomes)
        if dry_run:
            run.say(*filter(None, [failed]), _("This was a dry run: nothing was stored or sent."))
            return
        if outcomes:
            runs.announce_backfill(run.audit, outcomes)
        tasks.collect_and_alert(run)
        if failed:
            raise BrokenWeeksError(failed)
