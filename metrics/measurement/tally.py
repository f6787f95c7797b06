"""Labels counted by stratum: the input of every estimate and of the alarm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from triage_audit.metrics.arrays import Bools, Floats, Ints

FLAGGED = 0
"""The stratum of flagged inquiries. The others are numbered from 1, riskiest first."""

_RANK_STEPS = 10_000


def rank_ranges(cuts: Floats) -> Floats:
    """For each stratum, the shares of its group's ranking at which it starts and ends."""
    edges = np.concatenate([[0], cuts, [1]])
    return np.vstack([[0, 1], np.column_stack([edges[:-1], edges[1:]])])


def meanings(stratum: Ints, ranks: Floats) -> Ints:
    """A number that like strata share: those of the same group and range of ranks."""
    start, end = np.rint(ranks.T * _RANK_STEPS).astype(np.int64)
    keys: Ints = np.where(stratum == FLAGGED, 0, start * (_RANK_STEPS + 1) + end)
    return keys


@dataclass(frozen=True, eq=False)
class Tally:
    """One row a stratum, of one week or of several. Tallies are equal when their numbers are."""

    stratum: Ints
    """Its number in its own week. In a week of another design, that number means other ranks."""
    ranks: Floats
    """As `rank_ranges` gives them."""
    size: Floats
    """How many of the source's inquiries the stratum stands for."""
    pulled: Floats
    counts: Floats
    """By stratum, verdict and label, with the costly class at 0. With more than two classes, the
    verdict axis ends in one extra row for inquiries that got no verdict."""
    unknown: Floats
    """By stratum and verdict, the items that were skipped or are disputed."""
    outside: Floats
    """In a tally of one segment, the labels of the other segments."""

    @classmethod
    def of(cls, stratum: Ints, ranks: Floats, size: Floats, counts: Floats) -> Tally:
        """Of strata that were pulled whole, and have no unknown label."""
        unknown, outside = np.zeros(counts.shape[:2]), np.zeros(len(size))
        return cls(stratum, ranks, size, size, counts, unknown, outside)

    @classmethod
    def joined(cls, weeks: Sequence[Tally]) -> Tally:
        """The rows of all `weeks`, unchanged. For estimates, use `pool`."""
        return cls(*map(np.concatenate, zip(*(week.columns for week in weeks), strict=True)))

    def only(self, rows: Bools | Ints) -> Tally:
        return Tally(*(column[rows] for column in self.columns))

    @property
    def columns(self) -> tuple[np.ndarray, ...]:
        strata = self.stratum, self.ranks, self.size, self.pulled
        return *strata, self.counts, self.unknown, self.outside

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tally) and self._numbers == other._numbers

    def __hash__(self) -> int:
        return hash(self._numbers)

    @cached_property
    def _numbers(self) -> tuple[bytes, ...]:
        return tuple(column.tobytes() for column in self.columns)

    @cached_property
    def flagged(self) -> Bools:
        return np.equal(self.stratum, FLAGGED)

    @cached_property
    def meaning(self) -> Ints:
        return meanings(self.stratum, self.ranks)

    @cached_property
    def labelled(self) -> Floats:
        return np.asarray(self.counts.sum(axis=(1, 2)) + self.outside)

    @cached_property
    def costly(self) -> Floats:
        """Labels of the costly class: catches in the flagged stratum, misses in the others."""
        return np.asarray(self.counts[:, :, 0].sum(axis=1))

    @cached_property
    def weight(self) -> Floats:
        """Inquiries that one label stands for; 0 in a stratum without labels."""
        return np.where(self.labelled > 0, self.size / np.maximum(self.labelled, 1), 0.0)

    @property
    def unseen(self) -> Floats:
        """The share of each stratum that nobody labelled."""
        return np.asarray(np.clip(1 - self.labelled / self.size, 0, 1))

    @property
    def size_variance(self) -> Floats:
        """Of `size`, which for a stratum of the ranking is an estimate if the pull was capped."""
        is_ranked = self.ranks[:, 1] - self.ranks[:, 0] < 1
        return np.asarray(is_ranked * self.size * (self.size / np.maximum(self.pulled, 1e-9) - 1))

    def at_worst(self) -> Tally:
        """As if every unknown label went against the model: a false flag, or a miss."""
        verdicts = np.arange(self.counts.shape[1])
        return self._assuming(np.where(verdicts == 0, 1, 0))

    def at_best(self) -> Tally:
        """As if every unknown label agreed with the model."""
        verdicts, classes = self.counts.shape[1:]
        return self._assuming(np.minimum(np.arange(verdicts), classes - 1))

    def _assuming(self, label_by_verdict: Ints) -> Tally:
        if not self.unknown.any():
            return self
        counts = self.counts.copy()
        counts[:, np.arange(len(label_by_verdict)), label_by_verdict] += self.unknown
        return replace(self, counts=counts, unknown=np.zeros_like(self.unknown))

    def with_gaps_filled(self) -> Tally:
        """A stratum without labels hands its size to the like strata of other weeks.

        Their labels then weigh more, which widens the interval.
        """
        has_labels = self.labelled > 0
        if has_labels.all():
            return self
        _, like = np.unique(self.meaning, return_inverse=True)
        whole = np.bincount(like, self.size)[like]
        covered = np.bincount(like, self.size * has_labels)[like]
        growth = np.divide(whole, covered, out=np.ones_like(whole), where=covered > 0)
        grown = replace(self, size=self.size * growth, pulled=self.pulled * growth)
        return grown.only(has_labels | (covered == 0))


