"""What the source holds for a plan's weeks: pulling it, gating it and keeping its counts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict

import polars as pl

from triage_audit import quality, weeks
from triage_audit.audit import week_alerts
from triage_audit.audit.context import Audit
from triage_audit.audit.planning import Plan
from triage_audit.audit.transaction import changing
from triage_audit.errors import SourceError
from triage_audit.i18n import _
from triage_audit.store import Transaction
from triage_audit.warehouse.counts import Counts
from triage_audit.warehouse.pull import Pull, Warehouse


def pull(audit: Audit, plan: Plan, *, counts_only: bool = False) -> Pull:
    """One pull for the whole plan. It also recounts the drawn week before, to find late rows."""
    if counts_only:
        names, salt = plan.weeks, None
    else:
        previous = weeks.shift(plan.weeks[0], -1)
        with changing(audit) as tx:
            salt = f"{audit.identity(tx).seed}:"
            names = [*tx.query("batches", batch=previous)["batch"], *plan.weeks]
    periods = [weeks.period(week, audit.config.zone) for week in names]
    return Warehouse(audit.config, audit.folder).pull(periods, plan.to_draw, salt)


def gate(audit: Audit, names: Sequence[str], pulled: Pull) -> dict[str, list[str]]:
    """The problems of each named week."""
    if not names:
        return {}
    with audit.store.read() as tx:
        earlier = tx.query("weeks").filter(pl.col("source_rows") > 0)
    problems = quality.gate(
        {week: pulled.counts[week] for week in names},
        dict(earlier.select("week", "quiet_hours").rows()),
        audit.config.quality.max_bad_share,
    )
    empty = [week for week in names if not pulled.counts[week].source_rows]
    if empty and (held := _weeks_held(audit)):
        for week in empty:
            problems[week].append(_("its inquiries run from {first} to {last}", **held))
    return problems


def _weeks_held(audit: Audit) -> dict[str, str] | None:
    with suppress(SourceError):
        if extent := Warehouse(audit.config, audit.folder).extent(weeks.now()):
            first, last = (weeks.week_of(it.astimezone(audit.config.zone)) for it in extent)
            return {"first": first, "last": last}
    return None


def note_late_rows(audit: Audit, plan: Plan, pulled: Pull) -> list[str]:
    """Compare drawn weeks with what the source holds for them now."""
    with audit.store.write() as tx:
        recounted = [week for week in pulled.counts if week not in plan.to_draw]
        for week in recounted:
            tx.execute("set_late_rows", week=week, source_rows=pulled.counts[week].source_rows)
        return week_alerts.announce_late_rows(tx, recounted, quietly=plan.is_backfill)


def record_week(
    tx: Transaction,
    week: str,
    counts: Counts,
    problems: Sequence[str] = (),
    *,
    is_accepted: bool = False,
    scores: Mapping[str, float] | None = None,
) -> None:
    row = {**asdict(counts), **(scores or {})}
    del row["unknown_values"], row["after_last_flag"]
    tx.execute("delete_week", week=week)
    row |= {
        "week": week,
        "pulled_at": weeks.now(),
        "problems": problems,
        "is_accepted": is_accepted,
    }
    tx.append("weeks", [row])
