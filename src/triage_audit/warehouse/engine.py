"""What the queries need from a database, and how to reach each kind."""

import importlib
import re
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow as pa

from triage_audit import environment
from triage_audit.errors import (
    AuditError,
    SourceError,
    SourceUnavailableError,
    explain,
    up_to_a_value,
)

# For each scheme its module. One whose driver is optional has an extra of the same name.
_MODULES = {
    "postgresql": "postgres",
    "postgres": "postgres",
    "sc": "spark",
    "snowflake": "snowflake",
    "bigquery": "bigquery",
}


@dataclass(frozen=True)
class Engine:
    """An open, read-only connection."""

    dialect: str
    """sqlglot's name for it."""
    run: Callable[[str], pa.RecordBatchReader]
    cancel: Callable[[], object]
    """Stops the running query, from another thread."""
    tune: Callable[[str], object] = lambda name: None
    """Readies the connection for the query of that name."""


Connection = AbstractContextManager[Engine]


def is_database(url: str) -> bool:
    return "://" in url or Path(url).suffix.lower() in (".duckdb", ".ddb", ".db")


def connect(url: str, folder: Path, seconds: float) -> Connection:
    """The engine behind a database's URL or a DuckDB file's path, for a pull of up to `seconds`."""
    scheme, is_url, _ = url.partition("://")
    if not is_url:
        from triage_audit.warehouse import duck

        return duck.connect(folder / Path(url).expanduser())
    module = _MODULES.get(scheme.lower().partition("+")[0])
    if module is None:
        raise SourceError(
            f"The source should be a file, or start with {'://, '.join(_MODULES)}://."
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # PySpark's are about pandas, unused here
            driver = importlib.import_module(f"{__package__}.{module}")
    except ImportError:
        raise SourceError(
            f"A {scheme}:// source needs its driver. In triage-audit's folder, run: "
            f"pip install '.[{module}]'"
        ) from None
    connection: Connection = driver.connect(url, folder, seconds)
    return connection


def to_polars(rows: pa.Table | pa.RecordBatch) -> pl.DataFrame:
    """Drivers wrap types such as NUMERIC in extensions, and name zones as their server does."""

    def plain(kind: pa.DataType) -> pa.DataType:
        kind = getattr(kind, "storage_type", kind)
        return pa.timestamp(kind.unit, "UTC") if getattr(kind, "tz", None) else kind

    return pl.DataFrame(rows.cast(pa.schema([(it.name, plain(it.type)) for it in rows.schema])))


def within[T](
    seconds: float, url: str, connection: Callable[[], Connection], work: Callable[[Engine], T]
) -> T:
    """Connect and do `work`, giving up on a source that hangs. Errors come out safe to show."""
    outcome: Future[T] = Future()
    engines: list[Engine] = []

    def attempt() -> None:
        try:
            with connection() as engine:
                engines.append(engine)
                result = work(engine)
            outcome.set_result(result)
        except BaseException as error:
            outcome.set_exception(error)

    worker = threading.Thread(target=attempt, daemon=True)
    worker.start()
    try:
        worker.join(seconds)
    finally:
        if not (is_done := outcome.done()):
            for engine in engines:
                cancel_soon(engine.cancel)
            worker.join(2)
    if not is_done:
        raise SourceUnavailableError(
            f"The source did not answer within {seconds:g} seconds (source.timeout_seconds)."
        )
    if error := outcome.exception():
        kind = type(error) if isinstance(error, SourceError) else SourceError
        raise kind(environment.redact(explain(error), url)) from None
    return outcome.result()


def cancel_soon(cancel: Callable[[], object]) -> None:
    """Cancelling needs the source too, so it may fail or hang."""

    def attempt() -> None:
        with suppress(Exception):
            cancel()

    worker = threading.Thread(target=attempt, daemon=True)
    worker.start()
    worker.join(1)


def failure(error: BaseException | str, *, is_passing: bool, may_quote_data: bool) -> AuditError:
    """A driver's error as one line, cut short before any value that it may quote."""
    # Snowflake's first line only announces the cause, and ends in a colon.
    cause = re.sub(r"(?<=error):( error line.*)?\s*\n", ": ", str(error).strip(), count=1)
    cause = up_to_a_value(cause) if may_quote_data else cause.partition("\n")[0][:400]
    if is_passing:
        return SourceUnavailableError(f"The source could not be reached, or broke off: {cause}")
    return SourceError(f"The source refused the query: {cause}")
