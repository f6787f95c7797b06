import numpy as np
import polars as pl
import pytest

from support import tallies
from triage_audit.ranking.ngrams import Ngrams
from triage_audit.ranking.risk import Lessons, combine, risk_of


def share_of_misses_on_top(week, lessons):
    rest = week.filter(~pl.col("flagged"))
    top = np.argsort(-risk_of(week, lessons))[: 2 * rest["costly"].sum()]
    return rest["costly"][top].sum() / rest["costly"].sum()


@pytest.fixture
def week():
    return tallies.texts(1500, np.random.default_rng(0))


@pytest.mark.parametrize("phrases", [tallies.ENGLISH, tallies.JAPANESE])
def test_text_alone_ranks_misses_in_the_first_week(phrases):
    week = tallies.texts(1500, np.random.default_rng(0), phrases=phrases)
    assert share_of_misses_on_top(week, Lessons()) > 0.9


def test_a_blind_spot_is_not_learned_away(week):
    reference = week.with_columns(week=pl.int_range(pl.len()) % 12)
    later = tallies.texts(1500, np.random.default_rng(1))
    later = later.with_columns(pl.col("flagged") & ~pl.col("text").str.contains("fraud"))
    confidently_wrong = later.with_columns(score=(~pl.col("costly")).cast(pl.Float64) / 10)
    assert share_of_misses_on_top(confidently_wrong, Lessons(reference)) > 0.9


def test_labels_teach_what_the_model_never_flagged(week):
    blind = week.with_columns(flagged=False)
    assert share_of_misses_on_top(blind, Lessons()) < 0.5
    labelled = tallies.texts(100, np.random.default_rng(1))
    assert share_of_misses_on_top(blind, Lessons(labelled=labelled)) > 0.9


def test_the_score_ranks_when_there_is_no_text(week):
    scored = week.with_columns(text=None, score=pl.col("costly").cast(pl.Float64))
    assert share_of_misses_on_top(scored, Lessons()) == 1


def test_an_inquiry_without_a_score_is_ranked_by_its_text():
    risk = combine(np.array([9.0, 1, 2, 3]), np.array([np.nan, 0.1, 0.2, 0.3]))
    assert list(np.argsort(-risk)) == [0, 3, 2, 1]


def test_a_text_has_the_same_ngrams_whatever_its_neighbours():
    together = Ngrams.of(pl.Series(["", "ab", "😀 stolen card", "x"]))
    for text, start, end in zip(
        ["", "ab", "😀 stolen card", "x"], together.offsets, together.offsets[1:], strict=False
    ):
        assert list(together.buckets[start:end]) == list(Ngrams.of(pl.Series([text])).buckets)
