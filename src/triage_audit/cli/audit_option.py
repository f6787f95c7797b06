"""Opening the audit that --config names."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Concatenate

import click

from triage_audit.audit.alerts import health
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.errors import AuditError, PrefectError, explain
from triage_audit.i18n import speaking


def with_audit[**P](command: Callable[Concatenate[Audit, P], None]) -> Callable[P, None]:
    """Pass the opened audit to `command`, and speak its language."""

    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        audit = Audit.open(click.get_current_context().obj)
        with speaking(audit.config.language):
            command(audit, *args, **kwargs)

    return run


@contextmanager
def unattended(config: Path, job: str) -> Iterator[Audit]:
    """Open the audit. Away from a terminal, tell Slack of a failure that no flow saw."""
    audit = None
    try:
        audit = Audit.open(config)
        with speaking(audit.config.language):
            yield audit
    except Exception as error:
        # A flow lets out only our own errors, and has alerted for them.
        is_from_prefect = isinstance(error, PrefectError) or not isinstance(error, AuditError)
        if (not audit or is_from_prefect) and not sys.stderr.isatty():
            health.alert(config, job, explain(error))
        raise
