"""How a week's labels are shared among its strata.

Neyman allocation ("On the two different aspects of the representative method") for the variance
of recall. Each stratum's rate of misses is a prior guess updated with earlier weeks' labels, so
labels go to the top of the ranking for as long as misses are found there, and spread out if not.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from triage_audit.metrics.arrays import Floats, Ints
from triage_audit.metrics.tally import FLAGGED, Tally

Method = Literal["risk", "uniform"]

LEAST_CHANCE = 0.5
"""The chance of review for an inquiry that was not flagged, against uniform sampling's."""

_CUTS = {30: (0.015, 0.05, 0.12, 0.3), 16: (0.04, 0.25), 0: (0.12,)}
"""By least sample size, the shares of the ranking at which one stratum ends and the next starts."""
_LEAST_FLAGGED_SHARE = 0.12
_MEMORY = 26
"""How many of the latest weeks teach the allocation."""
_PRIOR_RECALL = 0.85
_PRIOR_MISSES = 1.0
"""How many misses found in a stratum count for as much as the prior."""
_PRIOR_TILT = 0.25
"""The prior puts a share x ** tilt of the misses in the top x of the ranking."""


def rank_cuts(sample_size: int, method: Method) -> Floats:
    """Where to cut the ranking. A small sample supports fewer strata."""
    if method == "uniform":
        return np.zeros(0)
    return np.array(next(cuts for least, cuts in _CUTS.items() if sample_size >= least))


def allocate(
    size: Floats, pulled: Ints, *, sample_size: int, tallies: Sequence[Tally], method: Method
) -> Ints:
    """Labels for each stratum, given its `size` in the source and its `pulled` rows.

    Both are indexed by stratum, and hold 0 for one that is empty this week.
    """
    if pulled.sum() <= sample_size:
        return pulled
    if method == "uniform":
        return _apportion(sample_size, size, np.minimum(2, pulled), pulled)
    least = np.ceil(LEAST_CHANCE * sample_size * size / size.sum()).astype(np.int64)
    least[FLAGGED] = round(_LEAST_FLAGGED_SHARE * sample_size)
    least = np.minimum(np.maximum(least, 2), pulled)
    return _apportion(sample_size, size * _spread(size, tallies), least, pulled)


def _spread(size: Floats, tallies: Sequence[Tally]) -> Floats:
    """By stratum, the standard deviation of what one label adds to the error of recall."""
    labelled, costly = np.zeros((2, len(size)))
    alike = [week for week in tallies[-_MEMORY:] if week.stratum.max(initial=0) == len(size) - 1]
    if alike:
        stratum = np.concatenate([week.stratum for week in alike])
        counts = np.concatenate([week.counts for week in alike])
        labelled = np.bincount(stratum, counts.sum(axis=(1, 2)))
        costly = np.bincount(stratum, counts[:, :, 0].sum(axis=1))
    prior = _prior_rates(size)
    rate = (costly + _PRIOR_MISSES) / (labelled + _PRIOR_MISSES / prior)
    rate[FLAGGED] = (costly[FLAGGED] + 1) / (labelled[FLAGGED] + 2)
    # A stratum that is nearly all misses today is still worth watching.
    spread = np.sqrt(rate * np.maximum(1 - rate, 0.5 * (np.arange(len(size)) != FLAGGED)))
    recall = np.clip(size[FLAGGED] * rate[FLAGGED] / (size @ rate), 0.5, 0.95)
    spread[FLAGGED] *= (1 - recall) / recall
    return np.asarray(spread)


def _prior_rates(size: Floats) -> Floats:
    """The share of each stratum expected to be misses before any label is in."""
    rest = np.where(np.arange(len(size)) == FLAGGED, 0, size)
    misses = max(size[FLAGGED], 0.02 * size.sum()) * (1 / _PRIOR_RECALL - 1)
    shares = np.diff((rest.cumsum() / max(rest.sum(), 1)) ** _PRIOR_TILT, prepend=0)
    return np.clip(misses * shares / np.maximum(rest, 1), 1e-4, 0.5)


def _apportion(labels: int, shares: Floats, least: Ints, most: Ints) -> Ints:
    """Whole numbers between the bounds that minimise the sum of shares² / labels.

    Wright, "The equivalence of Neyman optimum allocation for sampling and equal proportions for
    apportioning the U.S. House of Representatives".
    """
    spare = labels - least.sum()
    held = least[:, None] + np.arange(spare)
    priority = np.where(held < most[:, None], shares[:, None] ** 2 / (held**2 + held + 1e-9), -1)
    winners = np.argsort(-priority, axis=None, kind="stable")[:spare] // max(spare, 1)
    return least + np.bincount(winners, minlength=len(least))
