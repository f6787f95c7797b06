"""DuckDB as a reader of large files, which hands their rows on in batches."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "enable_external_file_cache": False,
    "temp_directory": "",
    "threads": 1,  # a second one may run ahead, and hold much of the file until its turn
}


def scan(query: str, path: Path, batch_rows: int, **values: object) -> Iterator[pl.DataFrame]:
    """The rows of a `query` that reads `$path`. Without rows, it is one empty batch."""
    with duckdb.connect(config=_SETTINGS) as database:
        parameters = {"path": glob.escape(str(path.absolute())), **values}
        reader = database.sql(query, params=parameters).to_arrow_reader(batch_rows)
        yield pl.DataFrame(schema=pl.Schema(reader.schema))
        yield from map(pl.DataFrame, reader)
