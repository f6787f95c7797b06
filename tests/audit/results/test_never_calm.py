"""Ways in which recall can fall, or the labels fail, and what the audit says then."""

import shutil

import polars as pl
import pytest

from support.desk import Desk, made_up
from support.page import Tab
from triage_audit.audit.draw.plan import missed_weeks

pytestmark = pytest.mark.slow

WEEK_NUMBER = pl.col("created_at").dt.week()
NORMAL = {"label": pl.lit("normal")}


def alarm(desk):
    return desk.json("status")["alarm"]


def as_known(desk, rows, chosen):
    rows.select("id", label="truth").write_csv(desk.folder / "known.csv")
    desk("import", desk.folder / "known.csv", "--reviewer", "lead", "--chosen", chosen)


def more_weeks(desk, count, **options):
    """Draws `count` weeks from 2024-W23 on."""
    later = made_up(count, 1000, first="2024-W23", **options)
    later = later.with_columns(pl.col("id", "text") + " later")
    desk.stock(pl.concat([desk.rows.filter(WEEK_NUMBER < 23), later]))
    desk.backfill("2024-W23", f"2024-W{22 + count}")


def is_missed(desk):
    missed = desk.rows.filter(truth="urgent", verdict="normal")["text"]
    return pl.col("text").is_in(missed.implode())


def test_a_drop_inside_the_first_twelve_weeks_alarms(desk, slack):
    share = pl.when(WEEK_NUMBER <= 8).then(63).otherwise(15)
    is_caught = (pl.col("truth") == "urgent") & (pl.int_range(pl.len()) * 37 % 100 < share)
    rows = made_up(12, 400).with_columns(
        verdict=pl.when(is_caught).then(pl.lit("urgent")).otherwise(pl.lit("normal"))
    )
    as_known(desk.stock(rows), rows, "complete")
    desk.collect()
    found = alarm(desk)
    assert (found["state"], found["began"]) == ("alarmed", "2024-W09")
    assert found["baseline_weeks"] == [f"2024-W0{week}" for week in range(1, 9)]
    assert len(slack.saying("Before (2024-W01 to 2024-W08)")) == 1


def test_the_same_labels_give_the_same_alarm_in_any_order_and_at_any_pace(
    history, tmp_path_factory, days_pass
):
    late = Desk(tmp_path_factory.mktemp("late")).stock(history.rows).configure(**history.settings)
    late.backfill("2024-W01", "2024-W22")
    days_pass(8)
    for part in late.sheet().iter_slices(300):
        late.submit(part)
        late.collect()
    assert alarm(late) == alarm(history)
    assert alarm(late)["state"] == "alarmed"


def test_a_baseline_labelled_all_normal_is_not_watching(desk, slack):
    desk.stock(made_up(14, 500)).backfill("2024-W01", "2024-W14")
    desk.submit(desk.sheet().with_columns(**NORMAL))
    desk.collect()
    assert (alarm(desk)["state"], alarm(desk)["reason"]) == ("unknown", "nothing_costly")
    corrected = desk.snapshot.items.filter(~pl.col("is_flagged")).sample(15, seed=0)
    desk.submit(corrected.select(item="token", label=pl.lit("urgent")), "lead", "--correct")
    desk.collect()
    report = desk.json("report")
    assert report["alarm"]["state"] == "unknown"
    assert "steady" not in {week["state"] for week in report["weeks"]}
    assert len(slack.saying("not one flagged inquiry was labelled urgent")) == 1
    desk("report")
    assert "No alarm" not in desk("status") + (desk.folder / "report.html").read_text("utf-8")


def test_labelling_all_normal_after_the_baseline_is_not_watching(desk, slack):
    desk.stock(made_up(17, 500)).backfill("2024-W01", "2024-W14")
    desk.label()
    assert alarm(desk)["state"] == "steady"
    desk.backfill("2024-W15", "2024-W17")
    desk.submit(desk.sheet().with_columns(**NORMAL))
    desk.collect()
    assert (alarm(desk)["state"], alarm(desk)["reason"]) == ("unknown", "doubted_labels")
    assert len(slack.saying("first did not recognise 9 of 9 checks")) == 1


def test_a_reviewer_who_stops_recognising_misses_ends_no_alarm(history, slack):
    history.collect()
    more_weeks(history, 12, drift_after=0)
    tired = pl.when(is_missed(history)).then(pl.lit("normal")).otherwise("label")
    history.submit(history.sheet().with_columns(label=tired))
    history.collect()
    status = history.json("status")
    assert (status["alarm"]["state"], status["alarm"]["reason"]) == ("alarmed", "doubted_labels")
    assert status["headline"]["figures"]["recall"]["high"] < 0.9
    assert (len(slack.saying("recovered")), len(slack.saying("first did not recognise"))) == (0, 1)


