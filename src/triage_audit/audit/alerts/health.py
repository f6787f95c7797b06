"""Alerts about the audit itself, so that a job that fails is never taken for good news."""

import os
from pathlib import Path

from triage_audit import environment, slack
from triage_audit.audit.alerts import delivery
from triage_audit.audit.state import outbox
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.audit.state.topics import FINE, Alert, Topic
from triage_audit.errors import AuditError, safely
from triage_audit.i18n import _, speaking

_FREQUENT = ("collect", "serve")


def note(audit: Audit, job: str, failure: str | None) -> None:
    """Announce that `job` has started to fail, or fails differently. None means it works."""
    message = failure and _(
        "The audit could not finish ({job}): {cause} This is not a drift alarm.",
        job=job,
        cause=failure if failure.endswith((".", "?")) else f"{failure}.",
    )
    with audit.store.write() as tx:
        outbox.announce(tx, Alert(Topic.HEALTH.of(job), failure or FINE, message))


def alert(config: Path | str, job: str, failure: str) -> None:
    """Send word of a failure now: through the outbox, or past it if the store cannot be used."""
    try:
        with safely():
            audit = Audit.open(config)
            with speaking(audit.config.language):
                note(audit, job, failure)
                delivery.deliver(audit)
    except AuditError as error:
        # Nothing can remember this alert, so the jobs that would keep repeating it stay quiet.
        if job not in _FREQUENT and (webhook := os.environ.get(environment.SLACK_WEBHOOK)):
            message = _("The audit could not run ({job}): {cause}", job=job, cause=error)
            slack.post(webhook.strip(), message)
