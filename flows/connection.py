"""The Prefect API for a command: the configured one, or else a private one on loopback."""

import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from triage_audit.errors import DEBUG, PrefectError

_LEAST_FREE_BYTES = 20 * 2**20
_STARTED: list[subprocess.Popen[str]] = []
"""Held until this process ends, since Prefect sends its last logs and events on the way out."""


@dataclass(frozen=True)
class LocalServer:
    address: str
    login: str = field(repr=False)


@contextmanager
def prefect_api(
    meanwhile: Callable[[], object] = lambda: None, *, with_schedules: bool = False
) -> Iterator[LocalServer | None]:
    """Yields the local server, if one was needed. `meanwhile` runs during its slow start."""
    login = f"triage-audit:{secrets.token_urlsafe(18)}"
    with ExitStack() as stack:
        process = None if os.environ.get("PREFECT_API_URL") else _start(login, with_schedules)
        meanwhile()
        from prefect import settings

        if settings.get_current_settings().api.url or not process:
            check_reachable()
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
        server = LocalServer(f"http://127.0.0.1:{port}/", login)
        url = f"{server.address}api"
        stack.enter_context(settings.temporary_settings({"api.url": url, "api.auth_string": login}))
        stack.enter_context(_naming_failures(settings.get_current_settings().home))
        yield server


@contextmanager
def _naming_failures(local_home: Path | None) -> Iterator[None]:
    """A flow lets out only our own errors, so one of HTTP is from Prefect's server."""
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


def check_reachable() -> None:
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


def _start(login: str, with_schedules: bool) -> subprocess.Popen[str]:
    options = ["--with-schedules"] if with_schedules else []
    settings = {"PREFECT_SERVER_API_AUTH_STRING": login, "PREFECT_SERVER_UI_API_URL": "/api"}
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.local_server", *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=None if os.environ.get(DEBUG) else subprocess.DEVNULL,
        env=os.environ | settings,
        text=True,
        start_new_session=True,  # Ctrl-C is for the command, which still has states to report
    )
    _STARTED.append(process)
    return process
