"""Mails, conversations and several costly classes, from the source to the report."""

import tomllib

import polars as pl
import pytest

from support.desk import made_up
from support.page import Tab

WEEK = "2024-W01"
NUMBER = pl.int_range(pl.len())
CARD = "4111 1111 1111 1111"


def as_mail(text):
    body = f"<p>{{}}</p><p>Card {CARD}</p><blockquote>Priority: {{}}</blockquote>"
    return pl.format(f"<html><style>@import 'mail';</style>{body}", text, "verdict")


def shown(text):
    return f"{text}\nCard [card number]\n> Priority: [class]"


def everything_shown(desk):
    """Label the batch, with the card in a note, and return all that people then see."""
    desk("export", path := desk.folder / "blank.csv", "--reviewer", "first")
    page = str(Tab(desk, "first").items())
    sheet = pl.read_csv(path)
    desk.submit(sheet.with_columns(label=pl.lit("urgent"), note=pl.lit(f"saw {CARD}")))
    desk("dump", "labels", desk.folder / "labels.csv")
    desk("report")
    return sheet, page + "".join(
        (desk.folder / it).read_text() for it in ("labels.csv", "report.html")
    )


def test_mail_is_clean_and_masked_before_it_is_stored(desk):
    desk.stock(made_up().with_columns(text=as_mail("text"))).draw(WEEK)
    sheet, seen = everything_shown(desk)
    assert set(sheet["text"]) <= set(map(shown, made_up()["text"]))
    assert CARD not in seen
    with desk.audit.reading() as tx:
        for table in ("inquiries", "items", "label_events"):
            assert CARD not in str(tx.connection.table(table).fetchall())


@pytest.mark.slow
def test_text_that_was_stored_whole_stays_so_and_is_masked_when_shown(desk):
    desk.stock(made_up().with_columns(text=as_mail("text")))
    desk.configure(text={"clean": False, "mask": False}).draw(WEEK)
    assert set(desk.sheet()["text"]) <= set(desk.rows["text"])
    sheet, seen = everything_shown(desk.configure(text=None))
    assert set(sheet["text"]) <= set(map(shown, made_up()["text"]))
    assert CARD not in seen
    with desk.audit.reading() as tx:
        stored = {text for (text,) in tx.connection.sql("select text from items").fetchall()}
    assert stored <= set(desk.rows["text"])


def as_messages(rows, first, last):
    """Three rows an inquiry. `first` and `last` are the verdicts of the two around its own."""
    around = {"Hello, anyone there?": (-1, first), "Thanks": (1, last)}
    others = [
        rows.with_columns(
            text=pl.lit(text),
            verdict=verdict,
            created_at=pl.col("created_at") + pl.duration(seconds=step),
        )
        for text, (step, verdict) in around.items()
    ]
    return pl.concat([rows, *others]).sample(fraction=1, shuffle=True, seed=0)


@pytest.mark.parametrize(
    ("others", "judged"), [(pl.col("verdict"), "once"), (pl.lit("normal"), "each-message")]
)
def test_init_notices_conversations_and_reviewers_read_them_whole(desk, others, judged):
    messages = as_messages(made_up(), others, others)
    desk.stock(messages.with_columns(id=NUMBER, conversation_id="id"))
    said = desk("init", desk.folder / "inquiries.parquet", "--timezone", "UTC", "--force")
    assert "Conversations: 300 ids" in said
    assert desk.audit.config.source.judged == judged
    flagged = made_up().filter(verdict="urgent").height
    assert f"of 300 inquiries ({flagged} flagged)" in desk.draw(WEEK)
    texts = desk.audit.with_text(desk.snapshot.items)["text"]
    assert set(texts) <= {f"Hello, anyone there?\n\n{it}\n\nThanks" for it in made_up()["text"]}


@pytest.mark.slow
def test_a_conversations_rows_without_text_do_not_stop_the_week(desk):
    events = made_up().with_columns(text=None)
    assert "50 to review" in desk.stock(
        pl.concat([made_up(), events], how="vertical_relaxed")
    ).draw(WEEK)
    desk.stock(made_up(first="2024-W02")[[*range(300)] * 30].with_columns(text=pl.lit("")))
    assert "have no text" in desk.draw("2024-W02")


