"""Every engine makes the same counts and rows of the same awkward data."""

import json
from decimal import Decimal

import polars as pl
import pytest

from support.sources import WEEK, given, ids, pull, warehouse
from triage_audit.errors import SourceError
from triage_audit.warehouse.conversion import MAX_TEXT

MON, TUE, WED = (f"2024-01-0{day} 12:00Z" for day in (1, 2, 3))


def verdicts(rows):
    return dict(rows.select("id", "verdict").rows())


def test_a_repeated_id_counts_once_with_its_earliest_verdict(load):
    rows = given(
        *[("raised", TUE, "urgent"), ("raised", MON, "normal")],
        *[("lowered", MON, "urgent"), ("lowered", TUE, "normal"), (" lowered ", WED, "normal")],
        *[("judged later", MON, None), ("judged later", TUE, " "), ("judged later", WED, "urgent")],
        *[("resent", MON, "normal")] * 2,
        *[("weekly", MON, "normal"), ("weekly", "2024-01-08 12:00Z", "urgent")],
    )
    counts, pulled = pull(load(rows), WEEK, "2024-W02")
    assert [(it.source_rows, it.inquiries, it.repeats, it.flagged) for it in counts.values()] == [
        (11, 5, 6, 2),
        (1, 1, 0, 1),
    ]
    assert counts[WEEK].no_verdict == 0
    assert verdicts(pulled[WEEK]) == {
        "raised": "normal",
        "lowered": "urgent",
        "judged later": "urgent",
        "resent": "normal",
        "weekly": "normal",
    }
    assert verdicts(pulled["2024-W02"]) == {"weekly": "urgent"}


def test_rows_that_tie_are_chosen_alike_in_any_order(load):
    tied = [("a", MON, "urgent"), ("a", MON, "normal")]
    tied += [("b", MON, "normal", 0.5, text) for text in ("one", "two")]
    for rows in (tied, tied[::-1]):
        counts, pulled = pull(load(given(*rows)))
        assert pulled[WEEK].sort("id").select("verdict", "text").rows() == [
            ("urgent", "Where is my order?"),
            ("normal", "two\n\none"),
        ]
        assert counts[WEEK].flagged == 1


def test_the_messages_of_one_id_become_one_inquiry(load):
    picture = f'<p><img src="data:image/png;base64,{"QUJD" * 60}">It was stolen</p>'
    rows = given(
        ("a", WED, None, None, "Priority raised to urgent"),
        ("a", MON, "normal", 0.1, "Hello?"),
        *[("a", TUE, "urgent", 0.9, picture)] * 2,
        ("b", MON, "normal", 0.2, "Opening hours?"),
    ).with_columns(subject=pl.lit("Help"), reopened=pl.Series([True, False, None, None, None]))
    source, columns = load(rows), {"text": ["subject", "text"], "signals": ["reopened"]}
    whole = "Help\n\nHello?\n\n[image] It was stolen\n\nPriority raised to [class]"
    for judged, verdict, score in (("once", "normal", 0.1), ("each-message", "urgent", 0.9)):
        counts, pulled = pull(source, columns=columns, judged=judged)
        assert (counts[WEEK].inquiries, counts[WEEK].flagged) == (2, verdict == "urgent")
        assert pulled[WEEK].sort("id").select("verdict", "score", "text", "signals").rows() == [
            (verdict, score, whole, {"reopened": "true"}),
            ("normal", 0.2, "Help\n\nOpening hours?", {"reopened": None}),
        ]
    found = warehouse(source, columns=columns, judged="each-message").find(["a"])
    assert found.select("verdict", "text").rows() == [("urgent", whole)]


def test_a_huge_picture_does_not_push_the_inquiry_out(into_parquet):
    mail = f'<p><img src="data:image/png;base64,{"QUJD" * 100_000}"></p><p>It was stolen</p>'
    _, pulled = pull(into_parquet(given(("a", MON, "normal", 0.5, mail))))
    assert pulled[WEEK]["text"].to_list() == ["[image]\nIt was stolen"]


def test_messages_of_one_minute_keep_their_files_order(tmp_path):
    said = [f"message {number}" for number in range(12)]
    given(*[("a", MON, "normal", 0.5, it) for it in said]).write_csv(path := tmp_path / "chat.csv")
    assert pull({"url": str(path)})[1][WEEK]["text"].to_list() == ["\n\n".join(said)]


