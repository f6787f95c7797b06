"""Each writing command is killed at random moments of its writing, and then run again."""

import itertools
import os
import random
import shutil
import threading
import time

import httpx
import polars as pl
import pytest

from support.desk import made_up
from support.page import answer, serving

pytestmark = pytest.mark.usefixtures("prefect")

KILLS = int(os.environ.get("TRIAGE_AUDIT_TEST_KILLS", "1"))
"""For each command."""


def kill_while_writing(desk, arguments, rng, writes):
    """Let up to `writes` writes begin, and kill within a few milliseconds of the last."""
    store = desk.audit.store
    signs = [store.path.with_suffix(".duckdb.wal"), store.folder / "replacement.duckdb"]
    with desk.spawn(*arguments) as victim:
        for is_writing in [True, False] * rng.randrange(writes) + [True]:
            while victim.poll() is None and any(sign.exists() for sign in signs) != is_writing:
                time.sleep(0.0002)
        time.sleep(rng.uniform(0, 0.012))
        victim.kill()


def contents(desk):
    snapshot = desk.snapshot
    assert snapshot.batches["sampled"].to_list() == [50] * snapshot.batches.height
    return [
        desk.audit.with_text(snapshot.items)
        .select("batch", "id", "text", "inclusion_probability", "label")
        .rows(),
        snapshot.answers.select("batch", "id", "reviewer").sort(pl.all()).rows(),
        sorted(set(map(repr, snapshot.records.decisions))),
        len(desk.json("status")["unsent_alerts"]),
    ]


@pytest.mark.parametrize(
    ("arguments", "writes"),
    [
        (["run", "--week", "2024-W03"], 3),
        (["backfill", "2024-W03", "2024-W05"], 5),
        (["collect"], 1),
        (["import", "filled.csv", "--reviewer", "a"], 1),
        (["hand-on", "a"], 1),
        (["correct", "an id", "urgent", "--lead", "lead"], 1),
        (["change", "2024-W02", "new prompt"], 1),
        (["accept-baseline"], 1),
        (["erase", "an id"], 2),
        (["run", "--week", "2024-W02", "--redraw"], 2),
        (["import", "known.csv", "--reviewer", "lead", "--chosen", "random"], 1),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_rerun_finishes_the_job(desk, monkeypatch, arguments, writes):
    monkeypatch.chdir(desk.folder)
    desk.stock(made_up(5)).configure(review={"reviewers": ["a", "b"]})(
        "backfill", "2024-W01", "2024-W02"
    )
    for name in "ab":
        desk.label(name, "--week", "2024-W01")
    desk.sheet("a").write_csv("filled.csv")
    known = desk.rows.slice(600, 300).sample(50, seed=0)
    known.select("id", label="truth").write_csv("known.csv")
    desk.configure(alerts={"recall_floor": 0.5})
    arguments = [
        desk.snapshot.items.filter(label="normal")["id"][0] if it == "an id" else it
        for it in arguments
    ]
    folder, rng = desk.audit.store.folder, random.Random(arguments[0])
    shutil.copytree(folder, "before")
    desk(*arguments)
    expected = contents(desk)
    for _ in range(KILLS):
        shutil.rmtree(folder)
        shutil.copytree("before", folder)
        kill_while_writing(desk, arguments, rng, writes)
        contents(desk)
        desk(*arguments)
        # A second redraw is a new batch, and is announced as one.
        compared = slice(-1 if "--redraw" in arguments else None)
        assert contents(desk)[compared] == expected[compared]


@pytest.mark.parametrize("command", ["spot-check", "calibrate"])
def test_a_side_batch_is_drawn_whole_or_not_at_all(desk, command):
    desk.stock(made_up()).configure(review={"reviewers": ["a", "b"]})("run", "--week", "2024-W01")
    rng = random.Random(command)
    for _ in range(KILLS):
        kill_while_writing(desk, [command, "--size", "50"], rng, 1)
        assert desk.snapshot.batches["sampled"].to_list() == [50] * desk.snapshot.batches.height
        assert desk.snapshot.items["open"].min() >= 1
    assert "50 items" in desk(command, "--size", "50")


def test_a_killed_link_leaves_exactly_one_that_works(desk):
    desk("link", "first")
    rng = random.Random(0)
    for _ in range(KILLS):
        kill_while_writing(desk, ["link", "first"], rng, 1)
        with desk.audit.reading() as tx:
            assert tx.links()["revoked_at"].null_count() == 1


def test_no_acknowledged_label_is_lost_with_the_server(desk):
    desk.stock(made_up()).configure(review={"sample_size": 300})("run", "--week", "2024-W01")
    rng, acknowledged = random.Random(0), set()
    for _ in range(KILLS):
        with serving(desk) as site, pytest.raises(httpx.TransportError):  # noqa: PT012
            client = site.client("first")
            items = client.get("queue").json()["open"]
            threading.Timer(rng.uniform(0.1, 0.5), site.server.kill).start()
            for item in itertools.cycle(items):
                answer(client, item, "normal").raise_for_status()
                acknowledged.add(item["token"])
        assert acknowledged <= set(desk.snapshot.answers.drop_nulls("label")["token"])
