"""The recall alarm: evidence of a drop, accumulated over weeks.

An e-detector, after Shin, Ramdas and Rinaldo, "E-detectors: a nonparametric framework for
sequential change detection".
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from triage_audit.metrics.estimates import sample_of
from triage_audit.metrics.formulas import evaluate
from triage_audit.metrics.intervals import plausible_tables
from triage_audit.metrics.tally import Tally, pool

Reference = Literal["baseline", "floor"]

BASELINE_WEEKS = 12
_BETS = np.array([0.05, 0.1, 0.2, 0.4])
_THRESHOLD: dict[Reference, float] = {"baseline": 100.0, "floor": 1000.0}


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
    if floor is not None:
        detectors.append(list(_detect(weeks, 0, floor, "floor")))
    if baseline:
        tables = plausible_tables(sample_of(pool([weeks[index] for index in baseline])))[0]
        reference = float(np.quantile(np.nan_to_num(evaluate(tables)["recall"]), 0.1))
        start = max(baseline) + 1
        detectors.append([Reading()] * start + list(_detect(weeks, start, reference, "baseline")))
    return [
        max(readings, key=lambda reading: (reading.below is not None, reading.evidence))
        for readings in zip(*detectors, strict=True)
    ]


def _detect(
    weeks: Sequence[Tally], start: int, recall: float, name: Reference
) -> Iterator[Reading]:
    odds = recall / max(1 - recall, 1e-3)
    evidence, began, alarmed = np.zeros(len(_BETS)), start, False
    for index, week in enumerate(weeks[start:], start):
        if week.labelled.all():
            if evidence.mean() < 1 and not alarmed:
                began = index
            unit = week.weight[week.flagged].sum() or week.weight.max()
            steps = np.where(week.flagged, -1, odds * week.weight / unit)
            growth = np.minimum(np.log1p(np.outer(_BETS, steps)) @ week.costly, 50)
            evidence = np.minimum((evidence + 1) * np.exp(growth), 100 * _THRESHOLD[name])
        level = float(evidence.mean() / _THRESHOLD[name])
        alarmed = level >= (0.1 if alarmed else 1)
        yield Reading(level, name, began) if alarmed else Reading(level)
