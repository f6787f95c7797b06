"""Standing conditions that are no drift, but that a lead must know of to trust the figures.

`status` and the report list them, and Slack hears of each once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

import polars as pl

from triage_audit.audit.results import sentences
from triage_audit.audit.state.alarm_history import AlarmHistory
from triage_audit.audit.state.snapshot import Snapshot
from triage_audit.audit.state.topics import Subtopic, Topic
from triage_audit.i18n import _
from triage_audit.store.rows import FormerBaseline
from triage_audit.weeks import END, shift, span

_RECENT_WEEKS = 4
_REMEMBERED_WEEKS = 26
_MOST_OFF_THRESHOLD = 0.15
_NEWS_LASTS = timedelta(weeks=4)

HAS_SHRUNKEN_SCORES = (pl.col("top_score") <= 0.1).fill_null(False)
"""Of a row of `weeks`."""


@dataclass(frozen=True)
class Notice:
    topic: Topic | Subtopic
    message: str | None
    """None while the condition does not hold."""
    is_listed: bool = True


def notices(history: AlarmHistory) -> Iterator[Notice]:
    yield from _verdicts(history.snapshot)
    yield from _never_drawn(history.snapshot)
    judged = history.snapshot.judged
    for week in history.current.odd_weeks:
        yield Notice(
            Topic.ODD_WEEK.of(week), sentences.odd_week(week), week in judged[-_REMEMBERED_WEEKS:]
        )
    yield from _corrected_baseline(history)


def _verdicts(snapshot: Snapshot) -> Iterator[Notice]:
    """What the gate lets through, since the inquiries are real, and yet distorts recall."""
    config = snapshot.config
    recent = snapshot.weeks.join(snapshot.series, on="week", how="semi").tail(_RECENT_WEEKS)
    blank = recent.filter(
        pl.col("no_verdict") > (config.quality.max_bad_share * pl.col("inquiries")).clip(2)
    )
    yield Notice(
        Topic.VERDICTS_MISSING,
        _(
            "Data problem: {share} of the inquiries in {weeks} have no verdict. They count as not "
            "flagged, which lowers recall. Check that the AI answers every inquiry; if a blank "
            'means a class, map "" under [classes.values].',
            share=f"{sum(blank['no_verdict']) / sum(blank['inquiries']):.0%}",
            weeks=span(blank["week"].to_list()),
        )
        if blank.height
        else None,
    )
    astray = recent.filter(pl.col("off_threshold") >= _MOST_OFF_THRESHOLD)["week"].to_list()
    yield Notice(
        Topic.VERDICTS_OVERWRITTEN,
        _(
            "Data problem: in {weeks}, many verdicts do not follow from their score. If agents "
            "overwrite the verdict column, misses vanish and recall reads too high. Point "
            "source.columns.verdict at the model's original verdict.",
            weeks=span(astray),
        )
        if astray
        else None,
    )
    shrunken = recent.filter(HAS_SHRUNKEN_SCORES)["week"].to_list()
    yield Notice(
        Topic.SCORE_SCALE,
        _(
            "Data problem: in {weeks}, even the flagged inquiries score in the lowest tenth of "
            "source.score_range, so the scale has probably changed. Set score_range to match. No "
            "threshold is advised on these weeks.",
            weeks=span(shrunken),
        )
        if shrunken
        else None,
    )


def _never_drawn(snapshot: Snapshot) -> Iterator[Notice]:
    drawn = snapshot.batches.filter(kind="weekly")["week"].sort().to_list()
    if not drawn:
        return
    pulled = [week for week in snapshot.weeks["week"] if drawn[0] <= week <= drawn[-1]]
    for before, after in pairwise(pulled):
        first, last = shift(before, 1), shift(after, -1)
        if first <= last:
            message = _(
                "Never drawn: {weeks}. A drop in that time would have gone unseen. "
                "`triage-audit backfill {first} {last}` fills the gap.",
                weeks=span(sorted({first, last})),
                first=first,
                last=last,
            )
            yield Notice(Topic.GAP.of(after), message, after in drawn[-_REMEMBERED_WEEKS:])


def _corrected_baseline(history: AlarmHistory) -> Iterator[Notice]:
    """Stores of format 1 recorded their baseline, and may have recorded a faulty one."""
    snapshot, baseline = history.snapshot, list(history.current.baseline)
    for recorded in history.decisions(FormerBaseline):
        is_in_force = recorded.first_week == history.learns_from(END)
        if is_in_force and recorded.weeks != baseline and not snapshot.hidden:
            message = _(
                "The baseline was corrected. An earlier release recorded {old} ({count} weeks), "
                "which could have hidden a drop or raised a false alarm. It now consists of: "
                "{new}. `triage-audit accept-baseline --from WEEK` chooses another start.",
                old=span(recorded.weeks),
                count=len(recorded.weeks),
                new=", ".join(baseline) or _("no week yet"),
            )
            told = snapshot.alerts.filter(topic=Topic.BASELINE_CORRECTED.value)["created_at"]
            yield Notice(
                Topic.BASELINE_CORRECTED, message, (told > snapshot.now - _NEWS_LASTS).all()
            )
