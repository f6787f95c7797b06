"""DuckDB as the engine, for a DuckDB file and for plain files."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import polars as pl

from triage_audit.errors import SourceError
from triage_audit.warehouse.engine import Engine, failure

STAGED = "staged"
_MEMORY = "400MB"  # past it DuckDB spills to disk, so a week's size does not set our memory


@contextmanager
def connect(path: Path | None = None, staged: pl.DataFrame | None = None) -> Iterator[Engine]:
    """Open `path` read-only; or an empty database, in which `staged` is the table `STAGED`."""
    if path and not path.is_file():
        raise SourceError(f"There is no file {path}.")
    with tempfile.TemporaryDirectory(prefix="triage-audit-") as spill:
        settings: dict[str, str | bool] = {
            "autoinstall_known_extensions": False,
            "memory_limit": _MEMORY,
            "temp_directory": spill,
            "preserve_insertion_order": False,
            "threads": "4",
        }
        try:
            with duckdb.connect(path or ":memory:", path is not None, dict(settings)) as database:
                if staged is not None:
                    database.register(STAGED, staged)
                yield Engine(
                    "duckdb",
                    lambda query: database.sql(query).to_arrow_reader(20_000),
                    database.interrupt,
                )
        except (duckdb.Error, OSError) as error:
            raise failure(
                error,
                is_passing=isinstance(error, duckdb.IOException),
                may_quote_data="Conversion Error" in str(error),
            ) from None
