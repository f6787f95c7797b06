"""Files as a source. Typed Parquet is queried in place; the rest is read and typed first."""

import glob
from pathlib import Path

import polars as pl
from sqlglot import exp

from triage_audit.config import Config
from triage_audit.errors import SourceError
from triage_audit.files.headers import ROW
from triage_audit.files.numbers import numbers
from triage_audit.files.patterns import matching
from triage_audit.files.tables import as_text, by_name, column, read_table
from triage_audit.files.times import instants
from triage_audit.warehouse.duck import STAGED
from triage_audit.warehouse.relation import Relation
from triage_audit.weeks import Period


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def _parquet_relation(paths: list[Path]) -> Relation:
    names = ", ".join(exp.Literal.string(glob.escape(str(path))).sql("duckdb") for path in paths)
    return Relation(f"read_parquet([{names}], union_by_name = true)")


def open_files(
    url: str, folder: Path, config: Config, window: Period
) -> tuple[Relation, pl.DataFrame | None]:
    """The relation, and the rows to stage for it unless DuckDB reads the files itself."""
    paths = matching(url, folder)
    if all(is_parquet(path) and _is_typed(path, config) for path in paths):
        return _parquet_relation(paths), None
    time = by_name(config.source.columns.time)
    frames, undated = [], 0
    for path in paths:
        rows = _typed(path, config)
        undated += rows[config.source.columns.time].null_count()
        frames.append(rows.filter(time.is_between(window.start, window.end, closed="left")))
    return Relation(STAGED, undated), pl.concat(frames)


def _is_typed(path: Path, config: Config) -> bool:
    try:
        schema = pl.scan_parquet(path, glob=False).collect_schema()
    except pl.exceptions.PolarsError:
        raise SourceError(f"{path.name} is not a whole Parquet file.") from None
    columns = config.source.columns
    kinds = {name: schema[column(schema.names(), name, path.name)] for name in columns.names}
    score = columns.score or columns.confidence
    return kinds[columns.time].is_temporal() and (not score or kinds[score].is_numeric())


def _typed(path: Path, config: Config) -> pl.DataFrame:
    source, columns = config.source, config.source.columns
    table = read_table(path, columns.names)
    actual = {name: column(table.columns, name, path.name) for name in columns.names}
    cells = {name: as_text(table, found) for name, found in actual.items()}
    if score := columns.score or columns.confidence:
        cells[score] = numbers(table, actual[score])
    times = instants(table, actual[columns.time], config.source_zone, source.date_order)
    rows = table.select(ROW, **cells).with_columns(times.alias(columns.time))
    if times.null_count() > max(2, config.quality.max_bad_share * rows.height):
        raise SourceError(
            f"{path.name}: {times.null_count():,} of {rows.height:,} rows have no readable time "
            f"in {columns.time!r}, the first in row {rows.filter(times.is_null())[ROW][0]}."
        )
    if _are_rounded(rows[columns.id]):
        raise SourceError(
            f"{path.name}: a spreadsheet has rounded the long ids in {columns.id!r}, so different "
            "inquiries would look the same. Export again with that column as text."
        )
    return rows.drop(ROW)


def _are_rounded(ids: pl.Series) -> bool:
    """A spreadsheet keeps 15 digits of a number, and writes the rest as zeros or an exponent."""
    if ids.str.contains(r"^\d([.,]\d+)?E\+\d+$|^\d\.\d+e\+?\d+$").any():
        return True
    longest = ids.filter(ids.str.contains(r"^\d{18,}$"))
    if len(longest) > 2 and longest.str.ends_with("000").all():
        return True
    # One or two final zeros can be a system's own habit, unless they make ids equal.
    long = ids.filter(ids.str.contains(r"^[1-9]\d{15,}$"))
    is_merged = len(long) > 2 and long.n_unique() < 0.9 * len(long)
    return is_merged and long.str.contains(r"^\d{15}0+$").all()
