"""CSV, XLSX and JSON as a frame of text cells, wherever in the file the table starts."""

import csv
import io
import json
import math
import re
import zipfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from triage_audit.errors import AuditError
from triage_audit.files.text import check_size
from triage_audit.names import column_key

ROW = "#row"
"""The column that holds each row's number, as a spreadsheet shows it."""
MAX_BYTES = 2**30

_MOST_CELLS = 30_000_000
_HEADER_WITHIN = 50
_SPARE_COLUMNS = 3  # empty ones are trailing separators; a filled one is an unquoted separator
_SEPARATORS = ",;\t|"
Rows = Sequence[Sequence[str | None]]


def read_json(path: Path, text: str) -> pl.DataFrame:
    """One record a line, or one array of them. Numbers stay as they are written."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
    is_array, records = text.lstrip().startswith("["), []
    for number, line in enumerate([text] if is_array else text.split("\n"), 1):
        try:
            found = decoder.decode(line) if line.strip() else {}
            for record in found if is_array else [found]:
                records.append({key: _json_cell(value) for key, value in record.items()})
        except (ValueError, AttributeError) as error:
            number += getattr(error, "lineno", 1) - 1
            raise AuditError(f"{path.name}, line {number}: this is not a JSON record.") from None
    names = dict.fromkeys((key for record in records for key in record), pl.String)
    return pl.DataFrame(records if names else None, names).with_row_index(ROW, 1)


def _json_cell(value: object) -> str | None:
    return (
        value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    )


def read_csv(path: Path, text: str, expected: Sequence[str]) -> pl.DataFrame:
    start = text[:100_000]
    choices = []
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(start), delimiter=separator, skipinitialspace=True)
        rows, lines = [], [0]
        for row in islice(reader, _HEADER_WITHIN):
            rows.append(row)
            lines.append(reader.line_num)
        fit, index = _find_header(rows, expected)
        choices.append((fit, separator, index, rows, lines))
    _, separator, index, rows, lines = max(choices, key=lambda choice: choice[0])
    if not any(map(any, rows)):
        return pl.DataFrame({ROW: []})
    header = [*rows[index], *[""] * _SPARE_COLUMNS]
    if f'{separator} "' in start:
        text = _without_padding(text, separator)
    cells = pl.read_csv(
        text.encode(),
        separator=separator,
        has_header=False,
        skip_lines=lines[index + 1],
        schema={str(place): pl.String for place in range(len(header))},
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
    ).with_row_index(ROW, index + 2)
    used = [name for name in cells.columns[-_SPARE_COLUMNS:] if cells[name].count()]
    overflow = cells.filter(
        pl.any_horizontal(False, *(pl.col(it).str.strip_chars() != "" for it in used))
    )
    if overflow.height:
        raise AuditError(
            f"{path.name}, row {overflow[ROW][0]}: there are more cells than column names. "
            f"Put quotes around a cell that holds {separator!r}."
        )
    return _named(path, cells, header)


def _without_padding(text: str, separator: str) -> str:
    """Rewrite `a, "b"` as `a,"b"`, which is the only form that polars reads as quoted."""
    rewritten = io.StringIO()
    csv.field_size_limit(MAX_BYTES)
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    csv.writer(rewritten, delimiter=separator, lineterminator="\n").writerows(rows)
    return rewritten.getvalue()


def read_workbook(path: Path, expected: Sequence[str], limit: int) -> pl.DataFrame:
    import fastexcel

    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()), limit)
        _check_extent(path, archive)
    try:
        book = fastexcel.read_excel(path)
        sheets = [
            pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))
            for name in book.sheet_names
        ]
    except fastexcel.FastExcelError:
        raise zipfile.BadZipFile from None
    headers = [_find_header(sheet.head(_HEADER_WITHIN).rows(), expected) for sheet in sheets]
    best = max(range(len(sheets)), key=lambda number: headers[number][0])
    sheet, (fit, index) = sheets[best], headers[best]
    if sheet.is_empty():
        return pl.DataFrame({ROW: []})
    twins = [
        name
        for name, other, (_, at) in zip(book.sheet_names, sheets, headers, strict=True)
        if other.height > at + 1 and other.row(at) == sheet.row(index)
    ]
    if fit[0] and len(twins) > 1:
        raise AuditError(
            f"{path.name} has the same columns on the sheets {', '.join(twins)}. "
            "Put the rows on one sheet, or save each sheet as a file."
        )
    return _named(path, sheet.with_row_index(ROW, 1).slice(index + 1), sheet.row(index))


def _check_extent(path: Path, archive: zipfile.ZipFile) -> None:
    """One stray cell in a far corner would be read as billions of empty ones."""
    from xlsxwriter.utility import xl_cell_to_rowcol

    for name in archive.namelist():
        with archive.open(name) as member:
            extent = re.search(rb'<dimension ref="\w+:([A-Z]+\d+)"', member.read(4096))
        if extent and math.prod(xl_cell_to_rowcol(extent[1].decode())) > _MOST_CELLS:
            raise AuditError(
                f"{path.name} has a sheet that reaches {extent[1].decode()}; the limit is "
                f"{_MOST_CELLS:,} cells. Delete the rows and columns beyond the table."
            )


def _find_header(rows: Rows, expected: Sequence[str]) -> tuple[tuple[int, int], int]:
    """The first row with the most expected names, then the most cells; and how well it fits."""
    wanted = {column_key(name) for name in expected}
    filled = [[cell for cell in row if cell and cell.strip()] for row in rows]
    widths = sorted(len(cells) for cells in filled if cells)
    usual = widths[len(widths) // 2] if widths else 0
    fits = [
        (len(wanted & {column_key(cell) for cell in cells}), min(len(cells), usual))
        for cells in filled
    ]
    best = max(fits, default=(0, 0))
    return best, fits.index(best) if fits else 0


def _named(path: Path, cells: pl.DataFrame, header: Sequence[str | None]) -> pl.DataFrame:
    names = {
        place: name.strip()
        for place, name in zip(cells.columns[1:], header, strict=True)
        if name and name.strip()
    }
    titles = list(names.values())
    if repeated := [title for title in titles if titles.count(title) > 1]:
        raise AuditError(f"{path.name} has two columns named {repeated[0][:30]!r}. Rename one.")
    return cells.select(ROW, *names).rename(names)
