"""A private Prefect server on loopback, which `connection.py` starts as a process of its own.

It prints its port once it is ready, or nothing if Prefect is configured to use a server already.
It ends when its standard input closes, so it cannot outlive its command, even a killed one.
"""

import asyncio
import gc
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import filelock
import uvicorn
from prefect.settings import get_current_settings, temporary_settings

_SCRATCH = "triage-audit-first-start-"


def main(*, with_schedules: bool) -> None:
    threading.Thread(target=_end_with_input, daemon=True).start()
    settings = get_current_settings()
    if settings.api.url:
        return
    gc.disable()  # importing the server makes a million objects and no garbage
    from prefect.server.api.server import create_app

    # Prefect would copy its UI into its own installation, which may be read-only.
    ui_folder = settings.server.ui.static_directory or str(settings.home / "ui")
    with temporary_settings({"server.ui.static_directory": ui_folder}):
        app = create_app(ephemeral=not with_schedules, final=True)
    gc.freeze()
    gc.enable()
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", lifespan="on"))

    async def serve() -> None:
        # Two first starts at once would race on Prefect's migrations.
        with filelock.FileLock(settings.home / "triage-audit.lock"):
            _create_database()
            listener = socket.create_server(("127.0.0.1", 0))
            serving = asyncio.create_task(server.serve([listener]))
            while not (server.started or serving.done()):
                await asyncio.sleep(0.01)
        if server.started:
            print(listener.getsockname()[1], flush=True)
        await serving

    asyncio.run(serve())


def _end_with_input() -> None:
    os.read(0, 1)
    os._exit(0)


def _create_database() -> None:
    """Build a missing SQLite database aside: one killed mid-migration never opens again."""
    url = get_current_settings().server.database.connection_url
    driver, _slashes, name = (url.get_secret_value() if url else "").partition(":///")
    path = Path(name)
    if not driver.startswith("sqlite") or path.exists() or not path.parent.is_dir():
        return
    for leftover in path.parent.glob(f"{_SCRATCH}*"):
        shutil.rmtree(leftover, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=path.parent) as scratch:
        draft, whole = Path(scratch, "draft.db"), Path(scratch, "whole.db")
        subprocess.run(
            [sys.executable, "-P", "-m", "prefect", "server", "database", "upgrade", "--yes"],
            env=os.environ | {"PREFECT_SERVER_DATABASE_CONNECTION_URL": f"{driver}:///{draft}"},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        with closing(sqlite3.connect(draft)) as source, closing(sqlite3.connect(whole)) as copy:
            source.backup(copy)
        whole.replace(path)


if __name__ == "__main__":
    main(with_schedules="--with-schedules" in sys.argv)
