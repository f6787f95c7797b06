from datetime import timedelta

import polars as pl
import pytest

from support.desk import Desk, made_up

pytestmark = pytest.mark.slow

WEEK = ("run", "--week", "2024-W01")


def drawn(desk):
    return desk.snapshot.items.select("batch", "id", "stratum", "inclusion_probability")


def other_desk(desk, name="other"):
    (desk.folder / name).mkdir()
    return Desk(desk.folder / name).stock(desk.rows)


@pytest.mark.usefixtures("prefect")
def test_a_week_from_source_to_recall(desk, slack):
    desk.stock(made_up())
    assert "50 to review, of 300 inquiries" in desk(*WEEK)
    [week] = desk.json("report")["weeks"]
    assert (week["state"], week["provisional"], week["recall"]["value"]) == ("unknown", True, None)
    desk.label()
    [week] = desk.json("report")["weeks"]
    assert (week["labelled"], week["state"], week["provisional"]) == (50, "learning", False)
    assert "11 more labelled weeks remain" in desk("status")
    assert "already drawn" in desk(*WEEK)
    [message] = slack.messages
    assert "The batch for 2024-W01 is ready: 50 inquiries" in message


def test_the_draw_is_reproducible_but_its_tokens_are_not(desk):
    desk.stock(made_up(2)).backfill("2024-W01", "2024-W02")
    twin = other_desk(desk).stock(desk.rows.reverse())
    twin.draw("2024-W01")
    twin.draw("2024-W02")
    assert drawn(desk).equals(drawn(twin))
    assert not set(desk.snapshot.answers["token"]) & set(twin.snapshot.answers["token"])
    reseeded = other_desk(desk, "reseeded").configure(seed=2)
    reseeded.backfill("2024-W01", "2024-W02")
    assert not drawn(desk).equals(drawn(reseeded))


@pytest.mark.parametrize("cap", [100, 10_000])
def test_inclusion_probabilities_add_up_to_the_week(desk, cap):
    desk.stock(made_up(1, 3000)).configure(source={"cap": cap}).draw("2024-W01")
    stood_for = desk.snapshot.items.group_by("is_flagged").agg(
        (1 / pl.col("inclusion_probability")).sum()
    )
    flagged = desk.rows.filter(verdict="urgent").height
    assert dict(stood_for.rows()) == pytest.approx({True: flagged, False: 3000 - flagged})
    assert desk.snapshot.records.strata["pulled"].sum() == min(3000, 2 * cap)


def test_a_small_week_is_reviewed_whole_and_known_exactly(desk):
    rows = made_up(1, 40).with_columns(
        truth=pl.when(pl.int_range(40) < 4).then(pl.lit("urgent")).otherwise("verdict")
    )
    desk.stock(rows).draw("2024-W01")
    desk.label()
    exact = (rows.filter(truth="urgent")["verdict"] == "urgent").mean()
    assert desk.json("report")["pooled"]["recall"] == pytest.approx(
        dict.fromkeys(("value", "low", "high"), exact)
    )


@pytest.mark.parametrize("rows", [1, 120])
def test_a_week_with_nothing_urgent_has_no_recall(desk, rows):
    desk.stock(made_up().filter(truth="normal", verdict="normal").tail(rows)).draw("2024-W01")
    desk.label()
    pooled = desk.json("report")["pooled"]
    assert pooled["recall"]["reason"] == "no inquiry was labelled as the costly class"
    assert pooled["accuracy"]["value"] == 1
    assert "Recall is not known yet" in desk("report")


def test_several_source_values_map_to_one_of_three_classes(desk):
    billing = pl.col("text").str.contains("refund|환불") & (pl.col("truth") == "normal")
    number = pl.int_range(pl.len())
    rows = made_up().with_columns(
        truth=pl.when(billing).then(pl.lit("billing")).otherwise("truth"),
        verdict=pl.when(verdict="urgent").then(pl.format("P{}", number % 2))
        .when(billing).then(pl.lit("Billing "))
        .when(number % 10 > 0).then("verdict"),
    )  # fmt: skip
    classes = {"all": ["normal", "billing", "urgent"], "values": {"urgent": ["p0", "p1"]}}
    desk.stock(rows).configure(classes=classes, review={"sample_size": 300})
    assert "without a verdict, counted as not flagged" in desk.draw("2024-W01")
    desk.label()
    pooled = desk.json("report")["pooled"]
    assert pooled["confusion"]["verdicts"] == ["urgent", "normal", "billing", None]
    assert sum(pooled["confusion"]["reviewed"][3]) == rows["verdict"].null_count()
    assert pooled["tp"] + pooled["fp"] == made_up().filter(verdict="urgent").height


