from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from support.tallies import tally
from triage_audit.metrics.measurement.estimates import estimate
from triage_audit.metrics.measurement.tally import pool


def test_no_miss_seen_never_gives_zero_width():
    week = tally((0, 400, 10, 10), (1, 100, 100, 0), (2, 4500, 30, 0))
    recall = estimate(pool([week] * 12)).metrics["recall"]
    assert recall.low < 0.95
    assert recall.value == recall.high == 1


def test_a_week_reviewed_whole_has_no_sampling_error():
    recall = estimate(tally((0, 10, 10, 8), (1, 30, 30, 2))).metrics["recall"]
    assert recall.low == recall.value == recall.high == 0.8


def test_a_complete_week_adds_no_error_to_sampled_ones():
    sampled = tally((0, 400, 10, 8), (1, 4600, 40, 1))
    alone = estimate(sampled).metrics["misses"]
    both = estimate(pool([sampled, tally((0, 90, 90, 80), (1, 900, 900, 20))])).metrics["misses"]
    assert (both.low, both.high) == pytest.approx((alone.low + 20, alone.high + 20))


def test_weeks_are_pooled_by_their_weighted_counts():
    small, large = tally((0, 10, 10, 10), (1, 90, 90, 10)), tally((0, 90, 90, 90), (1, 9, 9, 0))
    assert estimate(pool([small, large])).metrics["recall"].value == pytest.approx(100 / 110)


def test_a_stratum_without_labels_leaves_recall_undefined_or_wider():
    gap = tally((0, 400, 10, 8), (1, 100, 10, 4), (2, 4500, 0, 0))
    full = tally((0, 400, 10, 8), (1, 100, 10, 4), (2, 4500, 30, 0))
    metrics = estimate(gap).metrics
    assert metrics["recall"].value is None
    assert metrics["recall"].reason
    assert metrics["precision"].value == 0.8
    lows = [estimate(pool([full, other])).metrics["recall"].low for other in (gap, full)]
    assert lows[0] < lows[1]


@pytest.mark.parametrize("right", [0, 3, 6])
def test_precision_matches_clopper_pearson(right):
    found = estimate(tally((0, 10**6, 6, right), (1, 10**7, 44, 1))).metrics["precision"]
    exact = binomtest(right, 6).proportion_ci()
    assert (found.low, found.high) == pytest.approx((exact.low, exact.high), abs=0.02)


def test_a_capped_pull_widens_the_interval():
    whole = tally((0, 80, 6, 6), (1, 18, 3, 3), (2, 1800, 41, 0))
    capped = replace(whole, pulled=np.array([80.0, 3, 297]))
    lows = [estimate(pool([week] * 4)).metrics["misses"].low for week in (capped, whole)]
    assert lows[0] < 0.8 * lows[1]


def test_only_like_strata_stand_in_for_each_other():
    """The numbers 1 and 2 mean other ranks in a week of 10 labels than in one of 50."""
    usual = tally(
        (0, 400, 10, 8), (1, 46, 5, 2), (2, 92, 4, 1), (3, 184, 4, 0), (4, 322, 3, 0),
        (5, 736, 4, 0), (6, 3220, 20, 0),
    )  # fmt: skip
    small = tally((0, 400, 2, 2), (1, 460, 3, 0), (2, 4140, 0, 0))
    alone, both = (estimate(pool([usual] * 11 + more)).metrics["recall"] for more in ([], [small]))
    assert both == alone
    assert both.value == pytest.approx(320 / (320 + 18.4 + 23), abs=0.003)


def test_an_unknown_label_may_be_anything():
    strata = (0, 400, 10, 8), (1, 100, 6, 0), (2, 4500, 30, 0)
    skipped = estimate(pool([tally(*strata, unknown={1: 4})] * 12))
    bounds = [
        estimate(pool([tally(strata[0], (1, 100, 10, misses), strata[2])] * 12)).metrics["recall"]
        for misses in (4, 0)
    ]
    recall = skipped.metrics["recall"]
    assert (recall.low, recall.high, skipped.unknown) == (bounds[0].low, bounds[1].high, 48)
