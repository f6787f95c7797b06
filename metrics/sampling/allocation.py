"""How a week's labels are shared among its strata.

Neyman allocation ("On the two different aspects of the representative method") for the variance
of recall. Each stratum's rate of misses comes from a curve fitted to earlier weeks' labels, so
labels go to the top of the ranking for as long as misses are found there, and spread out if not.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from triage_audit.metrics.arrays import Floats, Ints
from triage_audit.metrics.measurement.tally import FLAGGED, Tally, meanings, rank_ranges

Method = Literal["risk", "uniform"]

_LEAST_CHANCE = 0.53
"""The chance of review for an inquiry that was not flagged, against uniform sampling's.

Half is promised. A little more narrows the interval, whose width the heaviest weight sets.
"""

_CUTS = {
    30: (0.01, 0.03, 0.07, 0.14, 0.3),
    24: (0.015, 0.05, 0.12, 0.3),
    16: (0.025, 0.1, 0.3),
    0: (0.1,),
}
"""By least sample size, the shares of the ranking at which one stratum ends and the next starts."""
_LEAST_FLAGGED_SHARE = 0.12
_MEMORY = 26
"""How many of the latest weeks teach the allocation."""
_DILUTIONS = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0])
"""Candidate ranking qualities d: the top d/(1+d) of the ranking holds half of the misses.

d = 1 is random order.
"""
_DILUTION_PRIOR = np.array([2, 4, 4, 2, 1, 0.5, 1.1])
_RECALLS = np.array([0.6, 0.75, 0.85, 0.9, 0.95])
_CURVE_MISSES = 3.0
"""How many misses found in a stratum count for as much as the fitted curve."""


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
    least = np.ceil(_LEAST_CHANCE * sample_size * size / size.sum()).astype(np.int64)
    least[FLAGGED] = round(_LEAST_FLAGGED_SHARE * sample_size)
    least = np.minimum(np.maximum(least, 2), pulled)
    spread = _spread(size, rank_ranges(rank_cuts(sample_size, method)), tallies)
    return _apportion(sample_size, size * spread, least, pulled)


def _spread(size: Floats, ranks: Floats, tallies: Sequence[Tally]) -> Floats:
    """By stratum, the standard deviation of what one label adds to the error of recall."""
    labelled, costly = np.zeros((2, len(size)))
    if tallies:
        rows = Tally.joined(tallies[-_MEMORY:])
        is_like = meanings(np.arange(len(size)), ranks)[:, None] == rows.meaning
        labelled, costly = is_like @ rows.labelled, is_like @ rows.costly
    curve = _fitted_rates(size, labelled, costly)
    rate = (costly + _CURVE_MISSES) / (labelled + _CURVE_MISSES / curve)
    rate[FLAGGED] = (costly[FLAGGED] + 1) / (labelled[FLAGGED] + 2)
    # The binomial spread √(p(1−p)), but with 1−p at least 0.5 outside the flagged stratum: one that
    # is nearly all misses today would otherwise get too few labels to show a change.
    is_unflagged = np.arange(len(size)) != FLAGGED
    rest = np.maximum(1 - rate, 0.5 * is_unflagged)
    spread = np.sqrt(rate * rest)
    recall = np.clip(size[FLAGGED] * rate[FLAGGED] / (size @ rate), 0.8, 0.95)
    spread[FLAGGED] *= (1 - recall) / recall
    return np.asarray(spread)


def _fitted_rates(size: Floats, labelled: Floats, costly: Floats) -> Floats:
    """Each stratum's share of misses, averaged over rankings and recalls by how well they fit."""
    unflagged = np.arange(len(size)) != FLAGGED
    rest = size * unflagged
    rank = rest.cumsum() / max(rest.sum(), 1)
    found = rank / (rank + _DILUTIONS[:, None] * (1 - rank))
    found[:, 1:] -= found[:, :-1].copy()
    misses = max(size[FLAGGED], 0.02 * size.sum()) * (1 / _RECALLS - 1)
    rates = np.clip(misses[:, None, None] * found / np.maximum(rest, 1), 1e-5, 0.6)
    fit = (costly * np.log(rates) + (labelled - costly) * np.log1p(-rates)) @ unflagged
    belief = _DILUTION_PRIOR * np.exp(fit - fit.max())
    return np.asarray(np.einsum("rd,rds->s", belief / belief.sum(), rates))


def _apportion(labels: int, shares: Floats, least: Ints, most: Ints) -> Ints:
    """Whole numbers between the bounds that minimise the sum of shares² / labels.

    Wright, "The equivalence of Neyman optimum allocation for sampling and equal proportions for
    apportioning the U.S. House of Representatives".
    """
    spare = labels - least.sum()
    held = least[:, None] + np.arange(spare)
    priority = np.where(held < most[:, None], shares[:, None] ** 2 / (held**2 + held + 1e-9), -1)
    winners = np.argsort(-priority, axis=None, kind="stable")[:spare] // (spare or 1)
    return least + np.bincount(winners, minlength=len(least))
