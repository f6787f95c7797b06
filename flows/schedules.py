"""When an audit's flows are due."""

from datetime import timedelta

from prefect.schedules import Cron, Schedule

from triage_audit.config import Config

HOUR = timedelta(hours=1)


def weekly(config: Config) -> Schedule:
    return Cron(f"0 {config.weekly_run_hour} * * 1", timezone=config.timezone)


def hourly(config: Config) -> Schedule:
    return Cron("30 * * * *", timezone=config.timezone)
