"""The one reader of CSV, workbook, JSON and Parquet files."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from triage_audit.errors import AuditError, suggest
from triage_audit.files import delimited, workbooks
from triage_audit.files.decoding import undecodable
from triage_audit.files.headers import ROW as ROW
from triage_audit.files.limits import Limits
from triage_audit.i18n import _
from triage_audit.names import find_column

_PADDING = " \t\r\n\0\u00a0\u200b\u3000\ufeff"
_DEFAULT_LIMITS = Limits()


def read_table(
    path: Path,
    expected: Sequence[str] = (),
    *,
    is_required: bool = True,
    limits: Limits = _DEFAULT_LIMITS,
) -> pl.DataFrame:
    """The file's table with a `ROW` column, and without empty rows or repeats of the header.

    The `expected` column names find the header and the sheet. Unless the file is Parquet, cells
    stay text, so that ids keep every digit.
    """
    return pl.concat(read_batches(path, expected, is_required=is_required, limits=limits))


def read_batches(
    path: Path,
    expected: Sequence[str] = (),
    *,
    is_required: bool = True,
    limits: Limits = _DEFAULT_LIMITS,
) -> Iterator[pl.DataFrame]:
    """As `read_table`, in one part or more. Some may be empty."""
    if not path.is_file():
        raise AuditError(f"There is no file {path}.")
    limits.check_size(path, path.stat().st_size)
    rows, width = 0, 0
    try:
        for batch in _reader(path, expected, is_required, limits):
            if (width := batch.width) == 1:
                break
            batch = _without_filler(batch)
            limits.check_rows(path, rows := rows + batch.height)
            yield batch
    except UnicodeError:
        raise undecodable(path) from None
    if width <= 1:
        raise AuditError(_("{file} is empty.", file=path.name))


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def is_json(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson")


def _reader(
    path: Path, expected: Sequence[str], is_required: bool, limits: Limits
) -> Iterable[pl.DataFrame]:
    """Programs call all sorts of files `.xls`, so a workbook is known by its first bytes."""
    if is_parquet(path):
        with _if_unreadable(path, _("it is damaged")):
            rows = pl.scan_parquet(path, glob=False)
            limits.check_rows(path, rows.select(pl.len()).collect().item())
            return [rows.collect().with_row_index(ROW, 1)]
    if is_json(path):
        from triage_audit.files import records

        return records.batches(path, expected, limits)
    with path.open("rb") as file:
        start = file.read(1000)
    if start.startswith(workbooks.SIGNATURES):
        cause = _("it is damaged, has a password, or has a cell far beyond its table")
        with _if_unreadable(path, cause):
            return [workbooks.read(path, expected, is_required, limits)]
    if re.match(rb"(?i)\W*<(\?xml|!doctype|html|head|meta|table|style)", start.replace(b"\0", b"")):
        raise AuditError(
            _(
                "{file} is HTML or XML, whatever its name says. Open it in a spreadsheet, and "
                "save it as XLSX or CSV.",
                file=path.name,
            )
        )
    return delimited.batches(path, expected, is_required, limits)


@contextmanager
def _if_unreadable(path: Path, cause: str) -> Iterator[None]:
    try:
        yield
    except pl.exceptions.PolarsError, zipfile.BadZipFile:
        raise AuditError(
            _("{file} cannot be read: {cause}. Save it again.", file=path.name, cause=cause)
        ) from None


def _without_filler(frame: pl.DataFrame) -> pl.DataFrame:
    """Without the rows in which each cell is blank or its column's name, as where pages join."""
    filler = frame
    for name in frame.columns[1:]:  # after the first column, few rows are left to look at
        cell, heading = as_text(filler, name), re.sub(r" \(\d+\)$", "", name)
        # Raters and classes may both be called 1 and 2, or A and B.
        filler = filler.filter(cell.is_null() | ((cell == heading) & (len(heading) > 1)))
        if filler.is_empty():
            return frame
    return frame.filter(~pl.col(ROW).is_in(filler[ROW].implode()))


def column(columns: Sequence[str], name: str, where: str) -> str:
    """The actual name of the column `name`, or an error that suggests one."""
    columns = [other for other in columns if other != ROW]
    if found := find_column(name, columns):
        return found
    # A row of data that holds an expected name can pass for the header.
    names = [other for other in columns if len(other) <= 30 and other.count(" ") <= 2]
    hint = suggest(name, names) if names else ""
    raise AuditError(
        _("{file} has no column {name}. {hint}", file=where, name=repr(name), hint=hint)
    )


def as_text(frame: pl.DataFrame, name: str) -> pl.Expr:
    """A column as trimmed text, null where blank. A list or a record is written as JSON."""
    cells, kind = by_name(name), frame.schema[name]
    if kind.is_nested():
        wrapped = pl.struct(it=cells).struct.json_encode()
        text = wrapped.str.strip_prefix('{"it":').str.strip_suffix("}")
        return pl.when(cells.is_not_null()).then(text).alias(name)
    if kind == pl.Binary:
        return cells.bin.encode("hex")
    text = cells.dt.to_string() if kind == pl.Duration else cells.cast(pl.String)
    if kind.is_float():
        text = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    text = text.str.strip_chars(_PADDING)
    return pl.when(text != "").then(text)


def by_name(name: str) -> pl.Expr:
    """`pl.col`, but never reading a user's column name as a pattern."""
    return pl.selectors.by_name(name).as_expr()
