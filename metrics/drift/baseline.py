"""The recall that a stretch of weeks vouches for, with its one odd week set aside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.drift.evidence import Flags, log_payoffs, winnings
from triage_audit.metrics.measurement.tally import Tally, pool

BASELINE_WEEKS = 12
FEWEST_WEEKS = 3
"""With fewer, one odd week could not be told from the others."""

_DRAWS = 2000
_QUANTILE = 0.1
_EARLY_QUANTILE = 0.01
"""Stricter, since every length of a short baseline is one more chance to overrate recall."""
_HOPEFUL_QUANTILE = 0.25
"""Used in its place once the flagged share has fallen to `_FEWER_FLAGS` of what it was."""
_FEWER_FLAGS = 0.85
_UNSEEN_MISSES = 0.35
"""What the baseline allows for misses that its thinnest-sampled stratum may have hidden."""
_FEW_MISSES, _UNSEEN_AMONG_FEW = 5, 0.6
"""With so few misses found, nothing shows that the ranking leads to them, so it allows for more."""
_TOLERANCE = 1.25
"""However precise the baseline, this many times its misses for each catch is not yet a drop."""
_FEWEST_CATCHES = 10
_DROP = 0.2
_ODD_EVIDENCE = 20.0
_SURGE = 1.5


@dataclass(frozen=True)
class Level:
    """A recall to hold later weeks against."""

    recall: float
    hopeful: float = 0.0
    flagged_share: float = 0.0

    def given(self, flagged_share: float) -> float:
        """A short baseline vouches for little, unless the model has since flagged clearly less."""
        return self.hopeful if flagged_share < _FEWER_FLAGS * self.flagged_share else self.recall


@dataclass(frozen=True)
class Baseline:
    weeks: tuple[int, ...] = ()
    odd: int | None = None
    """A week that is left out of `weeks`, being unlike all of them."""
    level: Level | None = None
    """A cautious figure, which the true recall very likely exceeds. None on too little evidence."""
    stands: bool = False
    """It has its weeks, and is precise enough that a drop of 0.2 would fall below `level`."""


def learn(weeks: Mapping[int, Tally]) -> Baseline:
    """Unknown labels count against the model, so that settling them cannot look like a drop."""
    worst = {index: week.at_worst() for index, week in weeks.items()}
    odd = _odd_week(worst) if len(worst) >= FEWEST_WEEKS else None
    kept = tuple(index for index in weeks if index != odd)
    catches = sum(Flags.of(worst[index]).caught for index in kept)
    if len(weeks) < FEWEST_WEEKS or catches < _FEWEST_CATCHES:
        return Baseline(kept, odd)
    plausible = _plausible_recalls([worst[index] for index in kept])
    if len(kept) < BASELINE_WEEKS:
        share = median(Flags.of(worst[index]).share for index in kept)
        low, hopeful = (_cautious(plausible, it) for it in (_EARLY_QUANTILE, _HOPEFUL_QUANTILE))
        return Baseline(kept, odd, Level(low, hopeful, share))
    recall = _cautious(plausible, _QUANTILE)
    if any(week.unknown.any() for week in weeks.values()):
        plausible = _plausible_recalls([weeks[index].at_best() for index in kept])
    likely = float(np.median(plausible))
    return Baseline(kept, odd, Level(recall), stands=recall > likely - min(_DROP, 0.6 * likely))


def is_surge(week: Flags, others: Sequence[Flags]) -> bool:
    """Whether far more was flagged than in any of the `others`, as in a flood of one inquiry."""
    if len(others) < FEWEST_WEEKS - 1:
        return False
    expected = max(other.share for other in others) * week.inquiries
    return bool(week.flagged > max(_SURGE * expected, expected + 4 * np.sqrt(expected + 1)))


def _odd_week(weeks: Mapping[int, Tally]) -> int | None:
    """The week with a surge of flags or, failing that, with far more misses than the others."""
    flags = {index: Flags.of(week) for index, week in weeks.items()}

    def others(index: int) -> list[Flags]:
        return [other for place, other in flags.items() if place != index]

    def missed_share(index: int) -> float:
        week = weeks[index]
        return float(week.weight @ (week.costly * ~week.flagged)) / flags[index].inquiries

    busiest = max(flags, key=lambda index: flags[index].share)
    if is_surge(flags[busiest], others(busiest)):
        return busiest
    worst = max(weeks, key=missed_share)
    rest = [week for index, week in weeks.items() if index != worst]
    usual = _cautious(_plausible_recalls(rest, _DRAWS // 8), _QUANTILE)
    evidence = winnings(log_payoffs(weeks[worst], others(worst), np.array([usual])))
    return worst if evidence[0] >= _ODD_EVIDENCE else None


def _cautious(plausible: Floats, quantile: float) -> float:
    low, middle = np.quantile(plausible, [quantile, 0.5])
    return float(min(low, middle / (middle + _TOLERANCE * (1 - middle))))


def _plausible_recalls(weeks: Sequence[Tally], draws: int = _DRAWS) -> Floats:
    """Draws of the recall behind `weeks`.

    The weeks stand for a steady state, so like strata are merged, and a week reviewed whole
    still has chance in it.
    """
    pooled = pool(weeks).with_gaps_filled()
    _, merged = np.unique(pooled.meaning, return_inverse=True)
    size, flagged = np.bincount(merged, pooled.size), np.bincount(merged, pooled.flagged) > 0
    weight = pooled.weight
    # Kish's effective sample size, since a partly labelled week's labels weigh more.
    labelled = size**2 / np.maximum(np.bincount(merged, weight * pooled.size), 1e-9)
    labelled[np.bincount(merged, pooled.labelled) == 0] = 0
    costly = labelled * np.bincount(merged, weight * pooled.costly) / size
    prior = np.where(flagged | (labelled == 0), 0.5, 1e-9)
    thinnest = np.argmax(size / np.maximum(labelled, 1) * (prior < 0.5))
    misses = pooled.costly @ ~pooled.flagged
    prior[thinnest] += _UNSEEN_MISSES if misses >= _FEW_MISSES else _UNSEEN_AMONG_FEW
    rng = np.random.default_rng(0)
    totals = size * rng.beta(costly + prior, labelled - costly + 0.5, (draws, len(size)))
    return np.asarray(totals @ flagged / np.maximum(totals.sum(axis=1), 1e-12))