@pytest.mark.slow
def test_flags_on_later_messages_are_pointed_out(desk):
    said = desk.stock(as_messages(made_up(), pl.lit("normal"), pl.col("verdict"))).draw(WEEK)
    assert "joined in order: 100%" in said
    assert f"counted as not flagged: {made_up().filter(verdict='urgent').height}." in said


@pytest.mark.slow
def test_init_suggests_signals_and_takes_several_costly_classes(desk):
    is_urgent = pl.col("truth") == "urgent"
    level = pl.when(verdict="urgent").then(NUMBER % 2 + 1).otherwise(3)
    rows = made_up(1, 1000).with_columns(
        verdict=pl.format("P{}", level),
        was_reopened=NUMBER % 9 == 0,
        queue=pl.when(is_urgent).then(pl.lit("risk")).otherwise(pl.lit("general")),
        label="truth",
    )
    source = desk.stock(rows).folder / "inquiries.parquet"
    desk("init", source, "--costly", "p1", "--costly", "P2", "--timezone", "UTC", "--force")
    written = tomllib.loads(desk.path.read_text())
    assert written["source"]["columns"]["signals"] == ["was_reopened", "queue"]
    assert written["classes"]["costly"] == ["P1", "P2"]
    assert "50 to review" in desk.draw(WEEK)


def test_several_costly_classes_have_one_recall_and_each_its_own(desk):
    cells = {
        **{("P1", "P1"): 6, ("P1", "P2"): 3, ("P1", "P3"): 1},
        **{("P2", "P2"): 5, ("P2", "P3"): 5, ("P3", "P1"): 2, ("P3", "P3"): 18},
    }
    truth, verdict = zip(
        *(cell for cell, count in cells.items() for _ in range(count)), strict=True
    )
    rows = made_up(1, 40).with_columns(truth=pl.Series(truth), verdict=pl.Series(verdict))
    desk.stock(rows).configure(classes={"all": ["P3", "P2", "P1"], "costly": ["P1", "P2"]})
    assert "(16 flagged)" in desk.draw(WEEK)
    desk.label()
    report = desk.json("report")
    assert [report["pooled"][it] for it in ("tp", "fn", "fp", "tn")] == [14, 6, 2, 18]
    assert [
        (it["value"], it["labelled"], it["recall"]["value"]) for it in report["recall_by_class"]
    ] == [
        ("P1", 10, 0.9),
        ("P2", 10, 0.5),
    ]
    assert len(report["misses"]) == 6
    rows.write_csv(file := desk.folder / "labelled.csv")
    scoring = ("score", file, "--predicted", "verdict", "--actual", "truth", "--costly", "p1")
    scored = desk.json(*scoring, "--costly", "P2")
    assert (scored["classes"], scored["recall"]["value"]) == (["P1/P2", "P3"], 0.7)
    assert "no class 'P9'" in desk.refusal(*scoring, "--costly", "P9")
    assert "70 of every 100 P1/P2 inquiries" in desk("status")
    assert "90.0%" in desk("status")
    assert "drawn for the costly class 'P1/P2'" in desk.configure(classes={"costly": "P1"}).refusal(
        "status"
    )


@pytest.mark.slow
def test_a_drop_over_several_costly_classes_raises_the_one_alarm(desk):
    def split(name):
        return (
            pl.when(pl.col(name) == "urgent")
            .then(pl.format("P{}", pl.col("id").hash(len(name)) % 2 + 1))
            .otherwise(name)
        )

    rows = made_up(6, 1000, drift_after=0).with_columns(
        truth=split("truth"), verdict=split("verdict")
    )
    desk.stock(rows).configure(
        classes={"all": ["P1", "P2", "normal"], "costly": ["P1", "P2"]},
        alerts={"recall_floor": 0.9},
    )
    desk.backfill("2024-W01", "2024-W06").label()
    status = desk.json("status")
    assert status["alarm"]["state"] == "alarmed"
    truth = rows.group_by("truth").agg((pl.col("verdict") != "normal").mean())
    for it in status["recall_by_class"]:
        assert it["recall"]["low"] < dict(truth.rows())[it["value"]] < it["recall"]["high"]
