"""What every flow run needs: its audit, secrets, safe errors, an artifact, an alert on failure."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from prefect import Flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.blocks.system import Secret
from prefect.client.schemas.objects import FlowRun, State
from prefect.runtime import flow_run

from triage_audit import environment, slack
from triage_audit.audit import collecting, outbox
from triage_audit.audit.context import Audit
from triage_audit.errors import AuditError, safely
from triage_audit.i18n import speaking

_PROGRESS = logging.getLogger("triage_audit.progress")


class BrokenWeeksError(AuditError):
    """The run did its work, and has already said which weeks failed the gate."""


class Run:
    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        self.job = str(flow_run.flow_name)
        self.lines: list[str] = []

    def say(self, *lines: str, progress: str = "") -> None:
        """Tell the terminal and Prefect's log now, and the run's artifact at its end."""
        for line in lines:
            get_run_logger().info("%s%s", progress, line)
            _PROGRESS.info("%s%s", progress, line)
            self.lines.append(line)


@contextmanager
def running(config: str) -> Iterator[Run]:
    with safely():
        run = Run(Audit.open(config))
        _load_secrets(run.audit)
        try:
            with speaking(run.audit.config.language), safely():
                yield run
        except AuditError as error:
            run.lines.append(str(error))
            raise
        finally:
            text = [
                re.sub(r"([\\`*_<>\[\]#|&])", r"\\\1", " ".join(it.split())) for it in run.lines
            ]
            bullets = "\n".join(f"- {line}" for line in text)
            create_markdown_artifact(f"## {run.job}\n\n{bullets}\n", key=f"triage-audit-{run.job}")


def alert_failure(flow: Flow[Any, Any], flow_run: FlowRun, state: State[Any]) -> None:
    """A hook for failed and crashed runs."""
    message = state.message or ""
    if BrokenWeeksError.__name__ in message or flow_run.parameters.get("dry_run"):
        return
    cause = message.partition("Error: ")[2] if state.is_failed() else ""
    try:
        with safely():
            audit = Audit.open(flow_run.parameters["config"])
            _load_secrets(audit)
            with speaking(audit.config.language):
                collecting.note_health(audit, flow.name, cause or "the run crashed or was killed.")
            outbox.deliver(audit)
    except AuditError as error:
        # With no usable store nothing can remember an alert, so the hourly flow stays quiet.
        _load_secret(environment.SLACK_WEBHOOK)
        if flow.name != "collect" and (webhook := os.environ.get(environment.SLACK_WEBHOOK)):
            slack.post(webhook, f"The audit could not run ({flow.name}): {error}")


def _load_secrets(audit: Audit) -> None:
    names = [environment.SLACK_WEBHOOK, *environment.referenced(audit.config.source.url)]
    if audit.config.review.label_studio:
        names.append(environment.LABEL_STUDIO_TOKEN)
    for name in names:
        _load_secret(name)


def _load_secret(name: str) -> None:
    """A variable that is not set comes from the Secret block of the same name, as `my-name`."""
    if name not in os.environ:
        with suppress(ValueError):
            block: Any = Secret.load(name.lower().replace("_", "-"))
            os.environ[name] = str(block.get())
