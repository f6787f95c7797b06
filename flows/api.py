"""The Prefect API for a command: the configured one, or else a private one on loopback."""

import os
import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from triage_audit.errors import AuditError


@contextmanager
def prefect_api(
    meanwhile: Callable[[], object] = lambda: None, *, with_schedules: bool = False
) -> Iterator[None]:
    """`meanwhile` runs while a local server starts, which takes several seconds."""
    # The command reports for itself; Prefect's log lines still reach its server.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    login = f"triage-audit:{secrets.token_urlsafe(18)}"
    with _local_server(login, with_schedules) as server:
        meanwhile()
        from prefect import settings

        if settings.get_current_settings().api.url:
            _check_reachable()
            yield
            return
        port = server.stdout.readline().strip() if server and server.stdout else ""
        if not port.isdigit():
            raise AuditError(
                "A local Prefect server would not start. `prefect server start` shows why; "
                "PREFECT_HOME chooses another folder for it."
            )
        url = f"http://127.0.0.1:{port}/api"
        with settings.temporary_settings({"api.url": url, "api.auth_string": login}):
            try:
                yield
            finally:
                _flush()


@contextmanager
def _local_server(login: str, with_schedules: bool) -> Iterator["subprocess.Popen[str] | None"]:
    if os.environ.get("PREFECT_API_URL"):
        yield None
        return
    command = [sys.executable, "-P", "-m", "triage_audit.flows.local_server"]
    with subprocess.Popen(
        command + ["--with-schedules"] * with_schedules,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PREFECT_SERVER_API_AUTH_STRING": login},
        text=True,
        start_new_session=True,  # Ctrl-C is for the command, which still has states to report
    ) as server:
        yield server


def _check_reachable() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise AuditError(
                "The Prefect server that PREFECT_API_URL or your Prefect profile names does not "
                "answer. Start it, or unset the address to use a local one."
            )


def _flush() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
