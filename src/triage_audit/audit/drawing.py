"""From a pulled week to its stored batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from triage_audit.audit import assigning, batches, pulling, week_alerts
from triage_audit.audit.context import Audit
from triage_audit.audit.planning import Plan, may_draw
from triage_audit.audit.sampler import Sample, Sampler
from triage_audit.audit.transaction import changing
from triage_audit.errors import AuditError
from triage_audit.store import Transaction
from triage_audit.warehouse.counts import Counts
from triage_audit.warehouse.pull import Pull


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


def preview(plan: Plan, week: str, counts: Counts, problems: Sequence[str]) -> Outcome:
    """What `draw` would do, storing nothing."""
    if week not in plan.to_draw:
        return Outcome(week, "already drawn")
    if _is_stopped(plan, counts, problems):
        return Outcome(week, "broken", counts.inquiries, counts.flagged, problems=list(problems))
    sampled = min(plan.sample_size, counts.inquiries)
    return Outcome(week, "would draw", counts.inquiries, counts.flagged, sampled)


def sampler(audit: Audit, plan: Plan, pulled: Pull, problems: Mapping[str, list[str]]) -> Sampler:
    """For the plan's weeks that the gate does not stop."""
    weeks = [it for it in plan.to_draw if not _is_stopped(plan, pulled.counts[it], problems[it])]
    return Sampler(audit, pulled, weeks, plan.sample_size)


def draw(
    audit: Audit, plan: Plan, sampler: Sampler, week: str, counts: Counts, problems: Sequence[str]
) -> Outcome:
    """Store the week's batch, or its problems, together with the alerts that they call for."""
    if week not in plan.to_draw:
        return Outcome(week, "already drawn")
    sample = sampler.take(week)
    with changing(audit) as tx:
        if not may_draw(tx, week, plan.redraw):
            return Outcome(week, "already drawn")
        if sample is None and not tx.query("batches", batch=week).is_empty():
            raise AuditError(f"{week} keeps its batch, because now {'; '.join(problems)}.")
        is_accepted, scores = bool(problems and sample), sample.scores if sample else None
        pulling.record_week(tx, week, counts, problems, is_accepted=is_accepted, scores=scores)
        if sample:
            _store(audit, tx, plan, week, sample)
        notes = week_alerts.announce_pull(audit, tx, week, quietly=plan.is_backfill)
    sampled = sample.items.height if sample else 0
    status: Literal["drawn", "broken"] = "drawn" if sample else "broken"
    return Outcome(week, status, counts.inquiries, counts.flagged, sampled, list(problems), notes)


def _is_stopped(plan: Plan, counts: Counts, problems: Sequence[str]) -> bool:
    return bool(problems) and not (plan.accept and counts.inquiries)


def _store(audit: Audit, tx: Transaction, plan: Plan, week: str, sample: Sample) -> None:
    if plan.redraw:
        for table in ("assignments", "items", "strata", "batches"):
            tx.execute(f"delete_{table}", batch=week)
        tx.execute("delete_inquiries", week=week)
    if tx.query("batches", batch=None).filter(kind="weekly").is_empty():
        tx.execute("forget_empty_weeks", after=week)  # first tries past the end of an old export
    kept = batches.without_erased(sample.kept, tx.query("erasures")["id"])
    tx.append("inquiries", kept.with_columns(week=pl.lit(week)))
    batches.add_batch(audit, tx, week, "weekly", week=week, is_backfill=plan.is_backfill)
    tx.append("strata", sample.strata.with_columns(batch=pl.lit(week)))
    batches.add_items(tx, audit.identity(tx), week, sample.items)
    assigning.deal(audit, tx, week, audit.config.review.overlap, sample.checks)
