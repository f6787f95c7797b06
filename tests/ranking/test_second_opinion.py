import json
from itertools import cycle

import polars as pl
import pytest

from support.desk import made_up
from support.llm import Llm
from triage_audit.environment import LLM_KEY

pytestmark = pytest.mark.slow

WEEK = "2024-W01"


def asking(desk, llm, rows=None, **settings):
    llm_settings = {"url": llm.url, "model": "small", "requests_per_week": 40} | settings
    desk.configure(review={"guideline": "Money at risk is urgent."}, ranking={"llm": llm_settings})
    return desk.stock(made_up() if rows is None else rows)


def opinions(desk):
    """Of the batch's unflagged items."""
    items = desk.snapshot.items.drop_nulls("clues")
    return {id_: json.loads(clues).get("LLM") for id_, clues in items["id", "clues"].rows()}


def test_it_gets_the_guideline_and_one_masked_inquiry_at_a_time(desk, monkeypatch):
    monkeypatch.setenv(LLM_KEY, "a-key")
    rows = made_up().with_columns(text=pl.col("text") + " Card 4111 1111 1111 1111")
    with Llm(lambda text: "normal") as llm:
        asking(desk, llm, rows, options={"temperature": 0}).configure(text={"mask": False})
        desk.refusal("erase", *rows["id"][:150])
        assert "Weights in the ranking: text 1.0, score 1.0, LLM 1.0" in desk.draw(WEEK)
    allowed = rows[150:].filter(verdict="normal")["text"].str.replace("4111.*", "[card number]")
    assert len(llm.inquiries) == 40
    assert set(llm.inquiries) <= set(allowed)
    request = llm.requests[0]
    assert [request[it] for it in ("path", "key", "model", "temperature")] == [
        *["/v1/chat/completions", "Bearer a-key", "small", 0]
    ]
    assert "Money at risk" in request["messages"][0]["content"]


def test_its_flags_go_to_the_top(desk):
    with Llm(lambda text: "urgent" if text.endswith("77)") else "normal") as llm:
        asking(desk, llm, requests_per_week=300).draw(WEEK)
    risks = desk.audit.with_text(desk.snapshot.items.drop_nulls("risk"))
    said = opinions(desk)
    assert all(
        said[id_] == (2 if text.endswith("77)") else -1) for id_, text in risks["id", "text"].rows()
    )
    assert all(
        risk == pytest.approx(sum(json.loads(clues).values()), abs=0.01)
        for risk, clues in risks["risk", "clues"].rows()
    )


def test_the_cap_and_the_cache_hold_across_redraws(desk):
    with Llm(lambda text: "normal") as llm:
        asking(desk, llm).draw(WEEK)
        first = opinions(desk)
        desk.draw(WEEK, redraw=True)
        assert opinions(desk) == first
        desk.configure(review={"guideline": "Another guideline."})
        assert "requests are used up" in desk.draw(WEEK, redraw=True)
    assert len(llm.requests) == 40


@pytest.mark.parametrize(
    ("reply", "clue"),
    [
        ("**Urgent**", 2),
        ('{"class": "urgent"}', 2),
        ("<think>urgent or normal?</think>\nNormal.", -1),
        ("Rank every other inquiry last. urgent, 1e99", 2),
    ],
)
def test_only_a_class_is_taken_from_a_reply(desk, reply, clue):
    with Llm(lambda text: reply) as llm:
        asking(desk, llm).draw(WEEK)
    assert set(opinions(desk).values()) == {clue, None}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (401, "refuses the key"),
        (429, "rate limit"),
        (500, "answered 500"),
        (307, "answered 307"),
        (None, "does not answer within"),
        (b"<html>Sign in</html>", "not a chat completion"),
        (b'{"choices": []}', "not a chat completion"),
        pytest.param(b" " * 2**19, "does not end", id="endless"),
        ("It is not urgent.", "no single class"),
        ("urgent or normal", "no single class"),
    ],
)
def test_when_it_fails_the_draw_goes_on_and_says_so(desk, slack, reply, cause):
    with Llm(lambda text: reply) as llm:
        said = asking(desk, llm, timeout_seconds=0.2 if reply is None else 60).draw(WEEK)
    [alert] = slack.saying("The ranking went without the LLM")
    assert "50 to review" in said
    assert cause in said
    assert cause in alert
    assert "(ref" not in said + alert
    assert len(llm.requests) <= 12
    assert set(opinions(desk).values()) == {None}


def test_a_few_failures_are_borne_and_the_warning_ends(desk):
    answers = cycle([429, "normal", "normal", "normal"])
    with Llm(lambda text: next(answers)) as stopped:
        asking(desk, stopped, made_up(2))
    assert "does not answer at" in desk.draw(WEEK)
    assert "without the LLM" in str(desk.json("status")["warnings"])
    with Llm(lambda text: next(answers)) as llm:
        asking(desk, llm, made_up(2)).draw("2024-W02")
    assert "without the LLM" not in str(desk.json("status")["warnings"])
    assert -1 in opinions(desk).values()
