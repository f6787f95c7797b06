"""The misses grouped by what they are about, each group with its weight and its direction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import polars as pl
from pydantic.json_schema import SkipJsonSchema

from triage_audit.audit.results.headline import RECENT_WEEKS, Headline
from triage_audit.audit.state.alarm_history import AlarmHistory
from triage_audit.audit.state.snapshot import OF_THE_WATCH, Snapshot
from triage_audit.metrics.measurement.intervals import Estimate
from triage_audit.metrics.measurement.subtotals import Subtotal
from triage_audit.metrics.raters.resolution import ITEM
from triage_audit.text import grouping
from triage_audit.weeks import BEGINNING, Week

FEWEST_MISSES = 5
_LATEST_WEEKS, _EARLIER_WEEKS = 4, 12
MOST_GROUPED, MOST_THEMES = 800, 5
_UNMEASURED = "only the daily watch has found these so far"

TextReader = Callable[[pl.DataFrame], pl.DataFrame]
"""Adds `text` to rows that have batch and id."""
Words = Annotated[list[str], SkipJsonSchema()]
"""They quote customers, so they stay out of JSON and Slack."""


@dataclass(frozen=True)
class Theme:
    ids: list[str]
    """Its reviewed misses, the most typical first."""
    weeks: list[Week]
    per_week: Estimate
    trend: Literal["new", "growing"] | None
    recall_if_fixed: float | None
    words: Words


def themes_of(history: AlarmHistory, headline: Headline, with_text: TextReader) -> list[Theme]:
    """The most important first: what the watch's alarm is about, what grows, then the largest."""
    snapshot, window = history.snapshot, headline.weeks
    before = [week for week in history.trusted if window and week < window[0]]
    recent = window if before and len(window) < RECENT_WEEKS else window[-_LATEST_WEEKS:]
    earlier = [week for week in [*before, *window] if week < recent[0]][-_EARLIER_WEEKS:]
    spans = [snapshot.weighted(weeks) for weeks in (window, recent, earlier)]
    is_current = pl.col("week") >= (window[0] if window else BEGINNING)
    watched = snapshot.items.join(
        snapshot.batches.filter(OF_THE_WATCH, is_current).select("batch", "week"), on="batch"
    )
    labelled = pl.concat(
        rows.select(*ITEM, "created_at", "is_miss", "is_costly") for rows in [*spans, watched]
    ).join(snapshot.quotable.filter("has_text"), on=ITEM, how="semi")
    labelled = labelled.sort("created_at", *ITEM, descending=True).unique(
        "id", keep="first", maintain_order=True
    )
    misses = labelled.filter("is_miss").head(MOST_GROUPED)
    if misses.height < FEWEST_MISSES:
        return []
    ordinary = with_text(labelled.filter(is_costly=False).head(MOST_GROUPED))["text"]
    return find_themes(
        with_text(misses),
        ordinary,
        spans,
        watched=set(watched.filter("is_miss")["id"]),
        alarming=_behind_the_alarm(snapshot, history),
    )


def find_themes(
    misses: pl.DataFrame,
    ordinary: pl.Series,
    spans: Sequence[pl.DataFrame],
    *,
    watched: set[str],
    alarming: set[str],
) -> list[Theme]:
    """`misses` has id and text. `spans` are the weighted labels (week, id, weight, is_flagged,
    is_costly) of the headline's weeks, of the latest weeks, and of the weeks before those.
    """
    window, recent, earlier = spans
    groups = [
        (misses["id"].gather(it.members).to_list(), it.words)
        for it in grouping.group(misses["text"], ordinary)
    ]
    trends = [_trend(ids, recent, earlier, alarming) for ids, _ in groups]
    if any(trends):  # the longer window would water it down
        window = recent
    weeks, known = window["week"].unique().sort().to_list(), {*window["id"], *watched}
    costly, caught = (
        float(window.filter(*it)["weight"].sum())
        for it in (["is_costly"], ["is_costly", "is_flagged"])
    )
    themes = []
    for (ids, words), trend in zip(groups, trends, strict=True):
        own, per_week, mended = _subtotal(window, ids), Estimate(reason=_UNMEASURED), None
        if len(own.weights):
            per_week, mended = (
                own.estimate().per(len(weeks)),
                float((own.weights.sum() + caught) / costly),
            )
        if len(ids := [id_ for id_ in ids if id_ in known]) >= grouping.FEWEST:
            themes.append(Theme(ids, weeks, per_week, trend, mended, words))

    def importance(theme: Theme) -> tuple[int, bool, float]:
        behind = len(alarming.intersection(theme.ids))
        return behind * (behind >= grouping.FEWEST), bool(theme.trend), theme.per_week.low or 0

    return sorted(themes, key=importance, reverse=True)[:MOST_THEMES]


def _trend(
    ids: list[str], recent: pl.DataFrame, earlier: pl.DataFrame, alarming: set[str]
) -> Literal["new", "growing"] | None:
    now, before = _subtotal(recent, ids), _subtotal(earlier, ids)
    has_grown = len(now.weights) >= grouping.FEWEST and before.inquiries and now.exceeds(before)
    if not has_grown and len(alarming.intersection(ids)) < max(grouping.FEWEST, len(ids) / 2):
        return None
    return "growing" if len(before.weights) else "new"


def _subtotal(labelled: pl.DataFrame, ids: list[str]) -> Subtotal:
    unflagged = labelled.filter(~pl.col("is_flagged"), pl.col("weight") > 0)
    own = unflagged.filter("is_costly", pl.col("id").is_in(ids))["weight"].to_numpy()
    heaviest = unflagged["weight"].to_numpy().max(initial=0)
    return Subtotal(own, heaviest, float(labelled["weight"].sum()))


def _behind_the_alarm(snapshot: Snapshot, history: AlarmHistory) -> set[str]:
    """The misses since the change, in the check batches that raised the watch's alarm."""
    if not (drop := history.watch.drop):
        return set()
    return set(history.watch.checked(drop).filter("is_miss", "is_since")["id"])
