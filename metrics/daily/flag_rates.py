"""How often the AI usually leaves look-alikes unflagged, and what a day says against that.

A look-alike is an inquiry that reads like those the AI used to flag. Look-alikes are counted in
bands of likeness, so a day with more urgent inquiries, or more doubtful ones, moves no rate.
A day's counts are indexed by band, then by flagged (0) or not (1).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from triage_audit.metrics.arrays import Bools, Floats, Ints

BANDS = np.array([0.35, 0.7, 1.0, 1.5, 2.5])
"""Where each band ends in the ranking by likeness, in multiples of the usual flagged share."""
DAY_ROWS = 1000
"""A busier day is counted on a random sample of this many inquiries."""
_LOST_SHARE, _ODDS_FACTOR = 0.18, 2.2
"""Two ways for recall to fall by about 0.2: a blind spot loses this share of every band's flags,
and a stricter threshold divides the odds of a flag by this. The watch looks for their mean."""
_LOSSES = np.array([0, 0.03, 0.08, 0.15, 0.25, 0.4, 0.6, 0.8, 0.97])
"""Candidates for the share of a band's flags that were lost."""
_TOLERATED = 0.03
"""Losing this share of the flags is no drop: a month's mix of topics can do as much."""
_WILD = 25.0
"""A day this many variances from the others, such as an outage, is no part of what is usual."""


def copy_weights(is_copy: Bools) -> Floats:
    """Near-copies among a day's look-alikes count as one, and a flood of them as none."""
    copies = is_copy.sum(axis=1)
    is_flood = copies > max(4, (1 / copies).sum() / 3)
    return np.asarray(~is_flood / copies)


def count_day(band: Ints, flagged: Bools, weight: Floats) -> Floats:
    return np.bincount(2 * band + ~flagged, weight, 2 * len(BANDS)).reshape(-1, 2).astype(float)


@dataclass(frozen=True)
class Excess:
    """The share of unflagged look-alikes that would have been flagged before a change."""

    shares: Floats
    """By candidate and band."""
    belief: Floats
    """How well each candidate fits the counts; they sum to 1 in each band."""

    @property
    def likely(self) -> Floats:
        return np.asarray((self.shares * self.belief).sum(axis=0))


@dataclass(frozen=True)
class Usual:
    unflagged: Floats
    """By band, the share that is not flagged."""
    dispersion: float
    """How many times more the days vary than counting noise alone would make them."""
    day: Floats
    """By band, the look-alikes of an average day."""

    @classmethod
    def of(cls, days: Floats) -> Self:
        squares, variances = _residuals(days, _rates(days))
        scores = squares / np.maximum(variances, 1)
        days = days[scores <= _WILD * max(2 * np.median(scores), 1)]
        rates = _rates(days)
        squares, variances = _residuals(days, rates)
        dispersion = max(squares.sum() / max(variances.sum(), 1e-9), 1)
        # A rate that history happened to understate would make every later day look bad.
        inquiries = days.sum(axis=(0, 2))
        error = np.sqrt(dispersion * rates * (1 - rates) / (inquiries + 1))
        cautious = np.minimum(rates + 0.5 * error + 0.5 / (inquiries + 2), (1 + rates) / 2)
        return cls(cautious, dispersion, inquiries / len(days))

    @property
    def after_a_drop(self) -> Floats:
        return _lowered(self.unflagged)

    def evidence(self, counts: Floats, other: Floats) -> float:
        """The log likelihood ratio of a day's counts, for the `other` rates against the usual."""
        flagged = counts[:, 0] @ np.log((1 - other) / (1 - self.unflagged))
        return float(flagged + counts[:, 1] @ np.log(other / self.unflagged)) / self.dispersion

    def rates_in(self, days: Floats) -> Floats:
        """The unflagged shares of `days`, drawn towards a drop's where a band has few inquiries."""
        total = days.sum(axis=0)
        return np.asarray((total[:, 1] + 10 * self.after_a_drop) / (total.sum(axis=1) + 10))

    def excess_in(self, days: Floats) -> Excess:
        total = days.sum(axis=0)
        rates = self.unflagged + _LOSSES[:, None] * (1 - self.unflagged)
        tolerated = self.unflagged + _TOLERATED * (1 - self.unflagged)
        fit = (total[:, 0] * np.log1p(-rates) + total[:, 1] * np.log(rates)) / self.dispersion
        belief = np.exp(fit - fit.max(axis=0))
        return Excess(np.maximum(1 - tolerated / rates, 0), belief / belief.sum(axis=0))

    def first_changed(self, days: Floats) -> int:
        """The day from which the last of `days` stand out most, in standard errors."""
        weight = _weights(self.unflagged)
        excess = (days[:, :, 1] - days.sum(axis=2) * self.unflagged) @ weight
        _, variances = _residuals(days, self.unflagged)
        since = np.cumsum(excess[::-1]) / np.sqrt(np.cumsum(variances[::-1]) + 1e-9)
        return len(days) - 1 - int(since.argmax())

    @property
    def daily_evidence(self) -> float:
        """What an average day is expected to add after a drop."""
        after = self.after_a_drop
        return self.evidence(self.day[:, None] * np.column_stack([1 - after, after]), after)


def _rates(days: Floats) -> Floats:
    total = days.sum(axis=0)
    return np.asarray((total[:, 1] + 0.5) / (total.sum(axis=1) + 1))


def _lowered(rates: Floats) -> Floats:
    blind = rates + _LOST_SHARE * (1 - rates)
    stricter = rates * _ODDS_FACTOR / (rates * _ODDS_FACTOR + 1 - rates)
    return (blind + stricter) / 2


def _weights(rates: Floats) -> Floats:
    """By band, how much more an unflagged look-alike says for a drop than a flagged one."""
    after = _lowered(rates)
    return np.asarray(np.log(after / rates * (1 - rates) / (1 - after)))


def _residuals(days: Floats, rates: Floats) -> tuple[Floats, Floats]:
    """By day, the squared excess of unflagged look-alikes, and its binomial variance."""
    weight, inquiries = _weights(rates), days.sum(axis=2)
    excess = (days[:, :, 1] - inquiries * rates) @ weight
    return excess**2, inquiries @ (rates * (1 - rates) * weight**2)
