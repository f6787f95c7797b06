"""When an audit's flows are due, and which weeks a pause has left out."""

from datetime import datetime, time, timedelta

from prefect.schedules import Cron, Schedule

from triage_audit import weeks
from triage_audit.audit.context import Audit
from triage_audit.config import Config

HOUR = timedelta(hours=1)
CATCH_UP_WEEKS = 26
"""Each week asks reviewers for a batch, so going further back is for a person to decide."""


def weekly(config: Config) -> Schedule:
    return Cron(f"0 {config.weekly_run_hour} * * 1", timezone=config.timezone)


def hourly(config: Config) -> Schedule:
    return Cron("30 * * * *", timezone=config.timezone)


def due_week(config: Config, now: datetime) -> str:
    """The week of the latest weekly run that was due by `now`."""
    week = weeks.last_finished(now, config.zone)
    monday = weeks.monday(week) + weeks.WEEK
    is_due = now >= datetime.combine(monday, time(config.weekly_run_hour), config.zone)
    return week if is_due else weeks.shift(week, -1)


def missed_weeks(audit: Audit, due: str) -> list[str]:
    """The weeks up to `due` that were never pulled, from the audit's first week on."""
    with audit.store.read() as tx:
        pulled = set(tx.query("weeks")["week"])
    first = max(min(pulled | {due}), weeks.shift(due, 1 - CATCH_UP_WEEKS))
    return [week for week in weeks.week_range(first, due) if week not in pulled]
