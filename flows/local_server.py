"""A Prefect server on loopback that lives as long as its standard input stays open.

Run as a module by `api.py`. It prints its port once it is ready, or nothing if Prefect is
configured to use a server already. Tied to a pipe, it cannot outlive a killed command.
"""

import asyncio
import gc
import os
import socket
import sqlite3
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import filelock


def main(*, with_schedules: bool) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.disable()  # importing the server makes a million objects and no garbage
    from prefect.settings import get_current_settings

    settings = get_current_settings()
    if settings.api.url:
        return
    import uvicorn
    from prefect.server.api.server import create_app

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


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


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
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft, whole = Path(scratch, "draft.db"), Path(scratch, "whole.db")
        with temporary_database_config(AioSqliteConfiguration(f"{url.drivername}:///{draft}")):
            await provide_database_interface().create_db()
        with closing(sqlite3.connect(draft)) as source, closing(sqlite3.connect(whole)) as copy:
            source.backup(copy)
        whole.replace(path)


if __name__ == "__main__":
    main(with_schedules="--with-schedules" in sys.argv)