def poolable(weeks: Sequence[Tally]) -> list[int]:
    """The weeks whose every stratum has labels, of its own or in a like stratum of another week.

    If there are none, all of them: their recall is then undefined.
    """
    usable = list(range(len(weeks)))
    while not all(weeks[index].labelled.all() for index in usable):
        rows = Tally.joined([weeks[index] for index in usable])
        covered = rows.meaning[rows.labelled > 0]
        left = [index for index in usable if np.isin(weeks[index].meaning, covered).all()]
        if left == usable:
            break
        usable = left
    return usable or list(range(len(weeks)))


def pool(weeks: Sequence[Tally]) -> Tally:
    """Join the `poolable` weeks, so that estimates sum weighted counts and average no ratios."""
    return Tally.joined([weeks[index] for index in poolable(weeks)])


def table_shape(classes: Sequence[str]) -> tuple[int, int]:
    """Verdicts by labels. With two classes, "no verdict" can only mean the other class."""
    return len(classes) + (len(classes) > 2), len(classes)


def class_index(column: str, classes: Sequence[str]) -> pl.Expr:
    """A class's place in a table; a null takes the last verdict row."""
    places = {name: place for place, name in enumerate(classes)}
    last = table_shape(classes)[0] - 1
    return pl.col(column).replace_strict(places, default=last, return_dtype=pl.Int64)


def tally_weeks(
    strata: pl.DataFrame, items: pl.DataFrame, classes: Sequence[str]
) -> dict[str, Tally]:
    """Count `items` into `strata` (week, stratum, rank_from, rank_to, size, pulled).

    `items` has week, stratum, verdict and label, which is null where it is unknown. `classes`
    starts with the costly class.
    """
    strata = strata.sort("week", "stratum").with_row_index("row")
    verdicts, unknown = table_shape(classes)
    label = pl.when(pl.col("label").is_not_null()).then(class_index("label", classes))
    cells = (
        items.join(strata, on=["week", "stratum"])
        .group_by("row", class_index("verdict", classes), label.fill_null(unknown))
        .len()
    )
    counts = np.zeros((strata.height, verdicts, unknown + 1))
    counts[tuple(cells.select("row", "verdict", "label").to_numpy().T)] = cells["len"].to_numpy()
    everything = Tally(
        stratum=strata["stratum"].cast(pl.Int64).to_numpy(),
        ranks=strata.select(pl.col("rank_from", "rank_to").cast(pl.Float64)).to_numpy(),
        size=strata["size"].cast(pl.Float64).to_numpy(),
        pulled=strata["pulled"].cast(pl.Float64).to_numpy(),
        counts=counts[:, :, :unknown],
        unknown=counts[:, :, unknown],
        outside=np.zeros(strata.height),
    )
    rows_by_week = strata.group_by("week", maintain_order=True).agg("row")
    return {week: everything.only(np.array(rows)) for week, rows in rows_by_week.iter_rows()}