def test_confidence_is_turned_into_a_score(desk):
    rows = made_up().with_columns(sure=100 * pl.max_horizontal("score", 1 - pl.col("score")))
    source = {"score_range": [0, 100], "columns": {"score": None, "confidence": "sure"}}
    desk.stock(rows).configure(source=source).draw("2024-W01")
    items = desk.snapshot.items.join(rows, on="id")
    assert items["score"].to_list() == pytest.approx(items["score_right"].to_list())


@pytest.mark.usefixtures("prefect")
def test_replacing_the_export_keeps_history(desk):
    desk.stock(made_up())(*WEEK)
    desk.label()
    before = desk.json("report")["weeks"][0]
    desk.stock(made_up(first="2024-W02"))("backfill", "2024-W01", "2024-W02")
    assert desk.json("report")["weeks"][0] == before
    (desk.folder / "inquiries.parquet").unlink()
    assert "Already drawn" in desk(*WEEK)


def test_an_unfinished_week_is_not_drawn(desk):
    assert "is not over yet" in desk.refusal("run", "--week", "2099-W01")
    assert "Give the earlier week first" in desk.refusal("backfill", "2024-W09", "2024-W01")


@pytest.mark.usefixtures("prefect")
def test_a_dry_run_shows_the_workload_and_stores_nothing(desk, slack):
    desk.stock(made_up(3)).configure(review={"reviewers": ["a", "b"]})
    said = desk("backfill", "2024-W01", "2024-W03", "--sample-size", 20, "--dry-run")
    assert "60 inquiries, 72 labels in all, about 36 a reviewer" in said
    assert not desk.audit.store.folder.exists()
    assert not slack.messages


@pytest.mark.usefixtures("prefect")
def test_a_backfill_goes_on_past_a_broken_week_and_sends_one_summary(desk, slack):
    desk.stock(made_up(4).filter(pl.col("created_at").dt.week() != 2))
    for _ in range(2):
        assert (
            desk.refusal("backfill", "2024-W01", "2024-W04", "--sample-size", 20)
            == "1 week failed: 2024-W02."
        )
    weeks = desk.json("report")["weeks"]
    assert [(week["sampled"], week["state"] == "broken") for week in weeks] == [
        (20, False),
        (0, True),
        (20, False),
        (20, False),
    ]
    [summary] = slack.messages
    assert "3 weeks drawn" in summary
    assert "2024-W02 was not audited: the source has no inquiries" in summary
    desk.stock(made_up(4))
    assert "[2/4] 2024-W02: 50 to review" in desk("backfill", "2024-W01", "2024-W04")
    assert len(slack.messages) == 2


def test_a_backfill_draws_what_weekly_runs_would(desk):
    other = other_desk(desk.stock(made_up(15)))
    for each in (desk, other):
        each.draw("2024-W03")
        each.label()
        each.refusal("erase", *made_up(15)["id"][:200])  # not pulled yet, and so kept out
    desk.backfill("2024-W01", "2024-W15")
    for week in range(1, 16):
        other.draw(f"2024-W{week}")
    assert desk.snapshot.items.drop("token", "erased_at").equals(
        other.snapshot.items.drop("token", "erased_at")
    )


@pytest.mark.usefixtures("prefect")
def test_late_rows_are_reported_and_an_unlabelled_batch_can_be_redrawn(desk, slack):
    rows = made_up(2)
    desk.stock(rows.filter(pl.int_range(pl.len()) >= 30))(*WEEK)
    stale = desk.sheet()
    desk.stock(rows)
    assert "30 rows for 2024-W01 arrived after" in desk("run", "--week", "2024-W02")
    assert len(slack.saying("arrived after")) == 1
    assert "of 300 inquiries" in desk(*WEEK, "--redraw")
    with pytest.raises(Exception, match="its week was redrawn"):
        desk.submit(stale)
    desk.label()
    assert "already has labels" in desk.refusal(*WEEK, "--redraw")


def test_an_overlong_inquiry_is_shortened_not_dropped(desk):
    rows = made_up(1, 12).with_columns(
        text=pl.col("text") + "가" * 50_000,
        created_at=pl.col("created_at").min() + timedelta(days=1),
    )
    desk.stock(rows).draw("2024-W01")
    desk("export", desk.folder / "long.csv", "--reviewer", "first")
    texts = pl.read_csv(desk.folder / "long.csv")["text"]
    assert texts.str.len_chars().to_list() == [20_004] * 12
    assert texts.str.ends_with("[…]").all()
