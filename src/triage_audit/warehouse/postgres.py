"""PostgreSQL through ADBC."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
from adbc_driver_postgresql import dbapi

from triage_audit import sql
from triage_audit.warehouse.engine import Engine, failure

_PASSING_STATES = ("08", "40", "53", "57", "58")  # connection, rollback, resources, shutdown, I/O


@contextmanager
def connect(url: str) -> Iterator[Engine]:
    url = re.sub(r"^[\w+]+://", "postgresql://", url)
    if "connect_timeout" not in url:
        url += f"{'&' if '?' in url else '?'}connect_timeout=20"
    try:
        with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
            for statement in sql.read("warehouse/postgres_session").strip(";\n").split(";"):
                cursor.execute(statement)

            def run(query: str) -> pa.RecordBatchReader:
                cursor.execute(query)
                return cursor.fetch_record_batch()

            yield Engine("postgres", run, cursor.adbc_cancel)
    except (dbapi.Error, OSError, pa.ArrowException) as error:
        state = getattr(error, "sqlstate", None) or ""
        raise failure(
            error,
            is_passing=not state or state.startswith(_PASSING_STATES),
            may_quote_data=state.startswith("22") or "invalid input" in str(error),
        ) from None