def test_a_flood_stays_out_of_the_baseline_and_is_named(desk, slack):
    rows = made_up(16, 500)
    caught = rows.filter(WEEK_NUMBER == 5, truth="urgent", verdict="urgent").head(1)
    copies = caught.sample(750, with_replacement=True).with_columns(
        id=pl.format("copy {}", pl.int_range(750))
    )
    desk.stock(pl.concat([rows, copies])).backfill("2024-W01", "2024-W16")
    desk.label()
    desk.collect()
    found = alarm(desk)
    assert (found["state"], found["odd_weeks"]) == ("steady", ["2024-W05"])
    assert "2024-W05" not in found["baseline_weeks"]
    assert len(slack.saying("2024-W05 is unlike the other weeks")) == 1


def test_a_conflict_that_nobody_rules_on_is_an_unknown_label(desk, days_pass):
    desk.stock(made_up(1, 1000)).configure(review={"second_look": True}).draw("2024-W01")
    sheet = desk.sheet()
    calm = desk.rows.filter(truth="normal", verdict="normal")["text"].implode()
    is_slip = pl.col("text").is_in(calm) & (pl.col("text").is_in(calm).cum_sum() <= 3)
    desk.submit(
        sheet.with_columns(label=pl.when(is_slip).then(pl.lit("urgent")).otherwise("label"))
    )
    desk.label()
    days_pass(8)
    [week] = desk.json("report")["weeks"]
    assert (week["labelled"], week["unknown"], week["state"]) == (47, 3, "unknown")
    assert week["fn"] == sheet.filter(is_missed(desk)).height


@pytest.mark.parametrize("every", [1, 2])
@pytest.mark.parametrize("channel", ["page", "file"])
def test_skipped_misses_cannot_pass_for_calm(desk, slack, days_pass, channel, every):
    desk.stock(made_up(18, 1000, drift_after=13)).backfill("2024-W01", "2024-W13")
    desk.label()
    desk.backfill("2024-W14", "2024-W18")
    sheet = desk.sheet()
    is_hard = is_missed(desk) & (is_missed(desk).cum_sum() % every == 0)
    desk.submit(sheet.filter(~is_hard))
    if channel == "page":
        tab = Tab(desk, "first")
        for item in tab.items():
            tab.send(item, "skip")
    days_pass(8)
    desk.collect()
    report = desk.json("report", "--from", "2024-W14")
    assert report["alarm"]["reason"] == "unknown_labels"
    assert report["alarm"]["state"] in ("unknown", "alarmed")
    assert len(slack.saying("could be hiding a drop")) == 1
    urgent = desk.rows.filter(WEEK_NUMBER >= 14, truth="urgent")
    recall = report["pooled"]["recall"]
    known = desk.snapshot.items.filter(pl.col("batch") >= "2024-W14", stratum=1)["label"].count()
    if known:
        assert recall["low"] < (urgent["verdict"] == "urgent").mean()
    else:  # the top of the ranking held nothing but misses, and all of them were skipped
        assert (recall["value"], recall["reason"]) == (None, "too few labels so far")


def test_an_item_without_its_text_is_withdrawn(desk, days_pass):
    desk.stock(made_up(2)).configure(keep_text_weeks=8).backfill("2024-W01", "2024-W02")
    tab = Tab(desk, "first")
    item = tab.items()[0]
    days_pass(8)
    desk.collect()
    assert (desk.sheet().height, tab.items(), desk.json("status")["open_batches"]) == (0, [], [])
    assert "withdrawn when its text was erased" in tab.send(item).json()["error"]


def test_a_new_floor_holds_from_the_latest_closed_week(desk):
    rows = pl.concat([made_up(11, 1000, drift_after=0).head(8000), made_up(11, 1000).tail(3000)])
    desk.stock(rows).backfill("2024-W01", "2024-W11")
    desk.label()
    desk.configure(alerts={"recall_floor": 0.8}).collect()
    assert alarm(desk)["state"] == "learning"
    assert [week["floor"] for week in desk.json("report")["weeks"]] == [None] * 10 + [0.8]


def test_the_channel_makes_no_difference(desk, tmp_path_factory):
    desk.stock(made_up(5, drift_after=0)).backfill("2024-W01", "2024-W05", 10)
    desk.configure(alerts={"recall_floor": 0.9})
    twin = Desk(tmp_path_factory.mktemp("twin")).stock(desk.rows)
    shutil.copytree(desk.folder, twin.folder, dirs_exist_ok=True)
    desk.label()
    Tab(twin, "first").finish()
    assert twin.json("report") == desk.json("report")
    assert [week["floor"] for week in twin.json("report")["weeks"]] == [0.9] * 5


