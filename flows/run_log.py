"""What every flow run needs: its audit, its secrets, safe errors and an artifact."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.runtime import flow_run

from triage_audit.audit.state.opened_audit import Audit
from triage_audit.errors import AuditError, safely
from triage_audit.flows import blocks, slugs
from triage_audit.i18n import speaking

_PROGRESS = logging.getLogger("triage_audit.progress")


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
        try:
            settings = run.audit.config
            with safely(), blocks.lent(blocks.load(settings)), speaking(settings.language):
                yield run
        except AuditError as error:
            run.lines.append(str(error))
            with suppress(Exception):  # the run's own error matters more
                _publish(run)
            raise
        _publish(run)


def _publish(run: Run) -> None:
    text = [re.sub(r"([\\`*_<>\[\]#|&])", r"\\\1", " ".join(it.split())) for it in run.lines]
    bullets = "\n".join(f"- {line}" for line in text)
    key = slugs.slug(slugs.audit_name(run.audit), run.job)
    create_markdown_artifact(f"## {run.job}\n\n{bullets}\n", key=key)
