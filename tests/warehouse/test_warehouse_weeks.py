"""Every engine puts a row in the same week."""

from datetime import UTC, datetime

import polars as pl
import pytest

from support.sources import WEEK, given, ids, pull, warehouse


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("first", "last", "start", "end"),
    [
        ("2024-W09", "2024-W11", "2024-03-04 05:00", "2024-03-11 04:00"),
        ("2024-W43", "2024-W45", "2024-10-28 04:00", "2024-11-04 05:00"),
    ],
    ids=["167 hours", "169 hours"],
)
def test_a_week_follows_the_clocks_across_daylight_saving(load, first, last, start, end):
    tick = pl.duration(microseconds=pl.Series([1, 0, 1, 0]))
    rows = given(
        ("before", f"{start}Z"), ("first", f"{start}Z"), ("last", f"{end}Z"), ("after", f"{end}Z")
    ).with_columns(pl.col("created_at") - tick)
    _, pulled = pull(load(rows), first, last, timezone="America/New_York")
    assert list(ids(pulled).values()) == [["before"], ["first", "last"], ["after"]]
    assert sorted(pl.concat(pulled.values())["created_at"]) == list(rows["created_at"])


def test_week_53_spans_the_new_year(load):
    rows = given(
        ("a", "2020-12-27 14:59:59Z"),
        ("b", "2020-12-27 15:00Z"),
        ("c", "2021-01-03 14:59:59Z"),
        ("d", "2021-01-03 15:00Z"),
    )
    _, pulled = pull(load(rows), "2020-W52", "2021-W01", timezone="Asia/Seoul")
    assert ids(pulled) == {"2020-W52": ["a"], "2020-W53": ["b", "c"], "2021-W01": ["d"]}


def test_times_without_a_zone_are_on_the_audits_clocks(load):
    rows = given(
        ("before", "2024-03-03 23:59:59"),
        ("first", "2024-03-04 00:00"),
        ("skipped hour", "2024-03-10 02:30"),
        ("last", "2024-03-10 23:59:59"),
        ("after", "2024-03-11 00:00"),
    )
    _, pulled = pull(load(rows), "2024-W10", timezone="America/New_York")
    assert dict(pulled["2024-W10"].select("id", "created_at").rows()) == {
        "first": utc("2024-03-04 05:00"),
        "skipped hour": utc("2024-03-10 07:30"),
        "last": utc("2024-03-11 03:59:59"),
    }


def test_times_without_a_zone_can_be_in_another(load):
    rows = given(
        ("out", "2023-12-31 14:59"), ("in", "2023-12-31 15:00"), ("next", "2024-01-07 15:00")
    )
    _, pulled = pull({**load(rows), "timezone": "UTC"}, timezone="Asia/Seoul")
    assert pulled[WEEK].select("id", "created_at").rows() == [("in", utc("2023-12-31 15:00"))]


def test_a_date_is_a_day_of_the_audits_calendar(load):
    days = {"a": "2023-12-31", "b": "2024-01-01", "c": "2024-01-07", "d": "2024-01-08"}
    rows = given(*days.items()).cast({"created_at": pl.Date})
    _, pulled = pull({**load(rows), "timezone": "UTC"}, timezone="Asia/Seoul")
    assert dict(pulled[WEEK].select("id", "created_at").rows()) == {
        "b": utc("2023-12-31 15:00"),
        "c": utc("2024-01-06 15:00"),
    }


def test_an_empty_week_has_no_counts_and_no_rows(load):
    source = load(given(("a", "2024-01-10 12:00Z")))
    counts, pulled = pull(source)
    assert (counts[WEEK].source_rows, counts[WEEK].inquiries, counts[WEEK].flagged) == (0, 0, 0)
    both = pull(source, WEEK, "2024-W02")[1]
    assert ids(both) == {WEEK: [], "2024-W02": ["a"]}
    assert pulled[WEEK].is_empty()
    assert pulled[WEEK].schema == both["2024-W02"].schema


def test_the_extent_stops_before_the_given_time(load):
    times = ["2024-01-02 01:00", "2024-02-03 02:00", "2024-03-04 03:00"]
    source = warehouse(load(given(*((time, f"{time}Z") for time in times))))
    assert source.extent(utc(times[2])) == (utc(times[0]), utc(times[1]))
    assert source.extent(utc(times[0])) is None
