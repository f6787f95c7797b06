"""Times from the cells of a table, however they are spelled."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import polars as pl

from triage_audit.errors import AuditError
from triage_audit.files.headers import ROW
from triage_audit.files.tables import as_text

_INSTANT = pl.Datetime("us", "UTC")
_SHORT_DATE = (
    r"^(?<before>\p{L}+\.?,? |\d\d?:[\d:]+ ?(?i:[ap]m)?,? )?"  # a weekday or the clock
    r"(?<date>(?<a>\d\d?)[./-] ?(?<b>\d\d?)[./-] ?(?<c>\d{4}|\d\d?))\b\.?"
)
_ISO_ORDER = {"day-first": "$c-$b-$a", "month-first": "$c-$a-$b", "year-first": "$a-$b-$c"}
_CLOCK = r"(?<hour>\d):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:\.\d+)?))?"
# Hours from UTC. CST and IST mean several zones, so they are read only in an audit that is in one.
_ZONES = {"KST": 9, "JST": 9, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "CDT": -5}
_ZONES |= {"MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_RESPELLINGS = {
    r"^(\d\d)\s*년": "20${1}년",
    r"^(\d{4})\s*[년.]\s*(\d{1,2})\s*[월.]\s*(\d{1,2})\s*[일.]?\s*(\(.\)|.요일)?": "$1-$2-$3 ",
    r"(\d+)시\s*(\d+)분\s*(\d+)초": "$1:$2:$3",
    r"(\d+)시\s*(\d+)분": "$1:$2",
    r"오전\s*([\d:]*)": "$1 AM ",
    r"오후\s*([\d:]*)": "$1 PM ",
    r"\b(?:GMT|UTC)([+-][\d:]+)( \(.*\))?": "$1",  # dateutil would turn its sign
}


DateOrder = str | Callable[[], str | None] | None
"""Given, or found out if it is needed. Without one, the cells at hand must show it."""


def instants(frame: pl.DataFrame, name: str, zone: ZoneInfo, date_order: DateOrder) -> pl.Series:
    """A column as UTC instants, null where unreadable. A time without a zone is in `zone`."""
    if frame.schema[name].is_temporal():
        times = frame[name]
        if getattr(times.dtype, "time_zone", None):
            return times.cast(_INSTANT)
        return pl.select(_localise(pl.lit(times), zone)).to_series()
    left = _year_first(_cells(frame, name), name, date_order)["cell"]
    found = pl.Series("instant", [None], _INSTANT).new_from_index(0, len(left))
    for reading in _readings(zone):  # most columns need only the first that fits
        found = found.fill_null(left.to_frame().select(reading).to_series())
        left = left.set(found.is_not_null(), None)
        if not left.count():
            return found
    return found.fill_null(_spelled_out(left, zone))


def _readings(zone: ZoneInfo) -> Iterator[pl.Expr]:
    """ISO 8601 with and without a zone, Excel's serial numbers, and Unix time in four units."""
    cell = pl.col("cell")
    iso = cell.str.replace(" ", "T", literal=True)
    yield iso.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", strict=False)
    iso = iso.str.replace(r"^(\d{4})[./](\d\d?)[./](\d\d?)", "$1-$2-$3")
    for clock in ("T%H:%M:%S%.f", "T%H:%M", ""):
        yield _localise(iso.str.to_datetime(f"%Y-%m-%d{clock}", strict=False), zone)
    number = cell.cast(pl.Float64, strict=False)
    serial = pl.datetime(1899, 12, 30) + pl.duration(seconds=(number * 86400).round())
    yield pl.when(number.is_between(2e4, 8e4)).then(_localise(serial, zone))
    for per_second in (1, 1e3, 1e6, 1e9):
        micros = (number * (1e6 / per_second)).cast(pl.Int64, strict=False)
        yield pl.when((number / per_second).is_between(5e8, 5e9)).then(micros).cast(_INSTANT)


def order_in(batches: Iterable[pl.DataFrame], name: str) -> str | None:
    """The order of day, month and year that a whole column shows."""
    parts = (_short_dates(_cells(it, name)).select("a", "b", "c").unique() for it in batches)
    return _order(pl.concat(parts))


