"""Everything that the report says, as plain data. It holds ids but no customer text."""

import json
from collections.abc import Collection
from itertools import groupby
from urllib.parse import quote

import numpy as np
import polars as pl

from triage_audit import plain
from triage_audit.audit import advice, blinding, headline, reviewers, standing, wording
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
    return [week for week in ledger.weeks["week"] if (first or week) <= week <= (last or week)]


def findings(
    ledger: Ledger, first: str | None = None, last: str | None = None, hidden: Collection[str] = ()
) -> Json:
    """The weeks from `first` to `last`. No figure draws on the `hidden` batches."""
    timeline, config = Timeline(ledger), ledger.audit.config
    weeks = weeks_between(ledger, first, last)
    in_range = pl.col("week").is_in(weeks) | pl.col("week").is_null()
    batches = ledger.batches.filter(in_range, ~pl.col("batch").is_in(hidden))
    visible = ledger.series.join(batches, on="batch", how="semi")
    labelled = visible.filter(pl.col("labelled") > 0)["week"].sort().to_list()
    latest = headline.headline(timeline, labelled)
    ratings = reviewers.overlap_ratings(ledger)
    figures = _figures(ledger, labelled)
    return {
        "name": config.name,
        "classes": config.classes.ordered,
        "hidden_batches": sorted(hidden),
        **standing.standing(timeline, latest, last, hidden),
        "weeks": [_week(timeline, week, week in labelled, ratings) for week in weeks],
        "pooled": {"weeks": labelled, **figures},
        "baseline": _baseline(timeline, last, hidden),
        "changes": _changes(timeline, weeks),
        "costs": advice.weekly_cost(ledger, latest),
        "advice": advice.direction(config, latest),
        "scores": advice.scores(config, ledger.weighted(latest.weeks), len(latest.weeks)),
        "recall_by": advice.breakdowns(config, ledger.weighted(labelled)),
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
    nothing = Tally(np.array([FLAGGED]), np.ones(1), np.zeros((1, *table_shape(classes))))
    return plain.results(estimate(ledger.pooled(weeks) if weeks else nothing), classes)


def _week(timeline: Timeline, week: str, has_figures: bool, ratings: pl.DataFrame) -> Json:
    ledger, alarm = timeline.ledger, timeline.alarm(week)
    [pulled] = ledger.weeks.filter(week=week).to_dicts()
    batch = next(ledger.series.filter(week=week).iter_rows(named=True), {})
    agreement = reviewers.among(ledger, ratings, [week], by_pair=False) if has_figures else None
    return {
        **{name: pulled[name] for name in ("week", "inquiries", "flagged", "model_version")},
        **{name: batch.get(name, 0) for name in ("sampled", "labelled", "skipped", "conflicts")},
        "state": timeline.state(week),
        "provisional": batch.get("is_provisional", False),
        "alarm": alarm.is_raised,
        "evidence": alarm.evidence if week in ledger.judged and has_figures else None,
        "floor": alarm.floor,
        **_figures(ledger, [week] if has_figures else []),
        "agreement": agreement and plain.agreement(agreement),
        "problems": pulled["problems"],
        "accepted": pulled["is_accepted"],
        "blemishes": wording.blemishes(pulled),
    }


def _baseline(timeline: Timeline, last: str | None, hidden: Collection[str]) -> Json | None:
    alarm = timeline.alarm(last) if last else timeline.current
    weeks = [week for week in alarm.baseline if week not in hidden]
    if alarm.weeks_to_learn or not weeks:
        return None
    return {"weeks": weeks, "recall": _figures(timeline.ledger, weeks)["recall"]}


def _changes(timeline: Timeline, weeks: Collection[str]) -> list[Json]:
    changes = [
        (week, "model_version", it) for week, it in headline.version_changes(timeline.ledger)
    ]
    changes += [
        (decision["first_week"], kind, decision["note"] or "")
        for kind in ("change", "new_baseline")
        for decision in timeline.decisions(kind)
    ]
    return [
        {"week": w, "kind": kind, "note": note} for w, kind, note in sorted(changes) if w in weeks
    ]


def _misses(ledger: Ledger, batches: pl.DataFrame) -> list[Json]:
    template = ledger.audit.config.report.ticket_url
    misses = (
        ledger.items.filter("is_miss", "is_settled")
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
    disputed = ledger.items.filter("disagree", pl.col("batch").is_in(batches))
    if not found and disputed.is_empty():
        return None
    shown = blinding.with_opinions(ledger, disputed).head(_DISAGREEMENTS_SHOWN)
    # An id leads to the ticket, and so to its verdict: an unsettled item goes by its token.
    shown = shown.select(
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
