"""What a failure may tell Prefect, and the alert that follows it."""

import os
from typing import Any

from prefect import Flow
from prefect.client.schemas.objects import FlowRun, State

from triage_audit import environment, slack
from triage_audit.audit import collecting, outbox
from triage_audit.audit.context import Audit
from triage_audit.errors import AuditError, safely
from triage_audit.flows import blocks
from triage_audit.i18n import _, speaking


class BrokenWeeksError(AuditError):
    """The run did its work, and has already said which weeks failed the gate."""


def cause_of(state: State[Any]) -> str:
    """Why a run ended badly, in words that are safe to send."""
    if state.is_crashed():
        return _("the run crashed or was killed.")
    error, found, message = (state.message or "").partition("Error: ")
    is_ours = found and f"{error.rpartition(' ')[2]}Error" in _names(AuditError)
    return message if is_ours else _("Prefect's log of the run says why.")


def alert_failure(flow: Flow[Any, Any], flow_run: FlowRun, state: State[Any]) -> None:
    """A hook for failed and crashed runs. Whoever pressed Ctrl-C or tried a dry run knows."""
    is_known = BrokenWeeksError.__name__ in (state.message or "") or flow_run.parameters.get(
        "dry_run"
    )
    is_interrupted = state.is_crashed() and "interrupt signal" in (state.message or "")
    if is_known or (is_interrupted and not flow_run.deployment_id):
        return
    config = None
    try:
        with safely():
            audit = Audit.open(flow_run.parameters["config"])
            config = audit.config
            with blocks.lent(blocks.load(config)), speaking(config.language):
                collecting.note_health(audit, flow.name, cause_of(state))
                outbox.deliver(audit)
    except AuditError as error:
        # With no usable store nothing can remember an alert, so the hourly flow stays quiet.
        with blocks.lent(blocks.load(config)):
            if flow.name != "collect" and (webhook := os.environ.get(environment.SLACK_WEBHOOK)):
                message = _("The audit could not run ({job}): {cause}", job=flow.name, cause=error)
                slack.post(webhook.strip(), message)


def _names(kind: type) -> set[str]:
    return {kind.__name__}.union(*map(_names, kind.__subclasses__()))
