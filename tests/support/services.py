"""Real services for tests. A missing one skips the test, or fails it in CI."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
from adbc_driver_postgresql import dbapi


def need(found, what):
    if not found:
        if os.environ.get("TRIAGE_AUDIT_REQUIRE_SERVICES"):
            pytest.fail(f"{what} is required but missing")
        pytest.skip(f"{what} is missing")
    return found


def need_driver(*modules):
    """Cloud drivers probe metadata addresses, so they load only where they can reach none."""
    need(all(map(find_spec, modules)), " or ".join(modules))
    is_cut_off = [name for _, name in socket.if_nameindex()] == ["lo"]
    need(is_cut_off, "A network with loopback alone (run under .ci/isolated)")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    password = "s3cret-pa55word"

    def __init__(self, port):
        self.url = f"postgresql://auditor:{self.password}@127.0.0.1:{port}/postgres"

    def execute(self, statement):
        with dbapi.connect(self.url, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.execute(statement)

    def load(self, table, frame):
        with dbapi.connect(self.url, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.adbc_ingest(table, frame.to_arrow(), mode="replace")


@contextmanager
def postgres_server():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    tools = (
        Path(need(shutil.which("initdb") or (debian and debian[-1]), "PostgreSQL")).resolve().parent
    )
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        data, secret, port = Path(folder, "data"), Path(folder, "password"), free_port()
        secret.write_text(Postgres.password)
        if user:
            shutil.chown(folder, user)

        def call(tool, *arguments):
            command = [tools / tool, "-D", data, *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "auditor", "-A", "password", "--pwfile", secret, "-E", "UTF8", "-N")
        options = f"-p {port} -h 127.0.0.1 -k {folder} -c fsync=off -c timezone=America/Denver"
        call("pg_ctl", "start", "-w", "-o", options, "-l", Path(folder, "log"))
        try:
            yield Postgres(port)
        finally:
            call("pg_ctl", "stop", "-m", "immediate")
