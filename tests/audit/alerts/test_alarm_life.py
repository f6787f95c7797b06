import polars as pl
import pytest

from support.desk import made_up

pytestmark = pytest.mark.slow


def states(desk):
    return [week["state"] for week in desk.json("report")["weeks"]]


def test_learning_then_steady_then_one_alert_for_the_drift(history, slack):
    found = states(history)
    raised = found.index("alarmed")
    assert 14 <= raised <= 19
    assert found[:14] == ["learning"] * 12 + ["steady"] * 2
    assert found[raised:] == ["alarmed"] * (22 - raised)
    for _ in range(2):
        history.collect()
    [alert] = slack.saying("Recall alarm")
    assert all(
        words in alert for words in ("Before (2024-W01 to 2024-W12)", "Now (", "a week are missed")
    )
    assert history.json("status")["alarm"]["began"] in ("2024-W14", "2024-W15", "2024-W16")


def test_the_baseline_holds_the_truth(history):
    urgent = history.rows.filter(pl.col("created_at").dt.week() <= 12, truth="urgent")
    recall = history.json("report", "--to", "2024-W12")["pooled"]["recall"]
    assert recall["low"] < (urgent["verdict"] == "urgent").mean() < recall["high"]


def test_an_open_week_carries_the_alarm_and_the_weekly_message_has_the_digest(history, slack):
    history.configure(review={"url": "https://audit.example.com/"}).draw("2024-W23")
    week = history.json("report")["weeks"][-1]
    assert (week["state"], week["alarm"], week["provisional"]) == ("unknown", True, True)
    [digest] = slack.saying("is ready")
    assert all(
        words in digest
        for words in ("The AI catches about", "Still open", "https://audit.example.com/")
    )


def test_recovery_clears_the_alarm(history, slack):
    history.collect()
    history.stock(made_up(14, 1000, first="2024-W23").with_columns(id="later " + pl.col("id")))
    history.backfill("2024-W23", "2024-W36")
    history.label()
    history.collect()
    assert states(history)[-1] == "steady"
    assert len(slack.saying("cleared: recall has recovered")) == 1
    assert "since the alarm cleared" in history("report", "--to", "2024-W31")


def test_an_alarm_that_corrections_erase_is_withdrawn(history, slack):
    history.collect()
    misses = history.snapshot.items.filter("is_miss", pl.col("batch") > "2024-W12")
    history.submit(misses.select(item="token", label=pl.lit("normal")), "lead", "--correct")
    history.collect()
    assert "alarmed" not in states(history)
    assert len(slack.saying("alarm withdrawn")) == 1


def test_accepting_a_new_baseline_leaves_the_past_as_it_was(history, slack):
    history.collect()
    before = states(history)
    history("accept-baseline", "--from", "2024-W15", "--note", "cheaper model")
    history.collect()
    alarm = history.json("status")["alarm"]
    assert (alarm["state"], alarm["weeks_to_learn"]) == ("learning", 4)
    assert states(history) == before
    assert len(slack.saying("the baseline or the floor was changed")) == 1


def test_backfilling_older_weeks_does_not_move_a_standing_baseline(history):
    history.stock(made_up(2, 1000, first="2023-W51")).backfill("2023-W51", "2023-W52")
    history.label()
    assert history.json("status")["alarm"]["baseline_weeks"][0] == "2024-W01"


def test_labelling_the_latest_weeks_first_does_not_pick_the_baseline(desk):
    desk.stock(made_up(14, 60)).backfill("2024-W01", "2024-W14", 10)
    desk.submit(desk.sheet().head(120))
    desk.collect()
    desk.label()
    assert desk.json("status")["alarm"]["baseline_weeks"][0] == "2024-W01"


def test_weeks_without_a_miss_wait_for_those_that_need_a_second_look(desk):
    desk.stock(made_up(8)).configure(review={"second_look": True}).backfill("2024-W01", "2024-W08")
    desk.label()
    assert 0 < desk.snapshot.batches["is_closed"].sum() < 8
    report = desk.json("report")
    assert all(week["provisional"] for week in report["weeks"])
    assert report["headline"]["figures"]["recall"] == report["pooled"]["recall"]
    desk.label()
    assert desk.json("status")["alarm"]["weeks_to_learn"] == 4


def test_a_floor_is_watched_from_the_first_week(desk, slack):
    desk.stock(made_up(6, 1000, drift_after=0)).configure(alerts={"recall_floor": 0.92})
    desk.backfill("2024-W01", "2024-W06")
    desk.label()
    desk.collect()
    assert "alarmed" in states(desk)[:5]
    assert len(slack.saying("your floor of 92 in 100")) == 1


def test_a_new_floor_does_not_rewrite_the_past(history):
    before = states(history)
    history.configure(alerts={"recall_floor": 0.999}).collect()
    weeks = history.json("report")["weeks"]
    assert [week["state"] for week in weeks] == before
    assert [week["floor"] for week in weeks] == [None] * 21 + [0.999]


def test_a_batch_gets_one_reminder_closes_at_its_deadline_and_takes_late_labels(
    desk, slack, days_pass
):
    desk.stock(made_up()).draw("2024-W01")
    sheet = desk.sheet()
    desk.submit(sheet.head(45))
    for days, reminders in ((4, 0), (1.5, 1), (1, 1)):
        days_pass(days)
        desk.collect()
        assert len(slack.saying("Still to do: first: 5")) == reminders
    assert desk.json("status")["alarm"]["weeks_to_learn"] == 12
    days_pass(1)
    assert desk.json("status")["alarm"]["weeks_to_learn"] == 11
    desk.submit(sheet)
    assert desk.json("report")["weeks"][0]["labelled"] == 50


def test_two_unlabelled_weeks_mean_recall_is_not_watched(desk, slack, days_pass):
    desk.stock(made_up(4))
    for week, alerts in ((1, 0), (2, 0), (3, 1), (4, 1)):
        desk.draw(f"2024-W0{week}")
        assert len(slack.saying("no longer being watched")) == alerts
        days_pass(7)
    assert desk.json("status")["alarm"]["state"] == "unknown"
    desk.label()
    assert desk.json("status")["alarm"]["state"] == "learning"


def test_a_weekly_run_that_stops_coming_is_noticed(desk, slack, days_pass):
    desk.stock(made_up()).draw("2024-W01")
    desk.label()
    days_pass(22)
    desk.collect()
    assert len(slack.saying("no longer being watched")) == 1
