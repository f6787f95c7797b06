"""Evidence of a drop, added up over weeks, and of the recovery from it.

An e-detector, after Shin, Ramdas and Rinaldo, "E-detectors: a nonparametric framework for
sequential change detection". A bet with a stake of 1 opens every week and is never withdrawn:

    evidence = Σ over the bets of Π over the weeks since it opened of that week's payoff

A bet's best week counts for at most `_MOST_OF_ONE_WEEK`, so that no single week raises the alarm.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.drift.baseline import Level
from triage_audit.metrics.drift.evidence import RAISING, STAKES, Flags, log_payoffs, winnings
from triage_audit.metrics.measurement.tally import Tally

_MOST_OF_ONE_WEEK = np.log(8.0)
_RECOVERY = 4.0
"""The log evidence that a drop must give back before the alarm clears."""
_MOST_EVIDENCE = 100.0
_BEST, _WORST = 0, 1
"""The two readings of unknown labels. Only the best case raises, and only the worst clears."""


@dataclass
class _Drop:
    """A raised alarm. Its arrays are log winnings by stake, of the bet that had won most."""

    bet: int
    won: Floats
    peak: Floats

    def has_recovered(self) -> bool:
        """Page's CUSUM in reverse: at the stake that suits the drop, a loss favours recovery.

        The stake that looks best afterwards tends to be too large, and would clear the alarm too
        soon. So each is docked one week's loss, and the next smaller one is used.
        """
        stake = max(int((self.peak - STAKES).argmax()) - 1, 0)
        return bool(self.peak[stake] - self.won[stake] >= _RECOVERY)


class Detector:
    """Waits for a drop, then for its recovery, and so on."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self.is_suspect = False
        """Whether the latest week would have raised the alarm, if one week could."""
        self._start_over()

    def _start_over(self) -> None:
        self._opened: list[int] = []
        self._levels: list[Level] = []
        self._shares: list[float] = []
        # Log winnings by reading of the unknown labels, bet and stake.
        self._won = self._best_week = np.zeros((2, 0, len(STAKES)))
        self._drop: _Drop | None = None

    @property
    def began(self) -> int | None:
        """While the alarm stands, the week in which the drop most likely began."""
        return self._opened[self._drop.bet] if self._drop else None

    @property
    def evidence(self) -> float:
        """As a share of what raises the alarm."""
        level = self._evidence(_BEST)
        return min(max(level, 1), _MOST_EVIDENCE) if self._drop else level

    @property
    def may_have_dropped(self) -> bool:
        """Whether the alarm would be raised if every unknown label went against the model."""
        return self._evidence(_WORST) >= 1

    def add(
        self, index: int, week: Tally, earlier: Sequence[Flags], level: Level, *, may_clear: bool
    ) -> None:
        """Open a bet against `level`, and settle every bet on `week`."""
        self._opened.append(index)
        self._levels.append(level)
        self._shares.append(Flags.of(week).share)
        # For each bet, the mean flagged share of the weeks since it opened.
        since = np.cumsum(self._shares[::-1])[::-1] / np.arange(len(self._shares), 0, -1)
        recalls = np.array([it.given(share) for it, share in zip(self._levels, since, strict=True)])
        best = log_payoffs(week.at_best(), earlier, recalls)
        worst = log_payoffs(week.at_worst(), earlier, recalls) if week.unknown.any() else best
        payoffs, fresh = np.stack([best, worst]), np.zeros((2, 1, len(STAKES)))
        self._won = np.concatenate([self._won, fresh], axis=1) + payoffs
        self._best_week = np.maximum(np.concatenate([self._best_week, fresh], axis=1), payoffs)
        if drop := self._drop:
            drop.won = drop.won + (worst[drop.bet] if may_clear else np.maximum(worst[drop.bet], 0))
            drop.peak = np.maximum(drop.peak, drop.won)
            if drop.has_recovered():
                self._start_over()
        elif self._evidence(_BEST) >= 1:
            bet = int(np.logaddexp.reduce(self._won[_BEST, :, RAISING], axis=1).argmax())
            self._drop = _Drop(bet, self._won[_BEST, bet], self._won[_BEST, bet])
        self.is_suspect = not self._drop and bool(winnings(best[-1]) >= self._threshold)

    def _evidence(self, case: int) -> float:
        excess = np.maximum(self._best_week[case] - _MOST_OF_ONE_WEEK, 0)
        return float(winnings(self._won[case] - excess).sum()) / self._threshold
