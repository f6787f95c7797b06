from collections import Counter
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from support.desk import made_up
from triage_audit.audit.labels.assignment import first_round

DRIFTED = made_up(1, 1000, drift_after=0)
FLIP = pl.col("label").replace({"urgent": "normal", "normal": "urgent"})


@given(st.integers(1, 200), st.integers(1, 7), st.floats(0, 1))
def test_the_first_round_is_even_and_overlaps_as_asked(items, people, overlap):
    reviewers = list("abcdefg"[:people])
    requests = first_round(
        list(map(str, range(items))), reviewers, overlap, np.random.default_rng(0)
    )
    assert len({id_ for id_, _, purpose in requests if purpose == "first"}) == items
    assert len({request[:2] for request in requests}) == items + (people > 1) * round(
        items * overlap
    )
    loads = Counter(dict.fromkeys(reviewers, 0)) | Counter(reviewer for _, reviewer, _ in requests)
    assert max(loads.values()) - min(loads[name] for name in reviewers) <= 2


def test_the_overlap_reaches_every_pair():
    requests = first_round(list(map(str, range(50))), list("abcd"), 0.2, np.random.default_rng(0))
    shared = (
        pl.DataFrame(requests, ["id", "by", "purpose"], orient="row")
        .group_by("id")
        .agg(pl.col("by").sort())
    )
    assert {tuple(pair) for pair in shared["by"] if len(pair) == 2} == set(combinations("abcd", 2))


def test_a_lone_reviewer_looks_again_and_a_lead_settles_a_slip(desk):
    desk.stock(DRIFTED).configure(review={"second_look": True}).draw("2024-W01")
    sheet = desk.sheet()
    calm = DRIFTED.filter(truth="normal", verdict="normal")["text"].implode()
    slip = sheet.filter(pl.col("text").is_in(calm))["text"][0]
    sheet = sheet.with_columns(pl.when(text=slip).then(FLIP).otherwise("label"))
    assert "follow-up" not in desk.submit(sheet.head(49))
    assert "follow-up round" in desk.submit(sheet)
    again, items = desk.sheet(), desk.snapshot.items.filter("looks_again")
    misses = desk.snapshot.items.filter("is_miss").height
    assert items["is_miss"].sum() == misses
    assert again.height >= 2 * misses
    assert items.filter(~pl.col("is_miss"))["is_flagged"].n_unique() == 2
    assert not set(again["item"]) & set(sheet["item"])
    desk.submit(again)
    [week] = desk.json("report")["weeks"]
    assert (week["fn"], week["conflicts"], week["provisional"]) == (misses - 1, 1, True)
    conflicts = desk.sheet("lead", "--conflicts")
    assert conflicts["text"].to_list() == [slip]
    desk.submit(conflicts, "lead")
    [week] = desk.json("report")["weeks"]
    assert (week["fn"], week["conflicts"], week["provisional"]) == (misses - 1, 0, False)
    assert week["agreement"] is None


def test_second_looks_go_to_someone_else_and_stay_out_of_kappa(desk):
    desk.stock(DRIFTED).configure(
        review={"second_look": True, "reviewers": ["a", "b"], "overlap": 0.4}
    ).draw("2024-W01")
    desk.label("a")
    desk.submit(
        desk.sheet("b").with_columns(
            pl.when(pl.int_range(pl.len()) % 3 == 0).then(FLIP).otherwise("label")
        ),
        "b",
    )
    desk.label("a")
    desk.label("b")
    snapshot = desk.snapshot
    assert snapshot.items.filter("is_miss")["opinions"].min() == 2
    assert not snapshot.answers.select("id", "reviewer").is_duplicated().any()
    shared = snapshot.answers.filter(pl.col("purpose") != "second_look").pivot(
        "reviewer", index="id", values="label"
    )
    shared = shared.drop_nulls().join(snapshot.items, on="id")
    expected = cohen_kappa_score(
        shared["a"], shared["b"], sample_weight=1 / shared["inclusion_probability"]
    )
    figures = desk.json("report")["weeks"][0]["agreement"]
    assert (figures["items"], figures["cohen_kappa"]["value"]) == (20, pytest.approx(expected))


