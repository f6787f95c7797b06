"""What every source of risk is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from triage_audit.metrics.arrays import Floats

REFERENCE_ROWS = 2000
"""How many inquiries of each week `Lessons.reference` needs."""


@dataclass(frozen=True)
class Lessons:
    """What is known from the weeks before the one being ranked."""

    reference: pl.DataFrame = field(default_factory=pl.DataFrame)
    """week, text, flagged: a uniform sample of each week of the baseline so far."""
    labelled: pl.DataFrame = field(default_factory=pl.DataFrame)
    """text, costly, clues: every inquiry with a final label, oldest first.

    `clues` is as `Ranking.of_items` gave it, and null for an inquiry that was never ranked.
    """


@dataclass(frozen=True)
class Candidates:
    """One week to rank."""

    pulled: pl.DataFrame
    """id, text, flagged, score and signals, with the flagged inquiries to learn from."""
    lessons: Lessons
    risk: Floats
    """Of `unflagged`, by the sources that came earlier."""

    @property
    def unflagged(self) -> pl.DataFrame:
        return self.pulled.filter(~pl.col("flagged"))


@dataclass(frozen=True)
class Clue:
    """For each unflagged inquiry, what one thing adds to its log odds of being a miss."""

    name: str
    values: Floats
    weight: float = 1.0
    """Until labels say otherwise."""
    doubt: float = 0.5
    """The standard deviation of that guess."""
    least: float | None = 0.0
    """The weight that it can fade to. With None, labels can also turn it around."""


Source = Callable[[Candidates], list[Clue]]


def by_rank(values: Floats) -> Floats:
    """Minus the log of each value's rank from the top, as a share, and centred on 0.

    The rate of misses falls about as a power of the rank, so their log odds are linear in this,
    whatever the scale of `values`. Ties stand at their middle.
    """
    _, place, ties = np.unique(-values, return_inverse=True, return_counts=True)
    return np.asarray(-np.log((ties.cumsum() - ties / 2)[place] / max(len(values), 1)) - 1)