def _cells(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    cells = frame.select(ROW, cell=as_text(frame, name))
    is_ascii = cells["cell"].str.len_bytes().equals(cells["cell"].str.len_chars())
    return cells if is_ascii else cells.with_columns(pl.col("cell").str.normalize("NFKC"))


def _short_dates(cells: pl.DataFrame) -> pl.DataFrame:
    parts = pl.col("cell").str.extract_groups(_SHORT_DATE).struct.unnest()
    return cells.filter(~pl.col("cell").str.contains(r"^\d{4}")).select(ROW, parts).drop_nulls("a")


def _spelled_out(texts: pl.Series, zone: ZoneInfo) -> pl.Series:
    """dateutil is slow, so it reads each hour once, and the minutes are added afterwards."""
    for pattern, replacement in _RESPELLINGS.items():
        texts = texts.str.replace(pattern, replacement)
    clock = texts.str.extract_groups(_CLOCK).struct.unnest().cast(pl.Float64).fill_null(0)
    past = ((clock["minute"] * 60 + clock["second"]) * 1e6).round().cast(pl.Duration("us"))
    hours = texts.str.replace(_CLOCK, "$hour:00")
    distinct = hours.drop_nulls().unique()
    parsed = pl.Series([_parse(text, zone) for text in distinct], dtype=_INSTANT)
    return hours.replace_strict(distinct, parsed, default=None, return_dtype=_INSTANT) + past


def _localise(clock: pl.Expr, zone: ZoneInfo) -> pl.Expr:
    """A clock time that a daylight-saving change skips is read as the hour after it."""
    readings = [
        (clock.cast(pl.Datetime("us")) + pl.duration(hours=hours)).dt.replace_time_zone(
            zone.key, ambiguous="earliest", non_existent="null"
        )
        for hours in (0, 1)
    ]
    return pl.coalesce(readings).dt.convert_time_zone("UTC")


def _year_first(cells: pl.DataFrame, name: str, date_order: DateOrder) -> pl.DataFrame:
    """Rewrite 31/01/2024 and 24.01.31 as 2024-01-31."""
    cell, parts = pl.col("cell"), _short_dates(cells)
    if parts.is_empty():
        return cells
    order = date_order() if callable(date_order) else date_order or _order(parts)
    if order is None or (order == "year-first" and (parts["c"].str.len_chars() > 2).any()):
        raise AuditError(
            f"Column {name!r}, row {parts[ROW][0]}: {parts['date'][0]!r} could be read in more "
            'than one order. Set source.date_order to "day-first", "month-first" or "year-first".'
        )
    rewritten = cell.str.replace(_SHORT_DATE, f"{_ISO_ORDER[order]} $before")
    return cells.with_columns(
        rewritten.str.replace(r"^(\d\d-\d\d?-\d\d?) ", "20$1 ")
        .str.replace_all(" +", " ")
        .str.strip_chars_end()
    )


def _order(parts: pl.DataFrame) -> str | None:
    """The order of a/b/c, if the column shows it."""
    a, b, c = parts.select("a", "b", "c").cast(pl.Int32)
    if (a > 12).all() and (b <= 12).all() and c.is_between(1, 31).all():
        # Either end could be the year, which is the one that changes less.
        if a.n_unique() == c.n_unique():
            return "day-first" if (a == c).all() else None
        return "year-first" if a.n_unique() < c.n_unique() else "day-first"
    if (a == b).all():
        return "day-first"
    day_first, month_first = (a > 12).any(), (b > 12).any()
    return None if day_first == month_first else "day-first" if day_first else "month-first"


def _parse(text: str, zone: ZoneInfo) -> datetime | None:
    from dateutil import parser

    if len(text) > 60:
        return None
    is_year_first = re.search(r"\d{4}([-./]\d\d?){2}|^\d{8}|^\d{4} ", text)
    seasons = [datetime(2024, month, 1, tzinfo=zone) for month in (1, 7)]
    offsets = {name: 3600 * hours for name, hours in _ZONES.items()}
    offsets |= {
        str(it.tzname()): int((it.utcoffset() or timedelta()).total_seconds()) for it in seasons
    }
    read = partial(parser.parse, text, tzinfos=offsets)
    with warnings.catch_warnings(action="error"):  # an unknown zone name only warns
        try:
            # Two readings expose a date that lacks a part, as "March", or an order, as "1 2 2024".
            one = read(default=datetime(2001, 1, 1, tzinfo=zone))
            other = read(default=datetime(2003, 3, 3, tzinfo=zone), dayfirst=not is_year_first)
        except ValueError, OverflowError, parser.UnknownTimezoneWarning:
            return None
    return one.astimezone(UTC) if one == other else None
