"""The Prefect API for a command: the configured one, or else a private one on loopback."""

import os
import secrets
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from triage_audit.errors import DEBUG, PrefectError
from triage_audit.flows import children

_LEAST_FREE_BYTES = 20 * 2**20


@dataclass(frozen=True)
class LocalServer:
    address: str
    login: str = field(repr=False)
    process: "subprocess.Popen[str]"

    @property
    def settings(self) -> dict[str, str]:
        """The environment variables that lead a Prefect client here."""
        return {"PREFECT_API_URL": f"{self.address}api", "PREFECT_API_AUTH_STRING": self.login}


@contextmanager
def prefect_api(
    meanwhile: Callable[[], object] = lambda: None, *, with_schedules: bool = False
) -> Iterator[LocalServer | None]:
    """Yields the local server, if one was needed. `meanwhile` runs during its slow start."""
    # The command reports for itself; Prefect's log lines still reach its server.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    login, process = f"triage-audit:{secrets.token_urlsafe(18)}", None
    with ExitStack() as stack:
        if not os.environ.get("PREFECT_API_URL"):
            options = ["--with-schedules"] * with_schedules
            password = {"PREFECT_SERVER_API_AUTH_STRING": login}
            process = stack.enter_context(children.start("local_server", *options, env=password))
        meanwhile()
        from prefect import settings

        if settings.get_current_settings().api.url or not process:
            _check_reachable()
            stack.enter_context(_naming_failures(None))
            yield None
            return
        port = process.stdout.readline().strip() if process.stdout else ""
        if not port.isdigit():
            _check_room(settings.get_current_settings().home)
            raise PrefectError(
                f"A local Prefect server would not start. {DEBUG}=1 shows why; "
                "PREFECT_HOME chooses another folder for it."
            )
        server = LocalServer(f"http://127.0.0.1:{port}/", login, process)
        url = server.settings["PREFECT_API_URL"]
        stack.enter_context(settings.temporary_settings({"api.url": url, "api.auth_string": login}))
        stack.callback(_flush)
        stack.enter_context(_naming_failures(settings.get_current_settings().home))
        yield server


@contextmanager
def _naming_failures(local_home: Path | None) -> Iterator[None]:
    """A flow lets out only our own errors, so one of HTTP is from Prefect's server."""
    import httpx

    try:
        yield
    except httpx.HTTPError:
        if local_home:
            _check_room(local_home)
        raise PrefectError("Prefect's server failed during the run. Try again.") from None


def _check_room(home: Path) -> None:
    nearest = next(folder for folder in (home, *home.absolute().parents) if folder.exists())
    if shutil.disk_usage(nearest).free < _LEAST_FREE_BYTES:
        raise PrefectError(
            f"Prefect cannot use {home}: the disk is full. Free some space and try again."
        )


def _check_reachable() -> None:
    import httpx
    from prefect import get_client

    where = "The Prefect server that PREFECT_API_URL or your Prefect profile names"
    try:
        with get_client(sync_client=True) as client:
            client.hello()  # unlike the health check, this needs the password
    except httpx.HTTPError as error:
        if isinstance(error, httpx.HTTPStatusError) and error.response.status_code in (401, 403):
            raise PrefectError(
                f"{where} refuses this client. Check PREFECT_API_KEY or PREFECT_API_AUTH_STRING."
            ) from None
        raise PrefectError(
            f"{where} does not answer. Start it, or unset the address to use a local one."
        ) from None


def _flush() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
