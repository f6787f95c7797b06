"""A Prefect server on loopback, started as a helper process by `api.py`.

It prints its port once it is ready, or nothing if Prefect is configured to use a server already.
"""

import asyncio
import gc
import os
import shutil
import socket
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import filelock

from triage_audit.flows import children

_SCRATCH = "triage-audit-first-start-"


def main(*, with_schedules: bool) -> None:
    children.when_released(lambda: os._exit(0))
    os.environ["PREFECT_SERVER_UI_API_URL"] = "/api"  # the port is not known yet
    gc.disable()  # importing the server makes a million objects and no garbage
    from prefect.settings import get_current_settings, temporary_settings

    settings = get_current_settings()
    if settings.api.url:
        return
    import uvicorn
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
            await _create_database()
            listener = socket.create_server(("127.0.0.1", 0))
            serving = asyncio.create_task(server.serve([listener]))
            while not (server.started or serving.done()):
                await asyncio.sleep(0.01)
        if server.started:
            print(listener.getsockname()[1], flush=True)
        await serving

    asyncio.run(serve())


async def _create_database() -> None:
    """Build a missing SQLite database aside: one killed mid-migration never opens again."""
    from prefect.server.database import provide_database_interface
    from prefect.server.database.configurations import AioSqliteConfiguration
    from prefect.server.database.dependencies import temporary_database_config
    from sqlalchemy import make_url

    url = make_url(provide_database_interface().database_config.connection_url)
    path = Path(url.database or "")
    if url.get_backend_name() != "sqlite" or path.exists() or not path.parent.is_dir():
        return
    for leftover in path.parent.glob(f"{_SCRATCH}*"):
        shutil.rmtree(leftover, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=path.parent) as scratch:
        draft, whole = Path(scratch, "draft.db"), Path(scratch, "whole.db")
        with temporary_database_config(AioSqliteConfiguration(f"{url.drivername}:///{draft}")):
            await provide_database_interface().create_db()
        with closing(sqlite3.connect(draft)) as source, closing(sqlite3.connect(whole)) as copy:
            source.backup(copy)
        whole.replace(path)


if __name__ == "__main__":
    main(with_schedules="--with-schedules" in sys.argv)
