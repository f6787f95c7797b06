"""The one reader of CSV, XLSX, JSON Lines and Parquet files."""

import csv
import zipfile
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from triage_audit.errors import AuditError, suggest
from triage_audit.files import formats
from triage_audit.files.formats import MAX_BYTES
from triage_audit.files.formats import ROW as ROW
from triage_audit.files.text import check_size, read_text
from triage_audit.names import find_column

_PADDING = " \t\r\n\0\u00a0\u200b\u3000\ufeff"


def read_table(path: Path, expected: Sequence[str] = (), *, limit: int = MAX_BYTES) -> pl.DataFrame:
    """The file's table with a `ROW` column and without empty rows.

    The `expected` column names help to find the header and the sheet. Cells of CSV and XLSX
    files stay text, so that ids keep every digit.
    """
    if not path.is_file():
        raise AuditError(f"There is no file {path}.")
    try:
        match path.suffix.lower():
            case ".parquet" | ".pq":
                check_size(path, path.stat().st_size, limit)
                frame = pl.read_parquet(path, glob=False).with_row_index(ROW, 1)
            case ".xlsx" | ".xlsm":
                frame = formats.read_workbook(path, expected, limit)
            case ".jsonl" | ".ndjson" | ".json":
                frame = formats.read_json(path, read_text(path, limit=limit))
            case _:
                frame = formats.read_csv(path, read_text(path, limit=limit), expected)
    except (pl.exceptions.PolarsError, zipfile.BadZipFile, csv.Error):
        raise AuditError(
            f"{path.name} cannot be read as {path.suffix or 'CSV'}: it is damaged, protected by "
            "a password, or has an unclosed quote or bracket. Save it again."
        ) from None
    if frame.width == 1:
        raise AuditError(f"{path.name} is empty.")
    blank = frame
    for name in frame.columns[1:]:  # after the first column, few rows are left to look at
        blank = blank.filter(as_text(blank, name).is_null())
    return frame.filter(~pl.col(ROW).is_in(blank[ROW].implode())) if blank.height else frame


def column(columns: Sequence[str], name: str, where: str) -> str:
    """The actual name of the column `name`, or an error that suggests one."""
    columns = [other for other in columns if other != ROW]
    if found := find_column(name, columns):
        return found
    # A file that lacks its header would put an inquiry here.
    names = [other for other in columns if len(other) <= 30 and other.count(" ") <= 2]
    raise AuditError(f"{where} has no column {name!r}. {suggest(name, names) if names else ''}")


def as_text(frame: pl.DataFrame, name: str) -> pl.Expr:
    """A column as trimmed text, null where blank."""
    cells, kind = by_name(name), frame.schema[name]
    if kind.is_nested():
        return pl.when(cells.is_not_null()).then(pl.lit("…")).alias(name)
    text = cells.cast(pl.String)
    if kind.is_float():
        text = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    text = text.str.strip_chars(_PADDING)
    return pl.when(text != "").then(text)


def by_name(name: str) -> pl.Expr:
    """`pl.col`, but never reading a user's column name as a pattern."""
    return pl.selectors.by_name(name).as_expr()