def test_blanks_and_blemishes_are_counted(load):
    rows = given(
        *[(None, MON, "urgent"), (None, MON), ("", MON), ("  ", MON)],
        *[("null", MON, None), ("empty", MON, ""), ("odd", MON, "it's \\ ${odd}")],
        *[("spelled", MON, " Urgent "), ("\u3000wide", MON, "normal", None, None)],
        *[("high", MON, "normal", 1.5, ""), ("nan", MON, "normal", float("nan"))],
    )
    counts, pulled = pull(load(rows))
    week = counts[WEEK]
    assert (week.source_rows, week.inquiries, week.no_id, week.repeats) == (11, 7, 4, 0)
    assert (week.flagged, week.no_verdict, week.unknown_verdict) == (1, 2, 1)
    assert (week.bad_score, week.no_text) == (2, 2)
    assert pulled[WEEK].sort("id").select("id", "verdict", "is_flagged", "score").rows() == [
        ("empty", None, False, 0.5),
        ("high", "normal", False, None),
        ("nan", "normal", False, None),
        ("null", None, False, 0.5),
        ("odd", None, False, 0.5),
        ("spelled", "urgent", True, 0.5),
        ("\u3000wide", "normal", False, None),
    ]


@pytest.mark.parametrize(
    ("kind", "large"),
    [(pl.Int64, 2**62 + 1), (pl.Decimal(20, 0), 2**62 + 1), (pl.Float64, 10**15)],
    ids=["integer", "numeric", "float"],
)
def test_numbers_as_ids_keep_every_digit(load, kind, large):
    rows = given((7,), (7,), (large,), (None,)).cast({"id": kind})
    counts, pulled = pull(load(rows))
    assert ids(pulled) == {WEEK: [str(large), "7"]}
    assert (counts[WEEK].repeats, counts[WEEK].no_id) == (1, 1)


def test_boolean_verdicts_and_numeric_scores(load):
    rows = given(("a", MON, True, Decimal("83.25")), ("b", MON, False, Decimal("7.00")))
    classes = {"all": ["true", "false"], "costly": "true"}
    _, pulled = pull(
        load(rows.cast({"score": pl.Decimal(5, 2)})), classes=classes, score_range=(0, 100)
    )
    assert pulled[WEEK].select("id", "is_flagged", "score").rows() == [
        ("b", False, 0.07),
        ("a", True, 0.8325),
    ]


def test_uuid_ids_and_enum_verdicts(postgres, into_postgres, into_duckdb):
    uuid = "0a1b2c3d-0000-4000-8000-00000000000f"
    rows = given((uuid.upper(), MON, "urgent"), (uuid, TUE, "normal"))
    in_postgres, in_duckdb = into_postgres(rows), into_duckdb(rows)
    postgres.execute("create type priority as enum ('normal', 'urgent')")
    for source, enum in ((in_postgres, "priority"), (in_duckdb, "enum('normal', 'urgent')")):
        typed = f"id::uuid as id, verdict::{enum} as verdict, created_at, text, score"
        query = f"select {typed} from {source.pop('table')}"
        assert verdicts(pull(source, query=query)[1][WEEK]) == {uuid: "urgent"}


def test_mixed_case_and_korean_names(load):
    names = {"id": "TicketID", "created_at": "접수 일시", "verdict": "판정", "text": "본문"}
    rows = given(
        ("문의-1", MON, "긴급", 0.5, "가" * (MAX_TEXT + 5)), ("문의-2", MON, "일반", 0.5, "🙂")
    )
    rows = rows.rename(names).with_columns(
        Subject=pl.lit("제목"), order=pl.lit("앱"), Model=pl.lit("v2")
    )
    columns = {
        "id": "ticket_id",
        "time": "접수 일시",
        "verdict": "판정",
        "text": ["subject", "본문"],
    }
    counts, pulled = pull(
        load(rows),
        columns=columns | {"segments": ["order"], "model_version": "model"},
        classes={"all": ["긴급", "일반"], "costly": "긴급"},
    )
    assert pulled[WEEK].select("id", "verdict", "text").rows() == [
        ("문의-2", "일반", "제목\n\n🙂"),
        ("문의-1", "긴급", f"제목\n\n{'가' * (MAX_TEXT - 4)} […]"),
    ]
    assert json.loads(pulled[WEEK]["segments"][0]) == {"order": "앱"}
    assert counts[WEEK].model_version == "v2"


def test_inquiries_are_found_by_id(load):
    odd = "it's \\ ${env:HOME}"
    rows = given((odd, MON, "urgent"), (odd, "2024-03-01 12:00Z", "normal"), ("other", MON))
    source = warehouse(load(rows))
    assert verdicts(source.find([odd, "missing"])) == {odd: "urgent"}
    assert source.find([]).is_empty()


def test_a_column_of_the_wrong_kind_or_name_is_explained(load):
    source = load(given(("a",)))
    with pytest.raises(SourceError, match=r"no column 'verdicts'. Did you mean 'verdict'\?"):
        pull(source, columns={"verdict": "verdicts"})
    if "table" in source:
        with pytest.raises(SourceError, match="not timestamps"):
            pull(source, columns={"time": "score"})
