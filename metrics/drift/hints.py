"""Early warnings that need no labels: a week's volume or flagged share far from its history.

A week is compared with a prediction interval on a log scale. Its width comes from how much the
earlier weeks really swung, and is never less than counting noise alone would make it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from triage_audit.metrics.arrays import Bools, Floats

LEAST_WEEKS = 4
"""With less history than this, no week is unusual."""

_MEMORY = 26
_NORMAL_QUANTILE = 3.3  # one ordinary week in a thousand lies further out
_LEAST_VOLUME_CHANGE = np.log(1.5)
_LEAST_ODDS_CHANGE = np.log(1.2)


@dataclass(frozen=True)
class Hint:
    """A figure that is far from its median over the latest weeks."""

    kind: Literal["volume", "flagged_share"]
    usual: float
    now: float


def unusual(history: Sequence[tuple[int, int]], inquiries: int, flagged: int) -> list[Hint]:
    """Hints about this week, given earlier weeks' (inquiries, flagged), oldest first."""
    earlier = [week for week in history if week[0] > 0][-_MEMORY:]
    if len(earlier) < LEAST_WEEKS:
        return []
    totals, flags = np.array([*earlier, (inquiries, flagged)], dtype=np.float64).T
    hints = []
    volume = float(np.median(totals[:-1]))
    if _is_far(np.log(totals + 0.5), np.full_like(totals, 1 / volume), _LEAST_VOLUME_CHANGE):
        hints.append(Hint("volume", volume, float(inquiries)))
    if inquiries:
        smoothed = (flags[:-1].sum() + 0.5) / (totals[:-1].sum() + 1)
        log_odds = np.log((flags + 0.5) / (totals - flags + 0.5))
        noise = 1 / (totals * smoothed * (1 - smoothed))
        # The log odds of a count near zero vary more than the usual share predicts, so this week's
        # variance is raised to the geometric mean of the two estimates.
        own_noise = 1 / (flagged + 0.5) + 1 / (inquiries - flagged + 0.5)
        noise[-1] = max(noise[-1], np.sqrt(noise[-1] * own_noise))
        if _is_far(log_odds, noise, _LEAST_ODDS_CHANGE):
            share = float(np.median(flags[:-1] / totals[:-1]))
            hints.append(Hint("flagged_share", share, flagged / inquiries))
    return hints


def _is_far(values: Floats, noise: Floats, least_change: float) -> bool:
    """Whether the last value is far from the others; `noise` is each one's counting variance."""
    deviations = values - np.median(values[:-1])
    earlier = np.abs(deviations[:-1])
    # Cap each deviation at five times the typical one. One outage would otherwise widen the
    # interval for half a year.
    earlier = np.minimum(earlier, 5 * max(np.median(earlier), np.sqrt(np.median(noise))))
    freedom = len(earlier) - 1
    swing = max(earlier @ earlier / freedom - noise[:-1].mean(), 0)
    spread = np.sqrt((swing + noise[-1]) * (1 + 1.5 / len(earlier)))
    # Student's quantile by the first term of its Cornish–Fisher expansion.
    quantile = _NORMAL_QUANTILE * (1 + (_NORMAL_QUANTILE**2 + 1) / (4 * freedom))
    return bool(abs(deviations[-1]) > max(quantile * spread, least_change))


def off_threshold(score: Floats, flagged: Bools) -> float:
    """The verdicts that even the best threshold on `score` gets wrong, for each flagged inquiry.

    It is 0 where the verdict is the model's own threshold on its score.
    """
    _, place = np.unique(score, return_inverse=True)
    flagged_below = np.append(0, np.bincount(place, flagged).cumsum())
    others_below = np.append(0, np.bincount(place, ~flagged).cumsum())
    return float((flagged_below + others_below[-1] - others_below).min() / flagged.sum())
