"""Audits of weeks whose every label is known, run on counts instead of rows.

A known week is a `Tally` of all of its pulled inquiries, with a row for every stratum, empty or
not.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from triage_audit.metrics.arrays import Floats, Ints
from triage_audit.metrics.drift.alarm import JudgedWeek, Reading, watch
from triage_audit.metrics.measurement.tally import Tally
from triage_audit.metrics.sampling.allocation import Method, allocate

HORIZON = 52
"""How many weeks an alarm is waited for."""


def tabulate(
    members: Sequence[Ints],
    ranks: Floats,
    size: Floats,
    cells: Ints,
    shape: tuple[int, int] = (2, 2),
) -> Tally:
    """Count each stratum's rows; `cells` holds each row's place in a flattened table."""
    counts = [np.bincount(cells[rows], minlength=shape[0] * shape[1]) for rows in members]
    tables = np.reshape(counts, (-1, *shape)).astype(float)
    return Tally.of(np.arange(len(members)), ranks, size, tables)


def resample(population: Tally, inquiries: int, rng: np.random.Generator) -> Iterator[Tally]:
    """Endless known weeks, drawn with replacement from a stratified population."""
    shares = population.counts.ravel() / population.counts.sum()
    while True:
        counts = rng.multinomial(inquiries, shares).reshape(population.counts.shape).astype(float)
        yield Tally.of(population.stratum, population.ranks, counts.sum(axis=(1, 2)), counts)


def review(week: Tally, sampled: Ints, rng: np.random.Generator) -> Tally:
    """The labels of a simple random sample of each stratum of a known week."""
    cells = week.counts.reshape(len(sampled), -1).astype(np.int64)
    counts = [
        rng.multivariate_hypergeometric(row, labels)
        for row, labels in zip(cells, sampled, strict=True)
    ]
    table = np.reshape(counts, week.counts.shape).astype(np.float64)
    return occupied(replace(week, counts=table, pulled=week.labelled))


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
    before: Sequence[Tally], later: Iterable[Tally], floor: float | None = None
) -> float:
    """How many of the `later` weeks it takes to raise the alarm; infinite beyond the horizon."""
    readings = watch(JudgedWeek(tally, floor) for tally in chain(before, islice(later, HORIZON)))
    return first_alarm(islice(readings, len(before), None))


def first_alarm(readings: Iterable[Reading]) -> float:
    """Counted from 1, and infinite if there is none."""
    return next((count for count, it in enumerate(readings, 1) if it.below), np.inf)
