"""The recall alarm: evidence of a drop, accumulated over weeks.

An e-detector, after Shin, Ramdas and Rinaldo, "E-detectors: a nonparametric framework for
sequential change detection".
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.evidence import log_payoffs, plausible_recalls
from triage_audit.metrics.tally import Tally

Reference = Literal["baseline", "floor"]

BASELINE_WEEKS = 12
_STAKES = np.array([0.375, 0.75, 1.5, 3.0, 6.0, 12.0])
_RAISING = slice(2, None)
"""The stakes that can raise the alarm. The smaller ones only judge a recovery."""
_BASELINE_QUANTILE = 0.1
_TOLERANCE = 1.25
"""However precise the baseline, this many times its misses for each catch is not yet a drop."""
_THRESHOLD: dict[Reference, float] = {"baseline": 80.0, "floor": 1000.0}
"""The baseline's is lower because its recall is already a cautious one."""
_RECOVERY = 4.0
"""The log evidence that a drop must give back before the alarm clears."""
_MOST_EVIDENCE = 100.0


@dataclass(frozen=True)
class Reading:
    """The alarm at the end of one week."""

    evidence: float = 0.0
    """As a share of what raises the alarm."""
    below: Reference | None = None
    """While the alarm stands, what recall has fallen below."""
    began: int | None = None
    """While the alarm stands, the index of the week in which the drop most likely began."""


def watch(weeks: Sequence[Tally], *, baseline: Sequence[int], floor: float | None) -> list[Reading]:
    """One reading for each of `weeks`: the closed weeks with labels, in calendar order.

    `baseline` holds the indexes of the baseline's weeks, and is empty while it is being learned.
    A floor is watched from the first week, the baseline from the week after its last.
    """
    detectors = [[Reading()] * len(weeks)]
    if floor is not None and weeks:
        detectors.append(list(_detect(weeks, 0, floor, "floor")))
    if baseline:
        cautious = _cautious_recall([weeks[index] for index in baseline])
        detectors.append(list(_detect(weeks, max(baseline) + 1, cautious, "baseline")))
    return [
        max(readings, key=lambda reading: (reading.below is not None, reading.evidence))
        for readings in zip(*detectors, strict=True)
    ]


def _cautious_recall(baseline: Sequence[Tally]) -> float:
    low, middle = np.quantile(plausible_recalls(baseline), [_BASELINE_QUANTILE, 0.5])
    return float(min(low, middle / (middle + _TOLERANCE * (1 - middle))))


def _detect(
    weeks: Sequence[Tally], start: int, recall: float, name: Reference
) -> Iterator[Reading]:
    """From week `start`, wait for a drop below `recall`, then for its recovery, and so on."""
    payoffs = log_payoffs(weeks, recall, _STAKES)
    yield from [Reading()] * start
    while start < len(weeks):
        # A bet is opened every week; the evidence is the sum of what all of them have won.
        earned = payoffs[start:, _RAISING].cumsum(axis=0)
        opened = payoffs[start:, _RAISING] - earned
        won = earned + np.logaddexp.accumulate(opened, axis=0)
        evidence = np.exp(np.minimum(won, 50)).mean(axis=1) / _THRESHOLD[name]
        raised = int(np.argmax(np.append(evidence, 1) >= 1))
        yield from (Reading(float(level)) for level in evidence[:raised])
        if raised == len(evidence):
            return
        by_start = opened[: raised + 1] + earned[raised]
        began = int(np.logaddexp.reduce(by_start, axis=1).argmax())
        since = payoffs[start + began :].cumsum(axis=0)
        cleared = raised + _weeks_to_recovery(since[raised - began :])
        for level in np.clip(evidence[raised:cleared], 1, _MOST_EVIDENCE):
            yield Reading(float(level), name, start + began)
        start += cleared


def _weeks_to_recovery(earned: Floats) -> int:
    """How long an alarm stands, given each stake's log winnings since the drop began.

    At the stake that suits the drop best, a loss is a likelihood ratio in favour of recovery, so
    this is Page's CUSUM in reverse. Hindsight flatters large stakes, and they would clear the alarm
    on a few quiet weeks, so each is docked one week's loss and the next smaller one is used.
    """
    peak = np.maximum.accumulate(earned, axis=0)
    stake = np.maximum((peak - _STAKES).argmax(axis=1) - 1, 0)
    lost = (peak - earned)[np.arange(len(earned)), stake]
    return int(np.argmax(np.append(lost, np.inf) >= _RECOVERY))
