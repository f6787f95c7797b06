"""Sending the outbox to Slack. An alert stays in it until Slack confirms it."""

import hashlib
import os
import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import polars as pl

from triage_audit import environment, slack, weeks
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.audit.state.topics import unsent_of

_PACE_SECONDS = 1.0  # Slack takes about one message a second
_TRIES = 3
_LONGEST_WAIT = 10.0


@dataclass(frozen=True)
class Delivery:
    sent: int
    unsent: int
    errors: list[str]
    has_webhook: bool


def deliver(audit: Audit, *, resend_refused: bool = False) -> Delivery:
    """Send what is due. A failure holds back only the later alerts on its own topic."""
    webhook, sent = os.environ.get(environment.SLACK_WEBHOOK, "").strip(), 0
    if webhook:
        with audit.store.lock("outbox"):
            sent = _send_due(audit, webhook, resend_refused)
    left = _unsent(audit)
    errors = left["error"].drop_nulls().unique(maintain_order=True).to_list()
    return Delivery(sent, left.height, errors, bool(webhook))


def _send_due(audit: Audit, webhook: str, resend_refused: bool) -> int:
    digest = hashlib.sha256(webhook.encode()).hexdigest()[:16]
    alerts = _unsent(audit)
    if (alerts["retry_at"] > weeks.now()).any():
        return 0
    held, sent, failures = set(), 0, 0
    for alert in alerts.iter_rows(named=True):
        if alert["topic"] in held or (alert["refused_by"] == digest and not resend_refused):
            continue
        if sent or failures:
            time.sleep(_PACE_SECONDS)
        reply = _send(audit, webhook, alert, tries=1 if failures else _TRIES)
        now, wait = weeks.now(), timedelta(seconds=reply.retry_after or 0)
        with audit.store.write() as tx:
            tx.note_attempt(
                alert["number"],
                sent_at=None if reply.error else now,
                retry_at=now + wait if wait else None,
                refused_by=digest if reply.is_refusal else None,
                error=reply.error,
            )
        if reply.retry_after is not None:  # the limit is on the webhook, not on this alert
            break
        if not reply.error:
            sent += 1
            continue
        failures += 1
        if not reply.is_refusal:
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


def _unsent(audit: Audit) -> pl.DataFrame:
    with audit.reading() as tx:
        return unsent_of(tx.alerts(), weeks.now())
