import made_up
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage_audit.metrics.allocation import allocate
from triage_audit.metrics.ngrams import Ngrams
from triage_audit.metrics.ranking import combine
from triage_audit.metrics.sampling import MIN_SAMPLE_SIZE, History, design, draw, risk_of


def drawn(week, *, sample_size=50, history=None, seed=0, scale=1, method="risk"):
    flags = week["flagged"].sum()
    return draw(
        week,
        flagged_total=flags,
        unflagged_total=(week.height - flags) * scale,
        sample_size=sample_size,
        history=history or History(),
        rng=np.random.default_rng(seed),
        method=method,
    )


def share_of_misses_on_top(week, history):
    rest = week.filter(~pl.col("flagged"))
    top = np.argsort(-risk_of(week, history))[: 2 * rest["costly"].sum()]
    return rest["costly"][top].sum() / rest["costly"].sum()


@pytest.fixture
def week():
    return made_up.texts(1500, np.random.default_rng(0))


@pytest.mark.parametrize("phrases", [made_up.ENGLISH, made_up.JAPANESE])
def test_text_alone_ranks_misses_in_the_first_week(phrases):
    week = made_up.texts(1500, np.random.default_rng(0), phrases=phrases)
    assert share_of_misses_on_top(week, History()) > 0.9


def test_a_blind_spot_is_not_learned_away(week):
    reference = week.with_columns(week=pl.int_range(pl.len()) % 12)
    later = made_up.texts(1500, np.random.default_rng(1))
    later = later.with_columns(pl.col("flagged") & ~pl.col("text").str.contains("fraud"))
    confidently_wrong = later.with_columns(score=(~pl.col("costly")).cast(pl.Float64) / 10)
    assert share_of_misses_on_top(confidently_wrong, History(reference)) > 0.9


def test_labels_teach_what_the_model_never_flagged(week):
    blind = week.with_columns(flagged=False)
    assert share_of_misses_on_top(blind, History()) < 0.5
    labelled = made_up.texts(100, np.random.default_rng(1))
    assert share_of_misses_on_top(blind, History(labelled=labelled)) > 0.9


def test_the_score_ranks_when_there_is_no_text(week):
    scored = week.with_columns(text=None, score=pl.col("costly").cast(pl.Float64))
    assert share_of_misses_on_top(scored, History()) == 1


def test_an_inquiry_without_a_score_is_ranked_by_its_text():
    risk = combine(np.array([9.0, 1, 2, 3]), np.array([np.nan, 0.1, 0.2, 0.3]))
    assert list(np.argsort(-risk)) == [0, 3, 2, 1]


def test_a_text_has_the_same_ngrams_whatever_its_neighbours():
    together = Ngrams.of(pl.Series(["", "ab", "😀 stolen card", "x"]))
    for text, start, end in zip(
        ["", "ab", "😀 stolen card", "x"], together.offsets, together.offsets[1:], strict=False
    ):
        assert list(together.buckets[start:end]) == list(Ngrams.of(pl.Series([text])).buckets)


def test_equal_seeds_give_equal_draws(week):
    first = drawn(week).items
    drawn(week.head(500))  # replaces the cached text model
    assert drawn(week).items.equals(first)
    assert not drawn(week, seed=1).items.equals(first)


@pytest.mark.parametrize("method", ["risk", "uniform"])
@pytest.mark.parametrize("rows", [0, 1, 50, 51, 400])
@pytest.mark.parametrize(
    "change",
    [{}, {"flagged": False}, {"flagged": True}, {"text": None}, {"text": pl.lit("")}],
    ids=["usual", "nothing flagged", "all flagged", "null text", "empty text"],
)
def test_odd_weeks_are_drawn(week, change, rows, method):
    result = drawn(week.head(rows).with_columns(**change), method=method, scale=3)
    assert result.items["row"].n_unique() == result.items.height == min(rows, 50)
    assert result.strata["pulled"].sum() == rows
    stands_for = (1 / result.items["inclusion_probability"]).sum()
    assert stands_for == pytest.approx(result.strata["size"].sum())


@given(
    flags=st.integers(0, 700),
    others=st.integers(1, 3000),
    scales=st.tuples(st.integers(1, 1000), st.integers(1, 1000)),
    sample_size=st.integers(MIN_SAMPLE_SIZE, 600),
    sharp=st.booleans(),
)
def test_there_is_no_blind_zone(flags, others, scales, sample_size, sharp):
    rng = np.random.default_rng(0)
    inquiries = made_up.population(dilution=1e-4, rows=5000)
    totals = flags * scales[0], others * (scales[1] if others >= sample_size else 1)
    week = design(
        np.arange(flags + others) < flags,
        rng.random(others),
        totals=totals,
        sample_size=sample_size,
        tallies=made_up.audited(inquiries, 4 * sharp, rng, labels=sample_size),
        rng=rng,
    )
    occupied = week.size > 0
    assert week.sampled.sum() == min(sample_size, flags + others)
    assert week.sampled[occupied].all()
    chances = week.sampled[1:][occupied[1:]] / week.size[1:][occupied[1:]]
    assert chances.min() >= 0.5 * min(sample_size / sum(totals), 1)


def test_allocation_follows_the_misses_and_falls_back_towards_uniform():
    def labels_at_the_top(dilution):
        weeks = made_up.audited(made_up.population(dilution=dilution), 20, np.random.default_rng(0))
        size = weeks[-1].size
        return allocate(size, size.astype(int), sample_size=50, tallies=weeks, method="risk")[1:4]

    # The top three strata hold 7% of the ranking, and each gets at least two labels.
    assert labels_at_the_top(made_up.GOOD).sum() >= 12
    assert labels_at_the_top(made_up.USELESS).sum() <= 7


def test_tallies_of_another_design_do_not_steer_the_allocation(week):
    outside = History(tallies=[made_up.tally((0, 100, 100, 80), (1, 900, 900, 400))])
    assert drawn(week, history=outside).strata.equals(drawn(week).strata)
