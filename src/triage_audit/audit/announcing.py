"""Alerts about where the audit stands: the alarm, unwatched weeks, agreement, reminders."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from triage_audit.audit import assigning, headline, outbox, reviewers, wording
from triage_audit.audit.context import Audit
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.outbox import FINE
from triage_audit.audit.timeline import Timeline
from triage_audit.i18n import _, ngettext
from triage_audit.metrics.agreement import FEWEST_SHARED
from triage_audit.weeks import WEEK

UNWATCHED_WEEKS = 2


@dataclass(frozen=True)
class Alert:
    topic: str
    state: str
    message: str | None
    week: str | None = None
    is_routine: bool = False


def announce_state(timeline: Timeline) -> None:
    """Queue an alert on every topic whose state is not the one last announced."""
    audit = timeline.ledger.audit
    with audit.store.read() as tx:
        last = {row["topic"]: row for row in tx.query("outbox").iter_rows(named=True)}
    alerts = [
        _recall(timeline, last.get("recall", {}).get("week")),
        _watching(timeline.ledger),
        *_agreement(timeline.ledger),
        *_ready(timeline, set(last)),
        *_reminders(timeline.ledger, set(last)),
    ]
    if news := [it for it in alerts if it.state != last.get(it.topic, {}).get("state", FINE)]:
        with audit.store.write() as tx:
            for it in news:
                outbox.announce(
                    tx, it.topic, it.state, it.message, week=it.week, is_routine=it.is_routine
                )


def unwatched_weeks(ledger: Ledger) -> int:
    """How many of the latest weeks have passed without usable labels."""
    batches = {row["week"]: row for row in ledger.series.iter_rows(named=True)}
    count, is_overtaken = 0, False
    for week in ledger.weeks["week"].reverse():
        batch = batches.get(week)
        if batch and ledger.tallies[week].labelled.all():
            break
        is_scheduled = bool(batch and not batch["is_backfill"])
        count += not batch or batch["is_closed"] or (is_overtaken and is_scheduled)
        is_overtaken |= is_scheduled
    if ledger.weeks.is_empty():
        return count
    # Weeks for which the weekly run never came.
    idle: int = (ledger.now - max(ledger.weeks["pulled_at"])) // WEEK
    return count + max(idle - 1, 0)


def unwatched_message(weeks: int) -> str:
    return _(
        "Recall is no longer being watched: the last {weeks} weeks have too few labels, or none. "
        "A drop would go unnoticed until someone reviews a batch.",
        weeks=weeks,
    )


def with_link(audit: Audit, message: str) -> str:
    url = audit.config.review.url
    return f"{message}\n{url}" if url else message


def _recall(timeline: Timeline, announced_in: str | None) -> Alert:
    ledger, alarm = timeline.ledger, timeline.current
    week = ledger.judged[-1] if ledger.judged else None
    if alarm.is_raised:
        message = with_link(ledger.audit, headline.alarm_message(timeline, alarm))
        return Alert("recall", "alarmed", message, week)
    if announced_in is None or week is None:
        return Alert("recall", FINE, None, week)
    then = timeline.alarm(announced_in)
    stood = any(timeline.alarm(other).is_raised for other in ledger.judged if other >= announced_in)
    if (then.baseline[:1], then.floor) != (alarm.baseline[:1], alarm.floor):
        message = _("Recall alarm cleared: the baseline or the floor was changed.")
    elif stood:
        message = _("Recall alarm cleared: recall has recovered.")
    else:
        message = _("Recall alarm withdrawn: corrected labels or settings no longer support it.")
    latest = headline.headline(timeline, ledger.judged)
    return Alert("recall", FINE, f"{message}\n{latest.sentence} ({latest.window})", week)


def _watching(ledger: Ledger) -> Alert:
    if (weeks := unwatched_weeks(ledger)) < UNWATCHED_WEEKS:
        return Alert("watching", FINE, None)
    return Alert("watching", "unwatched", with_link(ledger.audit, unwatched_message(weeks)))


def _agreement(ledger: Ledger) -> Iterator[Alert]:
    """Raised when even the interval's top is below the level; cleared once kappa is back at it."""
    level, recent = ledger.audit.config.alerts.min_kappa, ledger.judged[-headline.RECENT_WEEKS :]
    found = reviewers.among(ledger, reviewers.overlap_ratings(ledger), recent)
    if not found or found.items < FEWEST_SHARED or found.kappa.value is None:
        return
    if found.kappa.value >= level:
        yield Alert("agreement", FINE, _("Reviewers agree well enough again."))
    elif (found.kappa.high or 0) < level:
        message = _(
            "Reviewers agree too little: kappa is {value:.2f} ({low:.2f} to {high:.2f}) over "
            "{weeks}, clearly below {level:.2f}. Recall rests on shaky labels.",
            value=found.kappa.value,
            low=found.kappa.low,
            high=found.kappa.high,
            weeks=wording.span(recent),
            level=level,
        )
        yield Alert("agreement", "low", f"{message} {wording.why_low(found, level)}")


def _ready(timeline: Timeline, announced: set[str]) -> Iterator[Alert]:
    """The weekly message: the new batch, with the digest of how the AI has been doing."""
    ledger = timeline.ledger
    for batch in ledger.batches.filter(kind="weekly", is_backfill=False).iter_rows(named=True):
        topic = f"batch {batch['week']} {batch['drawn_at']:%F %T.%f}"
        if topic in announced:
            continue
        due = batch["deadline_at"].astimezone(ledger.audit.config.zone)
        lines = [
            ngettext(
                "The batch for {week} is ready: {n} inquiry to review by {due}.",
                "The batch for {week} is ready: {n} inquiries to review by {due}.",
                batch["sampled"],
                week=batch["week"],
                due=f"{due:%F}",
            )
        ]
        if ledger.judged:
            latest = headline.headline(timeline, ledger.judged)
            lines.append(f"{latest.sentence} ({latest.window})")
        if timeline.current.is_raised:
            lines.append(
                _("Still open: the drop that began around {week}.", week=timeline.current.began)
            )
        message = with_link(ledger.audit, "\n".join(lines)) if batch["open"] else None
        yield Alert(topic, "ready", message, batch["week"], is_routine=True)


def _reminders(ledger: Ledger, announced: set[str]) -> Iterator[Alert]:
    """One message for all the batches that have just reached their last call."""
    due = [
        batch
        for batch in ledger.batches.filter(~pl.col("is_closed")).iter_rows(named=True)
        if ledger.now >= assigning.last_call(batch["drawn_at"], batch["deadline_at"])
        and f"reminder {batch['batch']}" not in announced
    ]
    if not due:
        return
    names = [batch["batch"] for batch in due]
    waiting = ledger.answers.filter("is_open", pl.col("batch").is_in(names))["reviewer"]
    left = [f"{name}: {count}" for name, count in sorted(waiting.value_counts().rows())]
    if conflicts := sum(batch["conflicts"] for batch in due):
        left.append(ngettext("{n} conflict for a lead", "{n} conflicts for a lead", conflicts))
    deadline = min(batch["deadline_at"] for batch in due).astimezone(ledger.audit.config.zone)
    message: str | None = _(
        "Reminder: {batches} closes on {due}. Still to do: {left}.",
        batches=wording.span(names),
        due=f"{deadline:%F %H:%M}",
        left=", ".join(left),
    )
    for name in names:
        text = message and with_link(ledger.audit, message)
        yield Alert(f"reminder {name}", "sent", text, is_routine=True)
        message = None
