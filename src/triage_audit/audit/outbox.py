"""The outbox: an alert is stored when a topic's state changes, and sent until Slack confirms it."""

import hashlib
import os
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import polars as pl

from triage_audit import environment, slack, weeks
from triage_audit.audit.context import Audit
from triage_audit.store import Transaction

FINE = "fine"
"""Every topic's state until something else is announced."""

_PACE_SECONDS = 1.0  # Slack takes about one message a second
_TRIES = 3
_LONGEST_WAIT = 10.0


@dataclass(frozen=True)
class Delivery:
    sent: int
    unsent: int
    errors: list[str]
    has_webhook: bool


def last_announced(tx: Transaction, topic: str) -> tuple[str, str | None]:
    """The topic's state, and the week it was about."""
    return next(tx.query("last_announced", topic=topic).iter_rows(), (FINE, None))


def announce(
    tx: Transaction,
    topic: str,
    state: str,
    message: str | None,
    *,
    week: str | None = None,
    is_routine: bool = False,
) -> None:
    """Queue `message` unless `state` was the last announced. A routine one lapses in a week."""
    if last_announced(tx, topic)[0] != state:
        alert = {"topic": topic, "state": state, "week": week, "message": message}
        expires_at = weeks.now() + weeks.WEEK if is_routine else None
        tx.append("outbox", [{**alert, "created_at": weeks.now(), "expires_at": expires_at}])


def unsent(audit: Audit) -> pl.DataFrame:
    with audit.store.read() as tx:
        return unsent_of(tx.query("outbox"))


def unsent_of(alerts: pl.DataFrame) -> pl.DataFrame:
    return alerts.filter(
        pl.col("message").is_not_null(),
        pl.col("sent_at").is_null(),
        (pl.col("expires_at") > weeks.now()).fill_null(True),
    )


def deliver(audit: Audit, *, resend_refused: bool = False) -> Delivery:
    """Send what is due. A failure holds back only the later alerts on its own topic."""
    webhook, sent = os.environ.get(environment.SLACK_WEBHOOK, "").strip(), 0
    if webhook:
        with audit.store.lock("outbox"):
            sent = _send_due(audit, webhook, resend_refused)
    left = unsent(audit)
    errors = left["error"].drop_nulls().unique(maintain_order=True).to_list()
    return Delivery(sent, left.height, errors, bool(webhook))


def _send_due(audit: Audit, webhook: str, resend_refused: bool) -> int:
    digest = hashlib.sha256(webhook.encode()).hexdigest()[:16]
    alerts = unsent(audit)
    if (alerts["retry_at"] > weeks.now()).any():
        return 0
    held, sent, failures = set(), 0, 0
    for alert in alerts.iter_rows(named=True):
        if alert["topic"] in held or (alert["refused_by"] == digest and not resend_refused):
            continue
        if sent or failures:
            time.sleep(_PACE_SECONDS)
        reply = _send(audit, webhook, alert, tries=1 if failures else _TRIES)
        with audit.store.write() as tx:
            tx.execute(
                "record_attempt",
                number=alert["number"],
                sent_at=None if reply.error else weeks.now(),
                retry_at=weeks.now() + timedelta(seconds=reply.retry_after)
                if reply.retry_after
                else None,
                refused_by=digest if reply.is_refusal else None,
                error=reply.error,
            )
        if reply.retry_after is not None:  # the limit is on the webhook, not on this alert
            break
        sent, failures = sent + (not reply.error), failures + bool(reply.error)
        if reply.error and not reply.is_refusal:
            held.add(alert["topic"])
    return sent


def _send(audit: Audit, webhook: str, alert: dict[str, Any], tries: int) -> slack.Reply:
    message = f"[{audit.config.name}] {alert['message']}" if audit.config.name else alert["message"]
    reply = slack.post(webhook, message)
    for attempt in range(1, tries):
        wait = reply.retry_after or attempt * _PACE_SECONDS
        if not reply.error or reply.is_refusal or wait > _LONGEST_WAIT:
            break
        time.sleep(wait)
        reply = slack.post(webhook, message)
    return reply
