"""Everything that the report says, as plain data. It holds ids but no customer text."""

import json
from collections.abc import Collection
from itertools import groupby
from urllib.parse import quote

import numpy as np
import polars as pl

from triage_audit import plain
from triage_audit.audit import advice, blinding, headline, marks, reviewers, standing, wording
from triage_audit.audit.alarm_state import State, Watcher
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.timeline import Timeline
from triage_audit.errors import AuditError
from triage_audit.metrics.estimates import estimate
from triage_audit.metrics.labels import ITEM
from triage_audit.metrics.tally import FLAGGED, Tally, table_shape
from triage_audit.plain import Json

_DISAGREEMENTS_SHOWN = 10


def weeks_between(ledger: Ledger, first: str | None, last: str | None) -> list[str]:
    if first and last and first > last:
        raise AuditError(f"{first} comes after {last}. Give the earlier week first.")
    pulled = ledger.weeks["week"].to_list()
    weeks = [week for week in pulled if (first or week) <= week <= (last or week)]
    if not weeks and (first or last):
        held = f"It has {wording.span(pulled)}." if pulled else "No week has been drawn yet."
        raise AuditError(f"The audit has no such weeks. {held}")
    return weeks


def findings(ledger: Ledger, first: str | None = None, last: str | None = None) -> Json:
    """The weeks from `first` to `last`."""
    timeline, config = Timeline(ledger), ledger.audit.config
    weeks, watcher = weeks_between(ledger, first, last), Watcher(timeline)
    batches = ledger.batches.filter(pl.col("week").is_in(weeks) | pl.col("week").is_null())
    pooled, latest = ledger.poolable(weeks), headline.headline(timeline, weeks)
    ratings = reviewers.overlap_ratings(ledger)
    return {
        "name": config.name,
        "classes": config.classes.ordered,
        "hidden_batches": sorted(ledger.hidden),
        **standing.standing(timeline, latest, last),
        "weeks": [_week(timeline, week, watcher.of_week(week), ratings) for week in weeks],
        "pooled": {"weeks": pooled, **_figures(ledger, pooled)},
        "baseline": _baseline(timeline, last),
        "changes": [mark._asdict() for mark in marks.marks(timeline) if mark.week in weeks],
        "costs": advice.weekly_cost(ledger, latest),
        "advice": advice.direction(config, latest),
        "scores": advice.scores(ledger, latest.weeks),
        "recall_by": advice.breakdowns(ledger, pooled),
        "misses": _misses(ledger, batches),
        "agreement": _agreement(ledger, ratings, batches.filter(kind="weekly")["batch"].to_list()),
        "calibration_rounds": {
            name: _agreement(ledger, ratings, [name])
            for name in batches.filter(kind="calibration")["batch"]
        },
        "definitions": _definitions(batches),
    }


def _figures(ledger: Ledger, weeks: Collection[str]) -> Json:
    classes = ledger.audit.config.classes.ordered
    counts = np.zeros((1, *table_shape(classes)))
    nothing = Tally.of(np.array([FLAGGED]), np.array([[0.0, 1.0]]), np.ones(1), counts)
    return plain.results(estimate(ledger.pooled(weeks) if weeks else nothing), classes)


def _week(timeline: Timeline, week: str, state: State, ratings: pl.DataFrame) -> Json:
    ledger, alarm = timeline.ledger, timeline.alarm(week)
    [pulled] = ledger.weeks.filter(week=week).to_dicts()
    batch = next(ledger.series.filter(week=week).iter_rows(named=True), {})
    has_figures = batch.get("labelled", 0) > 0
    agreement = reviewers.among(ledger, ratings, [week], by_pair=False) if has_figures else None
    return {
        **{name: pulled[name] for name in ("week", "inquiries", "flagged", "model_version")},
        **{
            name: batch.get(name, 0)
            for name in ("sampled", "labelled", "skipped", "unknown", "conflicts")
        },
        "state": state,
        "provisional": batch.get("is_provisional", False),
        "alarm": alarm.is_raised,
        "evidence": alarm.evidence if week in ledger.judged else None,
        "floor": alarm.floor,
        "doubted": timeline.recognition.trust(week) == "doubted",
        "odd": week in timeline.current.odd_weeks,
        **_figures(ledger, [week] if has_figures else []),
        "agreement": agreement and plain.agreement(agreement),
        "problems": pulled["problems"],
        "accepted": pulled["is_accepted"],
        "blemishes": wording.blemishes(pulled),
    }


def _baseline(timeline: Timeline, last: str | None) -> Json | None:
    alarm = timeline.alarm(last) if last else timeline.current
    weeks = timeline.ledger.poolable(alarm.baseline)
    if not weeks or not (alarm.baseline_stands or alarm.below == "baseline"):
        return None
    return {"weeks": weeks, "recall": _figures(timeline.ledger, weeks)["recall"]}


def _misses(ledger: Ledger, batches: pl.DataFrame) -> list[Json]:
    template = ledger.audit.config.report.ticket_url
    misses = (
        ledger.quotable.filter("is_miss", "is_settled")
        .join(batches.select("batch", "kind"), on="batch")
        .sort("created_at", "id", "batch", descending=True)
        .unique("id", keep="first", maintain_order=True)
    )
    return [
        {
            **{name: miss[name] for name in (*ITEM, "kind", "verdict", "score")},
            "created_at": miss["created_at"].astimezone(ledger.audit.config.zone).isoformat(),
            "url": template and template.replace("{id}", quote(miss["id"], safe="")),
        }
        for miss in misses.iter_rows(named=True)
    ]


def _agreement(ledger: Ledger, ratings: pl.DataFrame, batches: Collection[str]) -> Json | None:
    found = reviewers.among(ledger, ratings, batches)
    was_disputed = pl.col("disagree") | pl.col("cause").is_not_null()
    disputed = ledger.items.filter(was_disputed, pl.col("batch").is_in(batches))
    if not found and disputed.is_empty():
        return None
    shown = blinding.with_opinions(ledger, disputed.join(ledger.quotable, on=ITEM, how="semi"))
    # An id leads to the ticket, and so to its verdict: an unsettled item goes by its token.
    shown = shown.head(_DISAGREEMENTS_SHOWN).select(
        "batch", "token", "labels", "cause", final=pl.when(~pl.col("is_conflict")).then("label")
    )
    causes = disputed.drop_nulls("cause").group_by("batch", "cause").len("count")
    return {
        "figures": found and plain.agreement(found),
        "why_low": found and wording.why_low(found, ledger.audit.config.alerts.min_kappa),
        "disagreements": shown.to_dicts(),
        "causes": causes.sort("batch", "cause").to_dicts(),
    }


def _definitions(batches: pl.DataFrame) -> list[Json]:
    """Each stretch of weeks under one definition."""
    weekly = batches.filter(kind="weekly").sort("week").select("definition", "week").rows()
    return [
        {"weeks": [week for _, week in rows], **json.loads(definition)}
        for definition, rows in groupby(weekly, key=lambda row: row[0])
    ]
