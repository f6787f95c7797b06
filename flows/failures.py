"""What a failure may tell Prefect, and the alert that follows it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from prefect import Flow
from prefect.client.schemas.objects import FlowRun, State

from triage_audit import config
from triage_audit.audit.alerts import health
from triage_audit.errors import AuditError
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
    message = state.message or ""
    is_interrupted = state.is_crashed() and "interrupt signal" in message
    if is_interrupted or BrokenWeeksError.__name__ in message or flow_run.parameters.get("dry_run"):
        return
    path, settings = flow_run.parameters["config"], None
    with suppress(AuditError, OSError):
        settings = config.load(Path(path))
    with blocks.lent(blocks.load(settings)), speaking(settings.language if settings else "en"):
        health.alert(path, flow.name, cause_of(state))


def _names(kind: type) -> set[str]:
    return {kind.__name__}.union(*map(_names, kind.__subclasses__()))