def test_an_unfinished_batch_gets_its_second_looks_before_the_deadline(desk, days_pass):
    desk.stock(DRIFTED).configure(review={"second_look": True}).draw("2024-W01")
    desk.submit(desk.sheet().head(49))
    desk.collect()
    assert desk.sheet().height == 1
    days_pass(5.5)
    desk.collect()
    assert desk.sheet().height > 5


def test_the_current_week_comes_first(desk):
    desk.stock(made_up(3)).backfill("2024-W01", "2024-W03", 10)
    batches = desk.sheet().join(
        desk.snapshot.answers, left_on="item", right_on="token", maintain_order="left"
    )["batch"]
    assert batches.to_list() == [f"2024-W0{week}" for week in (3, 2, 1) for _ in range(10)]
    assert desk.sheet("first", "--week", "2024-W02").height == 10


def test_an_absent_reviewers_items_are_handed_on(desk):
    desk.stock(made_up()).configure(review={"reviewers": ["a", "b"]}).draw("2024-W01")
    assert "Handed on 20 items; 10 more" in desk("hand-on", "a")
    assert desk.sheet("a").is_empty()
    desk.label("b")
    [week] = desk.json("report")["weeks"]
    assert (week["labelled"], week["provisional"]) == (50, False)


def test_a_calibration_round_gives_everyone_the_same_items(desk):
    desk.stock(made_up()).configure(review={"reviewers": ["a", "b", "c"]}).draw("2024-W01")
    desk("calibrate", "--size", 12)
    for name in "abc":
        desk.submit(desk.sheet(name).head(12), name)
    report = desk.json("report")
    figures = report["calibration_rounds"]["calibration-1"]["figures"]
    assert ([pair["items"] for pair in figures["pairs"]], figures["fleiss_kappa"]["value"]) == (
        [12] * 3,
        1,
    )
    assert report["weeks"][0]["labelled"] == 0


def test_clearly_low_agreement_alerts_once_and_says_why(desk, slack, days_pass):
    desk.stock(made_up(2)).configure(review={"reviewers": ["a", "b"], "overlap": 1})
    desk.backfill("2024-W01", "2024-W02")
    desk.label("a")
    desk.submit(desk.sheet("b").with_columns(label=pl.lit("normal")), "b")
    days_pass(8)
    for _ in range(2):
        desk.collect()
    [alert] = slack.saying("agree too little")
    assert "b uses “urgent” far less often" in alert
    assert len(desk.json("report")["agreement"]["disagreements"]) == 10


def test_a_spot_check_needs_no_finished_week_and_stays_out_of_the_series(desk):
    from triage_audit import weeks

    rows = made_up(2)
    desk.stock(rows.with_columns(pl.col("created_at") + (weeks.now() - rows["created_at"].max())))
    assert "50 items" in desk("spot-check")
    desk.label()
    report = desk.json("report")
    [check] = report["spot_checks"]
    assert sum(check["figures"][cell] for cell in ("tp", "fn", "fp", "tn")) == 50
    assert (report["weeks"], report["pooled"]["recall"]["value"]) == ([], None)
    assert desk.snapshot.items["created_at"].min() > weeks.now() - 1.01 * weeks.WEEK
    assert "Correctly passed" in desk("status")
    assert report["headline"]["sentence"].startswith("In spot-check-1, the AI caught about")
    desk("dump", "labels", desk.folder / "labels.csv")
    assert pl.read_csv(desk.folder / "labels.csv")["weight"].to_list() == [1] * 50


def test_the_second_look_removes_the_bias_of_reviewers_slips():
    from benchmarks import second_look

    costly, flagged = (pl.col(name) == "urgent" for name in ("truth", "verdict"))
    errors = second_look.bias(
        made_up(1, 6000).select("text", "score", flagged=flagged, costly=costly), 100
    )
    assert errors[False] < -0.05
    assert abs(errors[True]) < 0.02
