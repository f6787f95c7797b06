"""What one week's labels say against a reference recall r.

The evidence is the payoff of a bet (Waudby-Smith and Ramdas, "Estimating means of bounded random
variables by betting"). With a price p that is fixed before the labels are seen:

    each catch among the week's inquiries multiplies the stake by  exp(−p)
    each labelled miss of weight w multiplies it by  1 + w × (1 − exp(−p)) × r / (1 − r)

If C catches are expected, their factors average exp(−C × (1 − exp(−p))). At recall r,
C × (1 − r) / r misses are expected, and their factors average the inverse of that. So the bet is
fair at r and loses above it, wherever in the ranking the misses lie.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.measurement.tally import Tally

STAKES = np.array([0.375, 0.75, 1.5, 3.0, 6.0, 12.0])
"""Each is about what the log of the payoff loses in a week in which no miss is found."""
RAISING = slice(2, None)
"""The stakes that can raise the alarm. The smaller ones only judge a recovery."""
RECENT_WEEKS = 11
"""How many earlier weeks say what to expect of a week's flags."""


@dataclass(frozen=True)
class Flags:
    """One week's flagged inquiries."""

    inquiries: float
    flagged: float
    labelled: float
    caught: float

    @classmethod
    def of(cls, week: Tally) -> Flags:
        counts = (float(it @ week.flagged) for it in (week.size, week.labelled, week.costly))
        return cls(float(week.size.sum()), *counts)

    @property
    def share(self) -> float:
        return self.flagged / max(self.inquiries, 1)


def log_payoffs(week: Tally, earlier: Sequence[Flags], recalls: Floats) -> Floats:
    """By reference recall and stake, the log of the evidence that the week's recall is lower."""
    flags, earlier = Flags.of(week), earlier[-RECENT_WEEKS:]
    if flags.flagged and not flags.labelled:
        return np.zeros((len(recalls), len(STAKES)))
    precision = (sum(it.caught for it in earlier) + 0.75) / (sum(it.labelled for it in earlier) + 1)
    expected = precision * flags.inquiries * median(it.share for it in [*earlier, flags])
    weight = max(flags.flagged, 1) / max(flags.labelled, 1)
    price = np.minimum(
        -np.log1p(-np.minimum(STAKES / max(expected, 1e-9), 0.5)),
        0.75 / (weight * (1 - precision)),
    )
    # The catches' factor, in logs. Their number is unknown, so it starts from the expected
    # precision, and each labelled flag corrects it up or down by its weight.
    cost = (
        price * flags.flagged * precision
        - flags.caught * np.log1p(-price * weight * (1 - precision))
        - (flags.labelled - flags.caught) * np.log1p(price * weight * precision)
    )
    odds = recalls / np.maximum(1 - recalls, 1e-3)
    prizes = np.log1p((odds[:, None] * -np.expm1(-price))[:, :, None] * week.weight)
    payoffs = prizes @ (week.costly * ~week.flagged) - cost
    if not week.labelled.all():  # a stratum without labels can show no miss, so stake only half
        payoffs = np.logaddexp(payoffs, 0) - np.log(2)
    return np.asarray(payoffs)


def winnings(logs: Floats) -> Floats:
    """What a stake of 1 has become, split evenly among the raising stakes on the last axis."""
    capped = np.minimum(logs[..., RAISING], 50)
    return np.asarray(np.exp(capped).mean(axis=-1))
