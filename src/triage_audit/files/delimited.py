"""CSV and its kin as batches of text cells, wherever in the file the table starts.

DuckDB reads a large file in place for as long as it is regular. Where it is not, DuckDB's lenient
modes drop characters or merge rows, so Python's `csv` reads on from there.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import polars as pl

from triage_audit.errors import AuditError
from triage_audit.files.decoding import UTF_8, encoding_of
from triage_audit.files.headers import ROW, WITHIN_ROWS, Header
from triage_audit.files.limits import BATCH_BYTES, MOST_CELLS, Limits
from triage_audit.i18n import _

_SEPARATORS = ",;\t|"
_START = 100_000
_MOST_BATCH_ROWS = 100_000
_READ_CSV = """
    from read_csv(
        $path, delim = $separator, columns = $columns, header = true, auto_detect = false,
        quote = '"', escape = '"', strict_mode = true, buffer_size = 4000000
    )
"""


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: Header
    header_lines: int
    """The lines up to the header's end."""
    even_rows: int
    """Of the first rows, the most that have the same number of cells, if that is two or more."""
    batch_rows: int

    @classmethod
    def of(cls, start: str, separator: str, expected: Sequence[str]) -> _Layout:
        text = io.StringIO(start)
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
        rows = [(row, reader.line_num) for row in islice(reader, WITHIN_ROWS)] or [([], 0)]
        header = Header.among([row for row, _ in rows], expected)
        widths = Counter(len(row) for row, _ in rows if len(row) > 1)
        batch_rows = min(BATCH_BYTES * len(rows) // (text.tell() + 1), _MOST_BATCH_ROWS)
        return cls(
            separator, header, rows[header.index][1], max(widths.values(), default=0), batch_rows
        )

    def fit(self) -> tuple[int, int, int]:
        return len(self.header.known), self.even_rows, self.header.width


def batches(
    path: Path, expected: Sequence[str], is_required: bool, limits: Limits
) -> Iterator[pl.DataFrame]:
    encoding = encoding_of(path)
    with path.open(encoding=encoding) as file:
        start = file.read(_START)
    layout = max((_Layout.of(start, it, expected) for it in _SEPARATORS), key=_Layout.fit)
    names = layout.header.names(path, expected, is_required)
    if not names:
        return
    named = [pl.nth(place + 1).alias(name) for place, name in names.items()]
    done = 0
    # DuckDB does not count blank lines, which a limit on rows must.
    if len(start) == _START and encoding == UTF_8 and layout.header_lines == 1 and not limits.rows:
        import duckdb

        with suppress(duckdb.Error, OSError):
            for cells in _regular(path, layout):
                yield cells.with_row_index(ROW, done + 2).select(ROW, *named)
                done += cells.height
            return
    with path.open(encoding=encoding) as file:
        rows = _records(islice(file, layout.header_lines, None), layout, path)
        for _row in islice((row for row in rows if row[1]), done):
            pass
        for cells in _irregular(rows, layout, path, limits):
            yield cells.select(ROW, *named)


def _regular(path: Path, layout: _Layout) -> Iterator[pl.DataFrame]:
    from triage_audit.files.scanning import scan

    columns = {f"cell_{place}": "text" for place in range(len(layout.header.cells))}
    for cells in scan(
        _READ_CSV, path, layout.batch_rows, separator=layout.separator, columns=columns
    ):
        broken = [it for it in cells if it.str.contains("\r", literal=True).any()]
        yield cells.with_columns(it.str.replace_all(r"\r\n?", "\n") for it in broken)


def _irregular(
    rows: Iterator[tuple[int, list[str]]], layout: _Layout, path: Path, limits: Limits
) -> Iterator[pl.DataFrame]:
    """A short row is filled up. A long one may only have trailing separators."""
    width = len(layout.header.cells)
    schema = {ROW: pl.UInt32} | {str(place): pl.String for place in range(width)}
    yield pl.DataFrame(schema=schema)
    while part := list(islice(rows, min(layout.batch_rows, MOST_CELLS // width))):
        limits.check_extent(path, part[-1][0], width)
        for number, row in part:
            if len(row) > width and "".join(row[width:]).strip():
                raise AuditError(
                    _(
                        "{file}, row {row}: there are more cells than column names. Put quotes "
                        "around a cell that holds {separator}.",
                        file=path.name,
                        row=number,
                        separator=repr(layout.separator),
                    )
                )
        padding = [None] * width
        filled = [[number, *(row + padding)[:width]] for number, row in part if any(row)]
        yield pl.DataFrame(filled, schema, orient="row")


def _records(lines: Iterable[str], layout: _Layout, path: Path) -> Iterator[tuple[int, list[str]]]:
    """The rows after the header, each with its number. No stray quote may merge two of them."""
    csv.field_size_limit(BATCH_BYTES)
    number, is_unescaped = layout.header.index + 1, False
    held: list[str] = []  # the lines of the row that is being read

    def reader(lines: Iterable[str], *, strict: bool) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=strict)

    def holding(line: str) -> str:
        held.append(line)
        return line

    while True:
        try:
            for row in reader(map(holding, lines), strict=True):
                held.clear()
                yield (number := number + 1), row
            return
        except csv.Error:
            if not is_unescaped and any('\\"' in line for line in held):
                lines, is_unescaped = map(_unescaped, chain(held.copy(), lines)), True
            elif len(held) == 1 and held[0].count('"') % 2 == 0:  # as in: "Pay" button is dead
                yield (number := number + 1), next(reader(held, strict=False))
            else:
                raise AuditError(
                    _(
                        "{file}, row {row}: a cell has an unclosed quote. Remove it, or save the "
                        "file again.",
                        file=path.name,
                        row=number + 1,
                    )
                ) from None
            held.clear()


def _unescaped(line: str) -> str:
    """Spark and MySQL put a backslash before a quote, where others double it."""
    return re.sub(r'\\(["\\])', lambda found: found[1].replace('"', '""'), line)
