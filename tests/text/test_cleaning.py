import html

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage_audit.text.cleaning import Cleaner
from triage_audit.text.passages import passages_of

CLEANER = Cleaner(["urgent", "normal", "긴급", "P1", "very_high", "1"], cleans=True, masks=True)
INTRODUCTION = "On Mon, 2 Jan 2024 at 09:00, Support <help@example.com> wrote:"


def readable(text):
    return CLEANER.readable(pl.Series([text], dtype=pl.String))[0]


@pytest.mark.parametrize(
    "text",
    [
        None,
        "",
        "a < b and c > d",
        "if a<b and c>d, it is urgent",
        "I typed <script>alert(1)</script> and <img src=x onerror=alert(1)>",
        "Write to <me@example.com>  today.\r\n\r\nAT&T &amp; co",
        'My page shows <div> as text.\nx = "<b>" fails',
        "Where does </div> go?",
        "My list:\n- urgent\n- normal",
        "From: Seoul\nit never arrived, urgent",
    ],
)
def test_plain_text_stays_as_it_is(text):
    assert readable(text) == text


@pytest.mark.parametrize(
    ("mail", "text"),
    [
        (
            "<html><head><title>Mail</title><style>p{margin:0}</style></head><body>"
            "<p class=MsoNormal>My <b>ca</b>rd was\r\n stolen&nbsp;&amp; used.<o:p></o:p></p>"
            "<!--[if mso]>junk<![endif]--><p>Thanks</p><script>track()</script></body></html>",
            "My card was stolen & used.\nThanks",
        ),
        ("one<br>two<BR/><br>three", "one\ntwo\n\nthree"),
        ("<table><tr><td>Paid</td><td>20</td></tr><tr><td>Due</td></tr></table>", "Paid 20\nDue"),
        ("My card<br>\nis gone\nand <b>used</b>", "My card\nis gone\nand used"),
        ("<div>log:<pre>line 1\nline 2</pre></div>", "log:\nline 1\nline 2"),
        ("<p>a < b, says <me@example.com></p>", "a < b, says <me@example.com>"),
        ("<p>It shows <style> and my money is gone</p>", "It shows <style> and my money is gone"),
        ("<p>before <!-- after</p>", "before <!-- after"),
        ("<p>&lt;/p&gt; is missing</p>", "</p> is missing"),
        ('<p><img src="a.png"><img src="pixel" width="1"></p>', "[image]"),
        ("<div>카드를&#32;분실했어요</div>", "카드를 분실했어요"),
    ],
)  # fmt: skip
def test_html_becomes_text(mail, text):
    assert readable(mail) == text


@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), min_size=1))
def test_no_word_of_a_mail_is_lost(words):
    mail = "".join(f"<div><span>say {html.escape(word)}</span></div>" for word in words)
    assert readable(mail).replace("> say", "say").split("\n") == [f"say {it}" for it in words]


@pytest.mark.parametrize(
    ("mail", "text"),
    [
        (
            f"Urgent!\n{INTRODUCTION}\n> Priority: URGENT\n> > My card is gone\nIt is urgent.",
            f"Urgent!\n> {INTRODUCTION}\n> Priority: [class]\n> > My card is gone\nIt is urgent.",
        ),
        (
            "<p>Any news?</p><blockquote><p>Filed as <b>normal</b></p>abnormal</blockquote>urgent",
            "Any news?\n> Filed as [class]\n> abnormal\nurgent",
        ),
        (
            "Hi\n-----Original Message-----\nRated very high, P1, not P10",
            "Hi\n> -----Original Message-----\n> Rated [class], [class], not P10",
        ),
        (
            "Hi\nFrom: Support\nSent: 1/2/2024 1:30\nLevel 1. Paid 1.50",
            "Hi\n> From: Support\n> Sent: 1/2/2024 1:30\n> Level [class]. Paid 1.50",
        ),
        (
            "Hi\nOn Monday, Support <\nhelp@example.com> wrote:\nnormal",
            "Hi\nOn Monday, Support <\n> help@example.com> wrote:\n> [class]",
        ),
        (
            "긴급해요\n2024년 2월 2일 (금) 오전 9:00, 고객센터님이 작성:\n긴급으로 접수",
            "긴급해요\n> 2024년 2월 2일 (금) 오전 9:00, 고객센터님이 작성:\n> [class]으로 접수",
        ),
        ("네\n--- 원본 메시지 ---\n등급: 긴급", "네\n> --- 원본 메시지 ---\n> 등급: [class]"),
    ],
)  # fmt: skip
def test_quoted_history_is_kept_apart_without_its_classes(mail, text):
    assert readable(mail) == text


def test_a_later_message_loses_only_what_reads_as_a_verdict():
    said = ["This is urgent!", "Priority set to Urgent.", "긴급으로 분류했습니다"]
    assert CLEANER.without_verdicts(pl.Series(said)).to_list() == [
        "This is urgent!",
        "Priority set to [class].",
        "[class]으로 분류했습니다",
    ]


def test_passages_are_short_lines_and_the_sentences_of_long_ones():
    filler = "It cost 3.50 " + "and so on " * 20 + "again."
    texts = ["Hi.\nMy card is\ngone. Help!\n> Hi.", f"{filler} 도와주세요？네", None, "x" * 500]
    assert passages_of(pl.Series(texts)).rows() == [
        *[(0, "Hi."), (0, "My card is gone. Help!")],
        *[(1, filler), (1, "도와주세요？"), (1, "네")],
        *[(3, "x" * 400), (3, "x" * 100)],
    ]
