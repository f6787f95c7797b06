"""What the engines with an ADBC driver share."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyarrow as pa
from adbc_driver_manager import dbapi

from triage_audit.warehouse.engine import Engine, failure

# Classes of SQLSTATE. The passing ones: connection, rollback, resources, shutdown, I/O.
_PASSING = ("08", "40", "53", "57", "58")
_ABOUT_NAMES = ("0A", "25", "28", "3D", "3F", "42", "55")


@contextmanager
def cursor(connect: Callable[[], dbapi.Connection]) -> Iterator[dbapi.Cursor]:
    """A cursor whose errors come out as ours."""
    is_connected = False
    try:
        with connect() as connection, connection.cursor() as opened:
            is_connected = True
            yield opened
    except (dbapi.Error, OSError, pa.ArrowException) as error:
        state = (getattr(error, "sqlstate", None) or "").strip("\0")
        # BigQuery has no SQLSTATE, but an HTTP status.
        is_refused = re.search(r"googleapi: Error 40[0-4]", str(error))
        raise failure(
            f"SQLSTATE {state}, raised by a function" if state.startswith("P0") else error,
            is_passing=state.startswith(_PASSING) if state else not is_refused,
            may_quote_data=is_connected and not state.startswith(_ABOUT_NAMES),
        ) from None


def engine(dialect: str, opened: dbapi.Cursor) -> Engine:
    def run(query: str) -> pa.RecordBatchReader:
        opened.execute(query)
        # Unlike `fetch_record_batch`, this reader keeps the SQLSTATE of an error in mid-stream.
        assert opened._results
        return opened._results.reader

    return Engine(dialect, run, opened.adbc_cancel)
