"""Audits of weeks whose every label is known, run on counts instead of rows.

A known week is a `Tally` of all of its pulled inquiries, with a row for every stratum, empty or
not.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from triage_audit.metrics.alarm import BASELINE_WEEKS, watch
from triage_audit.metrics.allocation import Method, allocate
from triage_audit.metrics.arrays import Floats, Ints
from triage_audit.metrics.tally import Tally

HORIZON = 52
"""How many weeks an alarm is waited for."""


def tabulate(
    members: Sequence[Ints], size: Floats, cells: Ints, shape: tuple[int, int] = (2, 2)
) -> Tally:
    """Count each stratum's rows; `cells` holds each row's place in a flattened table."""
    counts = [np.bincount(cells[rows], minlength=shape[0] * shape[1]) for rows in members]
    return Tally(np.arange(len(members)), size, np.reshape(counts, (-1, *shape)).astype(float))


def resample(population: Tally, inquiries: int, rng: np.random.Generator) -> Iterator[Tally]:
    """Endless known weeks, drawn with replacement from a stratified population."""
    shares = population.counts.ravel() / population.counts.sum()
    while True:
        counts = rng.multinomial(inquiries, shares).reshape(population.counts.shape).astype(float)
        yield Tally(population.stratum, counts.sum(axis=(1, 2)), counts)


def review(week: Tally, sampled: Ints, rng: np.random.Generator) -> Tally:
    """The labels of a simple random sample of each stratum of a known week."""
    cells = week.counts.reshape(len(sampled), -1).astype(np.int64)
    counts = [
        rng.multivariate_hypergeometric(row, labels)
        for row, labels in zip(cells, sampled, strict=True)
    ]
    table = np.reshape(counts, week.counts.shape).astype(np.float64)
    return occupied(Tally(week.stratum, week.size, table, week.labelled))


def occupied(week: Tally) -> Tally:
    """Without its empty strata, as a stored batch is."""
    return week.only(week.size > 0)


def audit(
    weeks: Iterable[Tally],
    *,
    sample_size: int,
    rng: np.random.Generator,
    method: Method = "risk",
    earlier: Sequence[Tally] = (),
    learns: bool = True,
    completed: Callable[[Ints], Ints] = lambda sampled: sampled,
) -> Iterator[Tally]:
    """Allocate and review known weeks one by one.

    A backfill never `learns` from labels. `completed` says how many of each stratum's items the
    reviewers get round to.
    """
    tallies = list(earlier)
    for week in weeks:
        sampled = allocate(
            week.size,
            week.labelled.astype(np.int64),
            sample_size=sample_size,
            tallies=tallies if learns else (),
            method=method,
        )
        tallies.append(review(week, completed(sampled), rng))
        yield tallies[-1]


def weeks_to_alarm(
    baseline: Sequence[Tally], later: Iterable[Tally], floor: float | None = None
) -> float:
    """How many of the `later` weeks it takes to raise the alarm; infinite beyond the horizon."""
    weeks, later = list(baseline), iter(later)
    for waited in (6, 12, 24, HORIZON):  # most drops are caught early, so look before going on
        weeks += islice(later, len(baseline) + waited - len(weeks))
        readings = watch(weeks, baseline=range(BASELINE_WEEKS), floor=floor)
        for count, reading in enumerate(readings[len(baseline) :], 1):
            if reading.below:
                return count
    return np.inf
