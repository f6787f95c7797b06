"""What a raised alarm says."""

from triage_audit.audit.results import marks, sentences
from triage_audit.audit.state.alarm_history import Alarm, AlarmHistory
from triage_audit.i18n import _
from triage_audit.metrics.measurement.estimates import estimate
from triage_audit.weeks import Week, shift, span

_DATING_ERROR = 4
"""How many weeks before its estimated start a drop may really have begun."""


def describe_alarm(history: AlarmHistory, alarm: Alarm, until: Week) -> str:
    """What recall was and is, how sure that is, what it costs, and what else may explain it."""
    snapshot, costly = history.snapshot, history.snapshot.config.classes.costly_name
    since = snapshot.poolable([it for it in history.trusted if (alarm.began or "") <= it <= until])
    before = snapshot.poolable([week for week in alarm.baseline if week < since[0]])
    suspect_from = min([shift(since[0], -_DATING_ERROR), *(shift(it, 1) for it in before[-1:])])
    changes = [mark for mark in marks.of_labelling(snapshot) if suspect_from <= mark.week <= until]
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
    if before and (was := estimate(snapshot.pooled(before)).metrics["recall"]).value is not None:
        parts.append(
            _(
                "Before ({weeks}): it caught about {value} of every 100 ({low} to {high}).",
                weeks=span(before),
                **sentences.of_100(was),
            )
        )
    now = estimate(snapshot.pooled(since)).metrics
    if now["recall"].value is not None:
        parts.append(
            _(
                "Now ({weeks}): it catches about {value} of every 100 ({low} to {high}), and about "
                "{weekly} a week are missed ({fewest} to {most}).",
                weeks=span(since),
                **sentences.of_100(now["recall"]),
                **sentences.a_week(now["misses"], len(since)),
            )
        )
    parts.append(
        _(
            "The ranges are 95% intervals. With steady recall, an alarm like this comes in at "
            "most one year out of ten."
        )
    )
    return "\n".join(parts)
