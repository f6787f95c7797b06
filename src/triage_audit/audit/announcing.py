"""Alerts about where the audit stands: the alarm, lapses, notices, agreement, reminders."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from triage_audit.audit import follow_ups, headline, outbox, reviewers, wording
from triage_audit.audit.alarm_state import AlarmState, Watcher
from triage_audit.audit.context import Audit
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.notices import notices
from triage_audit.audit.outbox import FINE
from triage_audit.audit.timeline import Timeline
from triage_audit.i18n import _, ngettext
from triage_audit.metrics.agreement import FEWEST_SHARED
from triage_audit.weeks import END


@dataclass(frozen=True)
class Alert:
    topic: str
    state: str
    message: str | None
    week: str | None = None
    is_routine: bool = False


def announce_state(timeline: Timeline) -> None:
    """Queue an alert on every topic whose state is not the one last announced."""
    audit, current = timeline.ledger.audit, Watcher(timeline).state()
    last = {row["topic"]: row for row in timeline.ledger.alerts.iter_rows(named=True)}
    alerts = [
        *(Alert(it.topic, "seen" if it.message else FINE, it.message) for it in notices(timeline)),
        _recall(timeline, current, last.get("recall", {})),
        _watching(audit, current),
        *_agreement(timeline.ledger),
        *_ready(timeline, current, set(last)),
        *_reminders(timeline.ledger, set(last)),
    ]
    if news := [it for it in alerts if it.state != last.get(it.topic, {}).get("state", FINE)]:
        with audit.store.write() as tx:
            for it in news:
                outbox.announce(
                    tx, it.topic, it.state, it.message, week=it.week, is_routine=it.is_routine
                )


def with_link(audit: Audit, message: str) -> str:
    url = audit.config.review.url
    return f"{message}\n{url}" if url else message


def _recall(timeline: Timeline, current: AlarmState, last: Mapping[str, Any]) -> Alert:
    ledger = timeline.ledger
    week = ledger.judged[-1] if ledger.judged else None
    if current.state == "alarmed":
        return Alert("recall", "alarmed", with_link(ledger.audit, current.message), week)
    if last.get("state", FINE) == FINE:
        return Alert("recall", FINE, None, week)
    announced_in = last["week"]
    if ledger.series.filter("is_closed", "is_provisional").height:  # held back, but not for long
        return Alert("recall", last["state"], None, announced_in)
    then = timeline.learns_from(announced_in), timeline.alarm(announced_in).floor
    stood = any(timeline.alarm(other).is_raised for other in ledger.judged if other >= announced_in)
    if then != (timeline.learns_from(END), timeline.current.floor):
        message = _("Recall alarm cleared: the baseline or the floor was changed.")
    elif stood:
        message = _("Recall alarm cleared: recall has recovered.")
    else:
        message = _("Recall alarm withdrawn: corrected labels or settings no longer support it.")
    return Alert("recall", FINE, "\n".join([message, *_digest(timeline, current)]), week)


def _watching(audit: Audit, current: AlarmState) -> Alert:
    if not current.lapse or not current.lapse.calls_for_alert:
        return Alert("watching", FINE, None)
    return Alert("watching", current.lapse.reason, with_link(audit, current.lapse.message))


def _digest(timeline: Timeline, current: AlarmState) -> Iterator[str]:
    """How the AI has been doing. A figure never goes out without what undermines it."""
    if timeline.ledger.judged:
        latest = headline.headline(timeline, timeline.ledger.judged)
        yield f"{latest.sentence} ({latest.window})"
    if current.state == "alarmed":
        yield _("Still open: the drop that began around {week}.", week=timeline.current.began)
    if current.lapse:
        yield _("Do not read this as calm: `triage-audit status` says what is in the way.")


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


def _ready(timeline: Timeline, current: AlarmState, announced: set[str]) -> Iterator[Alert]:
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
            ),
            *_digest(timeline, current),
        ]
        message = with_link(ledger.audit, "\n".join(lines)) if batch["open"] else None
        yield Alert(topic, "ready", message, batch["week"], is_routine=True)


def _reminders(ledger: Ledger, announced: set[str]) -> Iterator[Alert]:
    """One message for all the batches that have just reached their last call."""
    due = [
        batch
        for batch in ledger.batches.filter(~pl.col("is_closed")).iter_rows(named=True)
        if ledger.now >= follow_ups.last_call(batch["drawn_at"], batch["deadline_at"])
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
