"""The one sentence that answers "can we trust the AI?", and the weeks that it is about."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from triage_audit.audit import marks, wording
from triage_audit.audit.timeline import Alarm, Timeline
from triage_audit.config import Costs
from triage_audit.i18n import _
from triage_audit.metrics.estimates import Results, estimate, score
from triage_audit.weeks import shift

RECENT_WEEKS = 12
_DATING_ERROR = 4
"""How many weeks before its estimated start a drop may really have begun."""

Focus = Literal["recall", "precision", "accuracy"]


@dataclass(frozen=True)
class Headline:
    sentence: str
    focus: Focus
    weeks: list[str]
    window: str
    """Which weeks these are, and why, in words."""
    results: Results | None
    is_provisional: bool = False


def focus_of(costs: Costs | None) -> Focus:
    """The metric that tracks the expensive error."""
    if costs is None:
        return "recall"
    if max(costs.miss, costs.false_flag) <= costs.cheap_below:
        return "accuracy"
    return "precision" if costs.false_flag > costs.miss else "recall"


def sentence(results: Results, weeks: int, focus: Focus, costly: str) -> str:
    figure = results.metrics[focus]
    if focus == "recall" or figure.value is None:
        return wording.catches(results, weeks, costly)
    if focus == "accuracy":
        return _(
            "The AI sorts about {value} of every 100 inquiries correctly ({low} to {high}).",
            **wording.of_100(figure),
        )
    return _(
        "About {value} of every 100 inquiries that the AI flags really are {costly} ({low} to "
        "{high}); about {weekly} a week are false flags ({fewest} to {most}).",
        costly=costly,
        **wording.of_100(figure),
        **wording.a_week(results.metrics["false_flags"], weeks),
    )


def headline(timeline: Timeline, among: Collection[str]) -> Headline:
    """The latest closed weeks of `among`, cut at the last change so that no good past hides it."""
    ledger, config = timeline.ledger, timeline.ledger.audit.config
    focus = focus_of(config.costs)
    among = set(among)
    closed = [week for week in timeline.trusted if week in among]
    closed = closed or [week for week in ledger.judged if week in among]
    weeks = closed or [w for w, t in ledger.tallies.items() if w in among and t.labelled.any()]
    if not weeks:
        return Headline(_without_a_week(timeline), focus, [], "", None)
    weeks = weeks[-RECENT_WEEKS:]
    turns = [
        turn for turn in turning_points(timeline, weeks[-1]) if weeks[0] < turn[0] <= weeks[-1]
    ]
    first, why = max(turns, default=(weeks[0], _("the latest labelled weeks")))
    weeks = ledger.poolable([week for week in weeks if week >= first])
    results = estimate(ledger.pooled(weeks))
    text = sentence(results, len(weeks), focus, config.classes.costly)
    return Headline(text, focus, weeks, f"{wording.span(weeks)}, {why}", results, not closed)


def _without_a_week(timeline: Timeline) -> str:
    ledger = timeline.ledger
    if not ledger.spot_checks:
        return _("No labels yet, so recall is unknown.")
    name, classes = ledger.spot_checks[-1], ledger.audit.config.classes
    labelled = ledger.items.filter(batch=name).drop_nulls("label")
    recall = score(labelled, classes.ordered).metrics["recall"]
    if recall.value is None:
        return _("Recall is not known yet: {reason}.", reason=wording.reason(recall.reason))
    return _(
        "In {batch}, the AI caught about {value} of every 100 {costly} inquiries ({low} to "
        "{high}).",
        batch=name,
        costly=classes.costly,
        **wording.of_100(recall),
    )


def turning_points(timeline: Timeline, until: str) -> list[tuple[str, str]]:
    """Weeks from which the model may behave differently, each with why."""
    judged = [week for week in timeline.ledger.judged if week <= until]
    points = [
        (mark.week, _("since model version {version}", version=mark.note))
        for mark in marks.of_versions(timeline.ledger)
    ]
    points += [
        (change["first_week"], _("since the change “{note}”", note=change["note"]))
        for change in timeline.decisions("change")
    ]
    points += [
        (accepted["weeks"][0], _("since the new baseline"))
        for accepted in timeline.decisions("new_baseline")
    ]
    points += [
        (week, _("since the alarm cleared"))
        for before, week in pairwise(judged)
        if timeline.alarm(before).is_raised and not timeline.alarm(week).is_raised
    ]
    if began := timeline.alarm(until).began:
        points.append((began, _("since the drop began")))
    return points


def alarm_message(timeline: Timeline, alarm: Alarm, until: str) -> str:
    """What recall was and is, how sure that is, what it costs, and what else may explain it."""
    ledger, costly = timeline.ledger, timeline.ledger.audit.config.classes.costly
    since = ledger.poolable([it for it in timeline.trusted if (alarm.began or "") <= it <= until])
    before = ledger.poolable([week for week in alarm.baseline if week < since[0]])
    suspect_from = min([shift(since[0], -_DATING_ERROR), *(shift(it, 1) for it in before[-1:])])
    changes = [mark for mark in marks.of_labelling(ledger) if suspect_from <= mark.week <= until]
    if alarm.below == "floor":
        opening = _(
            "Recall alarm: the AI catches fewer {costly} inquiries than your floor of "
            "{floor} in 100.",
            costly=costly,
            floor=f"{100 * (alarm.floor or 0):g}",
        )
    elif changes:
        opening = _(
            "Recall alarm: reviewers find more missed {costly} inquiries than they did.",
            costly=costly,
        )
    else:
        opening = _(
            "Recall alarm: the AI is missing more {costly} inquiries than it did.", costly=costly
        )
    parts = [opening]
    if changes:
        parts.append(
            _(
                "The cause may be the labelling and not the AI: {changes}. A calibration round "
                "shows whether reviewers judge alike; if the new standard is right, accept a new "
                "baseline.",
                changes="; ".join(f"{mark.note} ({mark.week})" for mark in changes),
            )
        )
    if before and (was := estimate(ledger.pooled(before)).metrics["recall"]).value is not None:
        parts.append(
            _(
                "Before ({weeks}): it caught about {value} of every 100 ({low} to {high}).",
                weeks=wording.span(before),
                **wording.of_100(was),
            )
        )
    now = estimate(ledger.pooled(since)).metrics
    if now["recall"].value is not None:
        parts.append(
            _(
                "Now ({weeks}): it catches about {value} of every 100 ({low} to {high}), and about "
                "{weekly} a week are missed ({fewest} to {most}).",
                weeks=wording.span(since),
                **wording.of_100(now["recall"]),
                **wording.a_week(now["misses"], len(since)),
            )
        )
    parts.append(
        _(
            "The ranges are 95% intervals. With steady recall, an alarm like this comes in at "
            "most one year out of ten."
        )
    )
    return "\n".join(parts)
