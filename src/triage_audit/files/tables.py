"""The one reader of CSV, XLSX, JSON Lines and Parquet files."""

import csv
import io
import json
import zipfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from triage_audit.errors import AuditError, suggest
from triage_audit.files.text import check_size, read_text
from triage_audit.names import column_key, find_column

ROW = "#row"
"""The column that holds each row's number, as a spreadsheet shows it."""
MAX_BYTES = 2**30

_HEADER_WITHIN = 50
_SPARE_COLUMNS = 3  # empty ones are trailing separators; a filled one is an unquoted separator
_PADDING = " \t\r\n\0\u00a0\u200b\u3000\ufeff"
_SEPARATORS = ",;\t|"
Rows = Sequence[Sequence[str | None]]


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
                frame = _read_workbook(path, expected, limit)
            case ".jsonl" | ".ndjson" | ".json":
                frame = _read_json(path, read_text(path, limit=limit))
            case _:
                frame = _read_csv(path, read_text(path, limit=limit), expected)
    except (pl.exceptions.PolarsError, zipfile.BadZipFile, csv.Error):
        raise AuditError(
            f"{path.name} cannot be read as {path.suffix or 'CSV'}: it is damaged, protected by "
            "a password, or has an unclosed quote or bracket. Save it again."
        ) from None
    if frame.width == 1:
        raise AuditError(f"{path.name} is empty.")
    cells = [as_text(frame, name).is_not_null() for name in frame.columns if name != ROW]
    return frame.filter(pl.any_horizontal(cells))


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


def _read_json(path: Path, text: str) -> pl.DataFrame:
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


def _read_csv(path: Path, text: str, expected: Sequence[str]) -> pl.DataFrame:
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
    spare = [as_text(cells, name).is_not_null() for name in cells.columns[-_SPARE_COLUMNS:]]
    overflow = cells.filter(pl.any_horizontal(spare))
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


def _read_workbook(path: Path, expected: Sequence[str], limit: int) -> pl.DataFrame:
    import fastexcel

    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()), limit)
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
