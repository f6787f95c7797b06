"""From the source to a stored batch: plan, pull, gate and draw."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal

import polars as pl

from triage_audit import quality, weeks
from triage_audit.audit import assigning, batches, decisions, week_alerts
from triage_audit.audit.context import Audit
from triage_audit.audit.history import history_before, worth_keeping
from triage_audit.errors import AuditError
from triage_audit.metrics import sampling
from triage_audit.store import Transaction
from triage_audit.warehouse.counts import Counts
from triage_audit.warehouse.pull import Pull, Warehouse


@dataclass(frozen=True)
class Plan:
    weeks: list[str]
    """Asked for, consecutive."""
    to_draw: list[str]
    sample_size: int
    is_backfill: bool = False
    accept: bool = False
    redraw: bool = False


@dataclass(frozen=True)
class Outcome:
    week: str
    status: Literal["drawn", "already drawn", "broken", "would draw"]
    inquiries: int = 0
    flagged: int = 0
    sampled: int = 0
    problems: list[str] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    """Early warnings and blemishes, by kind."""


def plan(
    audit: Audit,
    first: str,
    last: str,
    *,
    sample_size: int | None = None,
    is_backfill: bool = False,
    accept: bool = False,
    redraw: bool = False,
) -> Plan:
    asked = weeks.finished_range(first, last, audit.config.zone)
    if sample_size is not None and sample_size < sampling.MIN_SAMPLE_SIZE:
        raise AuditError(f"The sample size must be at least {sampling.MIN_SAMPLE_SIZE}.")
    with audit.store.read() as tx:
        to_draw = [week for week in asked if _may_draw(tx, week, redraw)]
    size = sample_size or audit.config.review.sample_size
    return Plan(asked, to_draw, size, is_backfill, accept, redraw)


def pull(audit: Audit, plan: Plan, *, counts_only: bool = False) -> Pull:
    """One pull for the whole plan. It also recounts the drawn week before, to find late rows."""
    if counts_only:
        names, salt = plan.weeks, None
    else:
        previous = weeks.shift(plan.weeks[0], -1)
        with audit.store.write() as tx:
            decisions.record_implied(audit, tx)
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
    return quality.gate(
        {week: pulled.counts[week] for week in names},
        dict(earlier.select("week", "quiet_hours").rows()),
        audit.config.quality.max_bad_share,
    )


def preview(plan: Plan, pulled: Pull, week: str, problems: Sequence[str]) -> Outcome:
    """What `draw` would do, storing nothing."""
    counts = pulled.counts[week]
    if week not in plan.to_draw:
        return Outcome(week, "already drawn")
    if _is_stopped(plan, counts, problems):
        return Outcome(week, "broken", counts.inquiries, counts.flagged, problems=list(problems))
    sampled = min(plan.sample_size, counts.inquiries)
    return Outcome(week, "would draw", counts.inquiries, counts.flagged, sampled)


def draw(audit: Audit, plan: Plan, pulled: Pull, week: str, problems: Sequence[str]) -> Outcome:
    """Store the week's batch, or its problems, together with the alerts that they call for."""
    counts = pulled.counts[week]
    drawn = None
    if week in plan.to_draw and not _is_stopped(plan, counts, problems):
        rows = pulled.rows(week)
        drawn = rows, _sample(audit, plan, week, rows, counts)
    with audit.store.write() as tx:
        if week not in plan.to_draw or not _may_draw(tx, week, plan.redraw):
            return Outcome(week, "already drawn")
        if drawn is None and not tx.query("batches", batch=week).is_empty():
            raise AuditError(f"{week} keeps its batch, because now {'; '.join(problems)}.")
        record_week(tx, week, counts, problems, is_accepted=bool(problems and drawn))
        if drawn:
            _store(audit, tx, plan, week, counts, *drawn)
        notes = week_alerts.announce_pull(audit, tx, week, quietly=plan.is_backfill)
    sampled = drawn[1].items.height if drawn else 0
    status: Literal["drawn", "broken"] = "drawn" if drawn else "broken"
    return Outcome(week, status, counts.inquiries, counts.flagged, sampled, list(problems), notes)


def note_late_rows(audit: Audit, plan: Plan, pulled: Pull) -> list[str]:
    """Compare drawn weeks with what the source holds for them now."""
    with audit.store.write() as tx:
        recounted = [week for week in pulled.counts if week not in plan.to_draw]
        for week in recounted:
            tx.execute("set_late_rows", week=week, source_rows=pulled.counts[week].source_rows)
        return week_alerts.announce_late_rows(tx, recounted, quietly=plan.is_backfill)


def record_week(
    tx: Transaction, week: str, counts: Counts, problems: Sequence[str], *, is_accepted: bool
) -> None:
    row = asdict(counts)
    del row["unknown_values"], row["after_last_flag"]
    tx.execute("delete_week", week=week)
    row |= {
        "week": week,
        "pulled_at": weeks.now(),
        "problems": problems,
        "is_accepted": is_accepted,
    }
    tx.append("weeks", [row])


def _is_stopped(plan: Plan, counts: Counts, problems: Sequence[str]) -> bool:
    return bool(problems) and not (plan.accept and counts.inquiries)


def _may_draw(tx: Transaction, week: str, redraw: bool) -> bool:
    if tx.query("batches", batch=week).is_empty():
        return True
    if redraw and not tx.query("label_events", batch=week).is_empty():
        raise AuditError(f"{week} already has labels, so its batch cannot be redrawn.")
    return redraw


def _sample(
    audit: Audit, plan: Plan, week: str, rows: pl.DataFrame, counts: Counts
) -> sampling.Draw:
    with audit.store.read() as tx:  # the pull has stored the identity
        identity, history = audit.identity(tx), history_before(audit, tx, week)
    flagged = int(rows["is_flagged"].sum())
    return sampling.draw(
        rows.select("text", "score", flagged="is_flagged"),
        flagged_total=max(counts.flagged, flagged),
        unflagged_total=max(counts.inquiries - counts.flagged, rows.height - flagged),
        sample_size=plan.sample_size,
        history=history,
        rng=identity.rng("draw", week),
        method=audit.config.review.sampling,
    )


def _store(
    audit: Audit,
    tx: Transaction,
    plan: Plan,
    week: str,
    counts: Counts,
    rows: pl.DataFrame,
    drawn: sampling.Draw,
) -> None:
    if plan.redraw:
        for table in ("assignments", "items", "strata", "batches"):
            tx.execute(f"delete_{table}", batch=week)
        tx.execute("delete_inquiries", week=week)
    identity, review = audit.identity(tx), audit.config.review
    items = rows[drawn.items["row"]].hstack(drawn.items.select("stratum", "inclusion_probability"))
    kept = worth_keeping(rows, counts.inquiries, counts.flagged)
    tx.append("inquiries", batches.without_erased(tx, kept).with_columns(week=pl.lit(week)))
    batches.add_batch(audit, tx, week, "weekly", week=week, is_backfill=plan.is_backfill)
    tx.append(
        "strata", drawn.strata.select("stratum", "size", "pulled", "sampled", batch=pl.lit(week))
    )
    batches.add_items(tx, identity, week, items)
    requests = assigning.first_round(
        items["id"].to_list(), review.reviewers, review.overlap, identity.rng("assign", week)
    )
    assigning.assign(tx, identity, week, requests)
