"""95% intervals for any function of a weighted confusion table.

Each stratum's cell shares are drawn from a Dirichlet distribution, after Webber, "Approximate
recall confidence intervals". As in the Clopper–Pearson interval, each bound also allows for an
observation that the sample happened not to hold: the pessimistic tables get a further miss and
false flag where they weigh most, the optimistic ones a further right verdict in every stratum.
"""

from dataclasses import dataclass

import numpy as np

from triage_audit.metrics.arrays import Floats

DRAWS = 4000
TAIL = 0.025
# (verdict, label, observations). The lower bound adds 0.5 unseen misses: enough for the promised
# coverage, while 1.0 would only widen the interval.
_PESSIMISTIC = ((0, 1, 1.0), (1, 0, 0.5))
_OPTIMISTIC = ((0, 0, 1.0), (1, 1, 0.5))


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, or nulls with the reason."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str | None = None

    def per(self, count: float) -> Estimate:
        if self.value is None or self.low is None or self.high is None:
            return self
        return Estimate(self.value / count, self.low / count, self.high / count)


@dataclass(frozen=True)
class WeightedCounts:
    """Weighted counts by stratum, verdict and label."""

    total: Floats
    """The inquiries that each cell stands for."""
    effective: Floats
    """The number of equally weighted labels that would make the cell as certain."""
    heaviest: Floats
    """By stratum and verdict, the weight of one more label; 0 where none could occur."""
    unseen: Floats
    """By stratum, the share left unlabelled: 0 means no sampling error."""
    size_error: Floats
    """By stratum, the relative variance of its size, as after a capped pull."""
    outside: Floats
    """By stratum, the inquiries outside the segment that `total` describes."""
    effective_outside: Floats


def plausible_tables(sample: WeightedCounts, *, draws: int = DRAWS) -> Floats:
    """Population tables that fit the sample, indexed by side (pessimistic first) and draw."""
    rng = np.random.default_rng(0)
    sides = np.zeros((2, draws, *sample.total.shape[1:]))
    heaviest = (sample.heaviest * np.sqrt(sample.unseen)[:, None]).argmax(axis=0)
    varies = (sample.total.any(axis=(1, 2)) | (sample.outside > 0)) & (sample.unseen > 0)
    sides += sample.total[~varies].sum(axis=0)
    for stratum in np.flatnonzero(varies):
        total = sample.total[stratum]
        cells = np.zeros(sides.shape[1:])
        for verdict, label in zip(*total.nonzero(), strict=True):
            shape = sample.effective[stratum, verdict, label]
            cells[:, verdict, label] = rng.gamma(shape, total[verdict, label] / shape, draws)
        noise = np.sqrt(sample.unseen[stratum])
        error, outside = sample.size_error[stratum], sample.outside[stratum]
        size = (total.sum() + outside) * (rng.gamma(1 / error, error, draws) if error > 1e-9 else 1)
        if shape := sample.effective_outside[stratum]:
            outside = rng.gamma(shape, outside / shape, draws)
        for tables, additions in zip(sides, (_PESSIMISTIC, _OPTIMISTIC), strict=True):
            drawn = cells.copy()
            for verdict, label, count in additions:
                weight = sample.heaviest[stratum, verdict]
                if weight and (verdict == label or heaviest[verdict] == stratum):
                    drawn[:, verdict, label] += rng.gamma(count, weight, draws)
            drawn *= (size / (np.einsum("dvl->d", drawn) + outside))[:, None, None]
            tables += noise * drawn + (1 - noise) * total
    return sides


def bracket(value: float, simulated: Floats, reason: str, *, tail: float = TAIL) -> Estimate:
    """`value` with the outer quantiles of each side's simulated values."""
    if np.isnan(value):
        return Estimate(reason=reason)
    ordered = np.sort(np.where(np.isnan(simulated), value, simulated))
    outer = int(tail * (ordered.shape[-1] - 1))
    bounds = ordered[..., [outer, -1 - outer]]
    low, high = min(bounds.min(), value), max(bounds.max(), value)
    return Estimate(round(value, 12), round(float(low), 12), round(float(high), 12))
