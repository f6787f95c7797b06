"""How often two equal models are called different, in any of the figures that are compared."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from benchmarks.method import stress
from triage_audit.metrics.measurement.differences import Contrast, independent, paired
from triage_audit.metrics.measurement.tally import Tally, pool
from triage_audit.metrics.simulation.population import Population
from triage_audit.ranking.risk import population_of

VOLUMES = (30, 50, 150, 5000)
WEEKS = 12
"""On each side of a change, and under a candidate."""
PRICES = (100.0, 1.0)
_SWAPPED = 0.3


def called_different(frame: pl.DataFrame, runs: int, seed: int) -> Iterator[tuple[str, float]]:
    population, rng = population_of(frame), np.random.default_rng(seed)
    for volume in VOLUMES:
        changes, candidates = [], []
        for _ in range(runs):
            weeks = list(islice(stress.weeks(population, rng, inquiries=volume), 2 * WEEKS))
            before, after = pool(weeks[:WEEKS]), pool(weeks[WEEKS:])
            changes.append(_any_is_clear(independent(before, after, PRICES)))
            candidates.append(_any_is_clear(paired(_with_twin(after, population, rng), PRICES)))
        yield f"before and after a change, {volume:,} a week", float(np.mean(changes))
        yield f"a candidate, {volume:,} a week", float(np.mean(candidates))


def _any_is_clear(differences: Contrast) -> bool:
    return any(difference.is_clear for difference in vars(differences).values())


def _with_twin(tally: Tally, population: Population, rng: np.random.Generator) -> pl.DataFrame:
    """The labelled items, with the verdicts of a model that is as good but errs elsewhere.

    On some inquiries it flags at random, as often as the first model does for their class.
    """
    cells = np.repeat(np.arange(tally.counts.size), tally.counts.ravel().astype(np.int64))
    row, verdict, label = np.unravel_index(cells, tally.counts.shape)
    rates = np.array([population.recall, population.flagged[~population.costly].mean()])
    is_swapped, at_random = rng.random(len(row)) < _SWAPPED, rng.random(len(row)) < rates[label]
    return pl.DataFrame(
        {
            "week": 0,
            "stratum": row,
            "weight": tally.weight[row],
            "is_costly": label == 0,
            "first_flags": verdict == 0,
            "second_flags": np.where(is_swapped, at_random, verdict == 0),
        }
    )
