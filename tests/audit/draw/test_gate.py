from datetime import UTC, datetime

import polars as pl
import pytest

from support.desk import made_up

pytestmark = pytest.mark.slow

THURSDAY_NOON = datetime(2024, 1, 4, 12, tzinfo=UTC)
BAD = {"id": None, "verdict": "spam", "score": 7.0, "text": ""}


def spoil(rows, column, every):
    spoilt = pl.when(pl.int_range(pl.len()) % every == 0).then(pl.lit(BAD[column]))
    return rows.with_columns(spoilt.otherwise(column).alias(column))


def renamed(rows, since=datetime(2024, 1, 1, tzinfo=UTC)):
    is_renamed = (pl.col("verdict") == "urgent") & (pl.col("created_at") >= since)
    return rows.with_columns(verdict=pl.when(is_renamed).then(pl.lit("high")).otherwise("verdict"))


def test_a_few_bad_rows_are_counted_and_reported(desk):
    rows = pl.concat([made_up(), made_up().tail(2)])
    for column, every in zip(BAD, (149, 97, 89, 83), strict=True):
        rows = spoil(rows, column, every)
    said = desk.stock(rows).draw("2024-W01")
    for words in (
        "repeat an id, counted once: 1",
        "without an id, left out: 3",
        "as not flagged: 3",
        "ignored: 4",
        "without text: 4",
    ):
        assert words in said
    assert len(desk.json("report")["weeks"][0]["blemishes"]) == 5


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda rows: rows.clear(), "no inquiries"),
        (lambda rows: spoil(rows, "id", 4), "75 of 300 rows have no id"),
        (lambda rows: spoil(rows, "verdict", 4), "not a class ('spam'"),
        (lambda rows: spoil(rows, "score", 4), "outside source.score_range"),
        (lambda rows: spoil(rows, "text", 4), "have no text"),
        (lambda rows: rows.with_columns(verdict=pl.lit(None, pl.String)), "have no verdict"),
        (lambda rows: renamed(rows), "not a class ('high'"),
        (lambda rows: renamed(rows, datetime(2024, 1, 5, 12, tzinfo=UTC)), "not a class ('high'"),
        (lambda rows: rows.filter(pl.col("created_at") < THURSDAY_NOON), "only partly loaded"),
    ],
)
def test_many_stop_the_week_until_a_rerun_passes(desk, slack, damage, cause):
    desk.stock(damage(made_up()))
    for _ in range(2):
        assert cause in desk.draw("2024-W01")
    [alert] = slack.messages
    assert cause in alert
    assert "not a drift alarm" in alert
    [week] = desk.json("report")["weeks"]
    assert (week["state"], week["sampled"], week["alarm"]) == ("broken", 0, False)
    assert "50 to review" in desk.stock(made_up()).draw("2024-W01")


def test_accepting_a_broken_week_is_on_record(desk):
    desk.stock(spoil(made_up(), "score", 4)).draw("2024-W01", accept=True)
    [week] = desk.json("report")["weeks"]
    assert (week["sampled"], week["accepted"], len(week["problems"])) == (50, True, 1)


def test_office_hours_are_not_an_early_stop(desk):
    time = pl.col("created_at").dt
    desk.stock(made_up(3, 1000).filter(time.weekday() <= 5, time.hour().is_between(9, 17)))
    assert desk.backfill("2024-W01", "2024-W03").snapshot.items.height == 150


@pytest.mark.usefixtures("prefect")
def test_a_missing_day_is_an_early_stop_where_weekends_are_busy(desk):
    desk.stock(made_up(3, 1000).filter(pl.col("created_at") < datetime(2024, 1, 21, tzinfo=UTC)))
    assert desk.refusal("backfill", "2024-W01", "2024-W03") == "1 week failed: 2024-W03."


def test_text_mapped_as_the_verdict_stays_out_of_messages(desk, slack):
    desk.stock(made_up().with_columns(verdict=pl.col("text").str.tail(25)))
    said = desk.draw("2024-W01") + "".join(slack.messages)
    assert "not a class" in said
    assert "(ref" not in said


def test_flagging_nothing_alerts_at_once_without_setting_the_alarm(desk, slack):
    is_late = pl.col("created_at").dt.week() == 2
    desk.stock(
        made_up(2).with_columns(
            verdict=pl.when(is_late).then(pl.lit("normal")).otherwise("verdict")
        )
    )
    desk.draw("2024-W01")
    desk.draw("2024-W02")
    assert len(slack.saying("The AI flagged nothing in 2024-W02")) == 1
    week = desk.json("report")["weeks"][1]
    assert (week["sampled"], week["alarm"]) == (50, False)


def test_a_backfills_summary_names_the_weeks_with_nothing_flagged(desk, slack):
    desk.stock(made_up(2, 500).with_columns(verdict=pl.lit("normal"))).backfill(
        "2024-W01", "2024-W02"
    )
    [summary] = slack.messages
    assert "The AI flagged nothing in 2024-W01, 2024-W02." in summary


def test_low_volume_is_only_a_hint(desk, slack):
    rows = made_up(7, 1000)
    desk.stock(
        rows.filter((pl.col("created_at").dt.week() < 7) | (pl.int_range(pl.len()) % 4 == 0))
    )
    desk.backfill("2024-W01", "2024-W06")
    desk.draw("2024-W07")
    [hint] = slack.saying("A hint, not an alarm")
    assert "2024-W07 had 250 inquiries, where about 1,000 is usual" in hint
    assert desk.json("report")["weeks"][-1]["sampled"] == 50
