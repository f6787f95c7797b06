import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import tallies
from triage_audit.metrics.sampling.allocation import allocate
from triage_audit.metrics.sampling.strata import MIN_SAMPLE_SIZE, design, draw
from triage_audit.ranking.clues import Lessons
from triage_audit.ranking.risk import built_in_sources, rank


def drawn(week, *, earlier=(), seed=0, scale=1, method="risk"):
    flags, rng = week["flagged"].sum(), np.random.default_rng(seed)
    risk = (
        rank(week, Lessons(), built_in_sources()).risk
        if method == "risk" and week.height > 50
        else None
    )
    totals = flags, (week.height - flags) * scale
    options = {"sample_size": 50, "tallies": earlier, "rng": rng, "method": method}
    return draw(design(week["flagged"].to_numpy(), risk, totals=totals, **options), rng)


@pytest.fixture
def week():
    return tallies.texts(1500, np.random.default_rng(0))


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
    inquiries = tallies.population(dilution=1e-4, rows=5000)
    totals = flags * scales[0], others * (scales[1] if others >= sample_size else 1)
    week = design(
        np.arange(flags + others) < flags,
        rng.random(others),
        totals=totals,
        sample_size=sample_size,
        tallies=tallies.audited(inquiries, 4 * sharp, rng, labels=sample_size),
        rng=rng,
    )
    occupied = week.size > 0
    assert week.sampled.sum() == min(sample_size, flags + others)
    assert week.sampled[occupied].all()
    chances = week.sampled[1:][occupied[1:]] / week.size[1:][occupied[1:]]
    assert chances.min() >= 0.5 * min(sample_size / sum(totals), 1)


def test_allocation_follows_the_misses_and_falls_back_towards_uniform():
    def labels_at_the_top(dilution):
        weeks = tallies.audited(tallies.population(dilution=dilution), 20, np.random.default_rng(0))
        size = weeks[-1].size
        return allocate(size, size.astype(int), sample_size=50, tallies=weeks, method="risk")[1:4]

    # The top three strata hold 7% of the ranking, and each gets at least two labels.
    assert labels_at_the_top(tallies.GOOD).sum() >= 12
    assert labels_at_the_top(tallies.USELESS).sum() <= 7


def test_tallies_of_another_design_do_not_steer_the_allocation(week):
    outside = [tallies.tally((0, 100, 100, 80), (1, 900, 900, 400))]
    assert drawn(week, earlier=outside).strata.equals(drawn(week).strata)
