"""Files as a source. Typed Parquet is queried in place; the rest is read and typed first."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from triage_audit.config import Config
from triage_audit.errors import SourceError
from triage_audit.files.headers import ROW
from triage_audit.files.numbers import numbers
from triage_audit.files.patterns import matching
from triage_audit.files.tables import as_text, by_name, column, read_table
from triage_audit.files.times import instants
from triage_audit.warehouse import duck
from triage_audit.warehouse.duck import Files
from triage_audit.warehouse.engine import to_polars
from triage_audit.warehouse.file_query import files_of, is_parquet, reading
from triage_audit.warehouse.relation import Relation
from triage_audit.weeks import Period

_QUERY = "source.query"


def open_files(url: str, folder: Path, config: Config, window: Period) -> tuple[Relation, Files]:
    """The relation, and the tables that DuckDB needs for it."""
    if query := config.source.query:
        relation, files = Relation.of("duckdb", None, query), files_of(url, query, folder)
        with duck.connect(files=files) as engine:
            head = to_polars(engine.run(f"from {relation.sql} limit 0").read_all())
            if _is_typed(head.schema, _QUERY, config):
                return relation, files
            rows = to_polars(engine.run(f"from {relation.sql}").read_all())
        return _staged([(_QUERY, rows.with_row_index(ROW, 1))], folder, config, window)
    paths = matching(url, folder)
    if all(is_parquet(path) and _is_typed(_schema(path), path.name, config) for path in paths):
        return Relation(reading("read_parquet", paths)), Files({}, folder)
    tables = ((path.name, read_table(path, config.source.columns.names)) for path in paths)
    return _staged(tables, folder, config, window)


def _staged(
    tables: Iterable[tuple[str, pl.DataFrame]], folder: Path, config: Config, window: Period
) -> tuple[Relation, Files]:
    time, frames, undated = config.source.columns.time, [], 0
    for where, table in tables:
        rows = _typed(table, where, config)
        undated += rows[time].null_count()
        frames.append(
            rows.filter(by_name(time).is_between(window.start, window.end, closed="left"))
        )
    return Relation("staged", undated), Files(
        {"staged": pl.concat(frames, how="vertical_relaxed")}, folder
    )


def _schema(path: Path) -> pl.Schema:
    try:
        return pl.scan_parquet(path, glob=False).collect_schema()
    except pl.exceptions.PolarsError:
        raise SourceError(f"{path.name} is not a whole Parquet file.") from None


def _is_typed(schema: pl.Schema, where: str, config: Config) -> bool:
    columns = config.source.columns
    kinds = {name: schema[column(schema.names(), name, where)] for name in columns.names}
    score = columns.score or columns.confidence
    return kinds[columns.time].is_temporal() and (not score or kinds[score].is_numeric())


def _typed(table: pl.DataFrame, where: str, config: Config) -> pl.DataFrame:
    source, columns = config.source, config.source.columns
    actual = {name: column(table.columns, name, where) for name in columns.names}
    cells = {name: as_text(table, found) for name, found in actual.items()}
    if score := columns.score or columns.confidence:
        cells[score] = numbers(table, actual[score])
    if (order := columns.order) and table.select(
        numbers(table, actual[order]).is_nan().any()
    ).item():
        cells[order] = pl.lit(instants(table, actual[order], config.source_zone, source.date_order))
    times = instants(table, actual[columns.time], config.source_zone, source.date_order)
    rows = table.select(ROW, **cells).with_columns(times.alias(columns.time))
    if times.null_count() > max(2, config.quality.max_bad_share * rows.height):
        raise SourceError(
            f"{where}: {times.null_count():,} of {rows.height:,} rows have no readable time "
            f"in {columns.time!r}, the first in row {rows.filter(times.is_null())[ROW][0]}."
        )
    if _are_rounded(rows[columns.id]):
        raise SourceError(
            f"{where}: a spreadsheet has rounded the long ids in {columns.id!r}, so different "
            "inquiries would look the same. Export again with that column as text."
        )
    return rows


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
