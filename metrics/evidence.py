"""What each week's labels say against a reference recall.

A week's evidence is the payoff of a bet that there are more misses for each catch than the
reference allows (Waudby-Smith and Ramdas, "Estimating means of bounded random variables by
betting"). While recall is at or above the reference, the payoff averages at most 1, wherever in
the ranking the misses lie.
"""

from collections.abc import Sequence

import numpy as np

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.tally import Tally, pool

_RECENT_WEEKS = 12
_DRAWS = 4000
_UNSEEN_MISSES = 0.35
"""What the baseline allows for misses that its thinnest-sampled stratum may have hidden."""


def plausible_recalls(weeks: Sequence[Tally]) -> Floats:
    """Draws of the recall behind a baseline's weeks.

    The weeks stand for a steady state, so like strata are merged, and a week reviewed whole
    still has chance in it.
    """
    pooled = pool(weeks)
    _, merged = np.unique(pooled.stratum, return_inverse=True)
    size, flagged = np.bincount(merged, pooled.size), np.bincount(merged, pooled.flagged) > 0
    weight = pooled.weight
    # Kish's effective sample size, since a partly labelled week's labels weigh more.
    labelled = size**2 / np.maximum(np.bincount(merged, weight * pooled.size), 1e-9)
    labelled[np.bincount(merged, pooled.labelled) == 0] = 0
    costly = labelled * np.bincount(merged, weight * pooled.costly) / size
    prior = np.where(flagged | (labelled == 0), 0.5, 1e-9)
    prior[np.argmax(size / np.maximum(labelled, 1) * (prior < 0.5))] += _UNSEEN_MISSES
    rng = np.random.default_rng(0)
    totals = size * rng.beta(costly + prior, labelled - costly + 0.5, (_DRAWS, len(size)))
    return np.asarray(totals @ flagged / np.maximum(totals.sum(axis=1), 1e-12))


def log_payoffs(weeks: Sequence[Tally], recall: float, stakes: Floats) -> Floats:
    """By week and stake, the log of the evidence that recall is below `recall`.

    A stake is about what the log loses in a week in which no miss is found.
    """
    rows = Tally.joined(weeks)
    week = np.repeat(np.arange(len(weeks)), [len(tally.stratum) for tally in weeks])

    def weekly(values: Floats) -> Floats:
        return np.bincount(week, values, len(weeks)).astype(np.float64)

    is_flagged = rows.flagged
    flagged, labelled, caught = (
        weekly(values * is_flagged)[:, None] for values in (rows.size, rows.labelled, rows.costly)
    )
    inquiries = weekly(rows.size)[:, None]
    # The bet is sized before this week's labels are seen.
    precision = (_recent(caught) - caught + 0.75) / (_recent(labelled) - labelled + 1)
    expected = precision * inquiries * _recent(flagged) / np.maximum(_recent(inquiries), 1)
    weight = np.maximum(flagged, 1) / np.maximum(labelled, 1)
    price = np.minimum(  # of one catch among all of the week's inquiries
        -np.log1p(-np.minimum(stakes / np.maximum(expected, 1e-9), 0.5)),
        0.75 / (weight * (1 - precision)),
    )

    # Catches are paid for at their expected number, and each flagged label corrects that.
    payoffs = (
        -price * flagged * precision
        + caught * np.log1p(-price * weight * (1 - precision))
        + (labelled - caught) * np.log1p(price * weight * precision)
    )
    odds = recall / max(1 - recall, 1e-3)
    prize = np.log1p(-np.expm1(-price[week]) * odds * rows.weight[:, None])
    np.add.at(payoffs, week, prize * (rows.costly * ~is_flagged)[:, None])

    # A stratum without labels can show no miss, so such a week stakes only half.
    has_gap = weekly((rows.labelled == 0).astype(np.float64)) > 0
    payoffs[has_gap] = np.logaddexp(payoffs[has_gap], 0) - np.log(2)
    return np.where((flagged > 0) & (labelled == 0), 0.0, payoffs)


def _recent(values: Floats) -> Floats:
    """Each week's sum over itself and the weeks just before."""
    sums = values.cumsum(axis=0)
    sums[_RECENT_WEEKS:] -= sums[:-_RECENT_WEEKS].copy()
    return sums
