"""The capped sample is the lowest salted hashes, whichever engine takes it and however."""

import hashlib

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from support.desk import Desk, made_up
from support.sources import WEEK, given, pull
from triage_audit.errors import SourceUnavailableError
from triage_audit.warehouse import duck
from triage_audit.warehouse.queries import Queries

CAP = 100


def lowest(names, salt="1:"):
    return sorted(names, key=lambda name: hashlib.md5(f"{salt}{name}".encode()).digest())[:CAP]


def groups(rows):
    return [rows.filter(is_flagged=flag)["id"].to_list() for flag in (True, False)]


# BigQuery's reference evaluator takes minutes for this many rows.
@pytest.mark.parametrize("load", ["duckdb", "postgres", "spark", "snowflake"], indirect=True)
@pytest.mark.parametrize("flagged", [30, 300], ids=["few flagged", "both capped"])
def test_the_cap_keeps_the_lowest_hashes_of_each_group(load, flagged):
    urgent, normal = [f"u{n}" for n in range(flagged)], [f"n{n}" for n in range(900)]
    rows = [(id_, "2024-01-01 12:00Z", "urgent", 0.9, id_) for id_ in urgent]
    rows += [(id_, "2024-01-01 12:00Z", "normal", 0.1, id_) for id_ in normal]
    # Later rows in the other group, whose own limit on the hash is a different one.
    rows += [(id_, "2024-01-02 12:00Z", "urgent") for id_ in normal[::3]]
    rows += [(id_, "2024-01-02 12:00Z", "normal") for id_ in urgent[::3]]
    counts, pulled = pull(load(given(*rows)), cap=CAP)
    assert (counts[WEEK].inquiries, counts[WEEK].flagged) == (900 + flagged, flagged)
    assert groups(pulled[WEEK]) == [lowest(urgent), lowest(normal)]
    assert pulled[WEEK]["text"].str.extract(r"^\w+", 0).equals(pulled[WEEK]["id"])


def test_another_salt_takes_another_sample(into_parquet):
    names = [f"n{number}" for number in range(1000)]
    source = into_parquet(given(*((name,) for name in names)))
    assert groups(pull(source, cap=CAP, salt="2:")[1][WEEK]) == [[], lowest(names, "2:")]


@pytest.mark.parametrize("load", ["parquet", "postgres", "spark"], indirect=True)
def test_a_backfill_pulls_what_weekly_runs_do(load):
    rows = made_up(weeks=3, per_week=500)
    source = load(pl.concat([rows.slice(300), rows.slice(600, 50)]))
    counts, pulled = pull(source, WEEK, "2024-W03", cap=CAP)
    assert [it.inquiries for it in counts.values()] == [200, 500, 500]
    for week in counts:
        alone = pull(source, week, cap=CAP)
        assert alone[0][week] == counts[week]
        assert_frame_equal(alone[1][week], pulled[week], check_exact=True)


def test_engines_draw_the_same_batches(prefect, tmp_path, into_duckdb, into_postgres, into_spark):
    rows = made_up(weeks=2, per_week=600, first="2020-W53").drop("truth")
    rows = pl.concat([rows, rows.gather_every(20).with_columns(verdict=pl.lit("urgent"))])
    drawn = []
    for number, load in enumerate((into_duckdb, into_postgres, into_spark)):
        (folder := tmp_path / f"audit-{number}").mkdir()
        source = load(rows.sample(fraction=1, shuffle=True, seed=number)) | {"cap": CAP}
        desk = Desk(folder).configure(source=source)
        desk("backfill", "2020-W53", "2021-W01")
        items = desk.snapshot.items.select("batch", "id", "stratum", "inclusion_probability")
        drawn.append(items.sort("batch", "id").rows())
    assert len(drawn[0]) == 100
    assert drawn[0] == drawn[1] == drawn[2]


def test_a_sample_that_comes_short_is_refused(into_parquet, monkeypatch):
    stream = Queries.stream

    def losing_a_row(self, name, *arguments, **values):
        rows = stream(self, name, *arguments, **values)
        return (frame.slice(1) if name == "sample" else frame for frame in rows)

    monkeypatch.setattr(Queries, "stream", losing_a_row)
    with pytest.raises(SourceUnavailableError, match=f"fewer rows for {WEEK}"):
        pull(into_parquet(given(("a",), ("b",))))


def test_long_texts_get_the_memory_that_they_need(into_parquet, monkeypatch):
    monkeypatch.setattr(duck, "_MEGABYTES", 4)
    rows = made_up(per_week=1000).with_columns(pl.col("text").str.pad_end(10_000, "x"))
    assert pull(into_parquet(rows))[1][WEEK]["text"].sort().equals(rows["text"].sort())
