"""Numbers and times from the cells of a table, however they are spelled."""

import warnings
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import polars as pl

from triage_audit.errors import AuditError
from triage_audit.files.tables import ROW, as_text, by_name

_INSTANT = pl.Datetime("us", "UTC")
_YEAR_LAST = r"^(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d{2})\b"
_KOREAN = {
    r"^(\d{4})\s*[년.]\s*(\d{1,2})\s*[월.]\s*(\d{1,2})\s*[일.]?\s*(\(.\)|.요일)?": "$1-$2-$3 ",
    r"(\d+)시\s*(\d+)분\s*(\d+)초": "$1:$2:$3",
    r"(\d+)시\s*(\d+)분": "$1:$2",
    r"오전\s*([\d:]+)": "$1 AM",
    r"오후\s*([\d:]+)": "$1 PM",
    r"\bKST\b": "+09:00",
    r"\b(GMT|UTC)([+-])": "$2",
}


def numbers(frame: pl.DataFrame, name: str) -> pl.Expr:
    """A column as floats: null where blank, NaN where it is no number.

    Takes 0,83, 83% and 1,234.5. A lone 1,234 is a number only if other cells show what a comma is.
    """
    if frame.schema[name].is_numeric():
        return by_name(name).cast(pl.Float64).fill_nan(None)
    text = as_text(frame, name).str.normalize("NFKC").str.replace("−", "-", literal=True)
    digits = text.str.replace_all(r"[ %']", "")
    is_decimal = digits.str.contains(r",(\d{1,2}|\d{4,})$|^-?0,|\.\d{3},").any()
    is_grouping = ~is_decimal & digits.str.contains(r"\.|,\d{3},").any()
    grouped = r"^-?[1-9]\d{{0,2}}({0}\d{{3}})+({1}\d+)?$"
    bare = (
        pl.when(is_decimal & digits.str.contains(grouped.format(r"\.", ",")))
        .then(digits.str.replace_all(".", "", literal=True).str.replace(",", "."))
        .when(is_grouping & digits.str.contains(grouped.format(",", r"\.")))
        .then(digits.str.replace_all(",", ""))
        .when(is_decimal)
        .then(digits.str.replace(",", "."))
        .otherwise(digits)
    )
    number = bare.cast(pl.Float64, strict=False) / pl.when(text.str.ends_with("%")).then(
        100
    ).otherwise(1)
    is_blank = text.str.to_lowercase().is_in(["na", "n/a", "nan", "null", "none", "-"])
    return pl.when(~is_blank).then(number.fill_null(float("nan")))


def instants(frame: pl.DataFrame, name: str, zone: ZoneInfo, date_order: str | None) -> pl.Series:
    """A column as UTC instants, null where unreadable. A time without a zone is in `zone`."""
    if frame.schema[name].is_temporal():
        times = frame[name]
        if getattr(times.dtype, "time_zone", None):
            return times.cast(_INSTANT)
        return pl.select(_localise(pl.lit(times), zone)).to_series()
    cell = pl.col("cell")
    cells = frame.select(ROW, cell=as_text(frame, name).str.normalize("NFKC"))
    cells = _year_first(cells, name, date_order)
    iso = cell.str.replace(r"^(\d{4})[./](\d\d?)[./](\d\d?)", "$1-$2-$3").str.replace(" ", "T")
    number = cell.cast(pl.Float64, strict=False)
    serial = pl.datetime(1899, 12, 30) + pl.duration(seconds=(number * 86400).round())
    known = cells.select(
        "cell",
        instant=pl.coalesce(
            iso.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_unit="us", strict=False),
            *(
                _localise(iso.str.to_datetime(f"%Y-%m-%d{clock}", strict=False), zone)
                for clock in ("T%H:%M:%S%.f", "T%H:%M", "")
            ),
            pl.when(number.is_between(2e4, 8e4)).then(_localise(serial, zone)),
            *(
                pl.when((number / per_second).is_between(5e8, 5e9))
                .then((number * (1e6 / per_second)).cast(pl.Int64, strict=False))
                .cast(_INSTANT)
                for per_second in (1, 1e3, 1e6, 1e9)
            ),
        ),
    )
    rest = known.filter(pl.col("instant").is_null())["cell"].drop_nulls().unique()
    spelled = rest
    for pattern, replacement in _KOREAN.items():
        spelled = spelled.str.replace(pattern, replacement)
    parsed = pl.Series([_parse(text, zone) for text in spelled], dtype=_INSTANT)
    others = cell.replace_strict(rest, parsed, default=None, return_dtype=_INSTANT)
    return known.select(pl.coalesce("instant", others)).to_series()


def _localise(clock: pl.Expr, zone: ZoneInfo) -> pl.Expr:
    """A clock time that a daylight-saving change skips is read as the hour after it."""
    readings = [
        (clock.cast(pl.Datetime("us")) + pl.duration(hours=hours)).dt.replace_time_zone(
            zone.key, ambiguous="earliest", non_existent="null"
        )
        for hours in (0, 1)
    ]
    return pl.coalesce(readings).dt.convert_time_zone("UTC")


def _year_first(cells: pl.DataFrame, name: str, date_order: str | None) -> pl.DataFrame:
    """Rewrite 31/01/2024 as 2024-01-31, once the column shows which number is the day."""
    cell = pl.col("cell")
    first, second = (cell.str.extract(_YEAR_LAST, group).cast(pl.Int32) for group in (1, 2))
    dated = cells.filter(first != second)
    if date_order is None and dated.height:
        day_first, month_first = dated.select(a=(first > 12).any(), b=(second > 12).any()).row(0)
        if day_first == month_first:
            raise AuditError(
                f"Column {name!r}, row {dated[ROW][0]}: {dated['cell'][0][:10]!r} could be "
                'day/month or month/day. Set source.date_order to "day-first" or "month-first".'
            )
        date_order = "day-first" if day_first else "month-first"
    rewritten = cell.str.replace(
        _YEAR_LAST, "$3-$2-$1" if date_order == "day-first" else "$3-$1-$2"
    )
    return cells.with_columns(rewritten.str.replace(r"^(\d\d-\d\d?-\d\d?)\b", "20$1"))


def _parse(text: str, zone: ZoneInfo) -> datetime | None:
    from dateutil import parser

    if len(text) > 60:
        return None
    with warnings.catch_warnings(action="error"):  # an unknown zone name only warns
        try:
            # Two defaults expose a cell that lacks part of its date, such as "March".
            one, other = (
                parser.parse(text, default=datetime(2000 + part, part, part, tzinfo=zone))
                for part in (1, 3)
            )
        except (ValueError, OverflowError, parser.UnknownTimezoneWarning):
            return None
    return one.astimezone(UTC) if one == other else None