def test_an_imported_old_week_starts_no_catching_up(desk):
    as_known(desk.stock(made_up()), made_up().sample(50, seed=0), "random")
    assert missed_weeks(desk.audit, "2024-W40") == ["2024-W40"]


def test_missing_verdicts_are_named_at_once(desk, slack):
    is_blank = pl.int_range(pl.len()) % 100 < 28
    rows = made_up().with_columns(verdict=pl.when(~is_blank).then("verdict"))
    desk.stock(rows).draw("2024-W01")
    assert "28% of the inquiries in 2024-W01 have no verdict" in desk("status")
    assert len(slack.saying("have no verdict")) == 1


def test_overwritten_verdicts_are_named_at_once(desk, slack):
    rows = made_up(1, 1000, drift_after=0).with_columns(verdict="truth")
    desk.stock(rows).draw("2024-W01")
    assert "many verdicts do not follow from their score" in desk("status")
    assert len(slack.saying("overwrite the verdict column")) == 1


def test_a_change_of_the_scores_scale_is_named_and_advises_no_threshold(desk, slack):
    score = pl.col("score") * pl.when(WEEK_NUMBER < 4).then(100).otherwise(1)
    desk.stock(made_up(4, 500).with_columns(score))
    desk.configure(source={"score_range": [0, 100]}, costs={"miss": 60, "false_flag": 3})
    desk.backfill("2024-W01", "2024-W04")
    assert len(slack.saying("in 2024-W04, even the flagged inquiries score in the lowest")) == 1
    desk.label()
    assert desk.json("report")["scores"] is None
    assert desk.json("report", "--to", "2024-W03")["scores"]["cheapest"]["threshold"] > 1


def test_weeks_that_were_never_drawn_are_named(desk, slack):
    desk.stock(made_up(7))
    for week in ("2024-W01", "2024-W07"):
        desk.draw(week)
    assert "Never drawn: 2024-W02 to 2024-W06" in desk("status")
    assert len(slack.saying("Never drawn")) == 1


@pytest.mark.parametrize(
    ("review", "mark"),
    [
        ({"reviewers": ["strict"]}, "strict began to review (2024-W14)"),
        ({"guideline": "Complaints are urgent too."}, "the guideline changed (2024-W14)"),
    ],
)
def test_an_alarm_names_a_change_of_reviewers_or_guideline(desk, slack, review, mark):
    desk.stock(made_up(19, 1000)).backfill("2024-W01", "2024-W13")
    desk.label()
    desk.configure(review=review).backfill("2024-W14", "2024-W19")
    [name] = desk.settings["review"]["reviewers"]
    stricter = pl.when(pl.col("text").str.ends_with("7)")).then(pl.lit("urgent")).otherwise("label")
    desk.submit(desk.sheet(name).with_columns(label=stricter), name)
    desk.collect()
    [alert] = slack.saying("Recall alarm")
    assert mark in alert
    assert "the AI is missing more" not in alert
    assert "2024-W14" in [change["week"] for change in desk.json("report")["changes"]]


def test_a_renamed_config_does_not_lose_its_alarm(history):
    history.path = history.path.rename(history.folder / "billing.toml")
    assert 'add store = "audit.store"' in history.refusal("status")
    assert not (history.folder / "billing.store").exists()
    assert alarm(history.configure(store="audit.store"))["state"] == "alarmed"


def test_reading_creates_no_store(desk):
    for arguments in (["status"], ["report", "--json"], ["dump", "weeks", desk.folder / "w.csv"]):
        desk(*arguments)
    assert not desk.audit.store.folder.exists()


def test_a_report_on_the_baseline_is_learning_and_one_on_no_weeks_is_refused(history):
    assert history.json("report", "--to", "2024-W08")["alarm"]["state"] == "learning"
    assert history.json("report", "--to", "2024-W14")["alarm"]["state"] == "steady"
    refusal = history.refusal("report", "--from", "2023-W01", "--to", "2023-W09")
    assert "no such weeks. It has 2024-W01 to 2024-W22" in refusal


def test_a_run_past_the_end_of_an_export_says_which_weeks_it_holds(prefect, desk):
    assert "run from 2024-W01 to 2024-W03" in desk.stock(made_up(3)).refusal("run")
    desk.draw("2024-W03")
    assert desk.json("status")["warnings"] == []
