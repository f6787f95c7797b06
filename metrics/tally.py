"""Labels counted by stratum: the input of every estimate and of the alarm."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from triage_audit.metrics.arrays import Bools, Floats, Ints

FLAGGED = 0
"""The stratum of flagged inquiries. The others are numbered from 1, riskiest first."""


@dataclass(frozen=True)
class Tally:
    """One row a stratum, of one week or of several.

    `size` is how many of the source's inquiries the stratum stands for. `counts` is indexed by
    stratum, verdict and label, with the costly class at 0. With more than two classes the
    verdict axis ends in one extra row for inquiries that got no verdict.
    """

    stratum: Ints
    size: Floats
    counts: Floats
    pulled: Floats | None = None
    """How many of `size` were pulled. None means all."""

    @classmethod
    def joined(cls, weeks: Sequence["Tally"]) -> "Tally":
        """The rows of all `weeks`, unchanged. For estimates, use `pool`."""
        return cls(
            np.concatenate([week.stratum for week in weeks]),
            np.concatenate([week.size for week in weeks]),
            np.concatenate([week.counts for week in weeks]),
            np.concatenate([week.size if week.pulled is None else week.pulled for week in weeks]),
        )

    @property
    def flagged(self) -> Bools:
        return np.equal(self.stratum, FLAGGED)

    @property
    def labelled(self) -> Floats:
        return np.asarray(self.counts.sum(axis=(1, 2)))

    @property
    def costly(self) -> Floats:
        """Labels of the costly class: catches in the flagged stratum, misses in the others."""
        return np.asarray(self.counts[:, :, 0].sum(axis=1))

    @property
    def weight(self) -> Floats:
        """Inquiries that one label stands for; 0 in a stratum without labels."""
        labelled = self.labelled
        return np.where(labelled > 0, self.size / np.maximum(labelled, 1), 0.0)

    @property
    def size_variance(self) -> Floats:
        """Of `size`, which for a stratum of the ranking is an estimate if the pull was capped."""
        pulled = self.size if self.pulled is None else self.pulled
        is_ranked = ~self.flagged & (self.stratum.max(initial=0) > 1)
        return np.asarray(is_ranked * self.size * (self.size / np.maximum(pulled, 1e-9) - 1))

    def only(self, rows: Bools | Ints) -> "Tally":
        pulled = None if self.pulled is None else self.pulled[rows]
        return Tally(self.stratum[rows], self.size[rows], self.counts[rows], pulled)

    @property
    def unseen(self) -> Floats:
        """The share of each stratum that nobody labelled."""
        return np.asarray(np.clip(1 - self.labelled / self.size, 0, 1))


def pool(weeks: Sequence[Tally]) -> Tally:
    """Join weeks, so that estimates sum weighted counts instead of averaging ratios.

    A stratum left unlabelled in one week hands its size to the same stratum of the other weeks,
    whose labels then weigh more, which widens the interval.
    """
    rows = Tally.joined(weeks)
    stratum, size, counts = rows.stratum, rows.size, rows.counts
    has_labels = counts.any(axis=(1, 2))
    whole = np.bincount(stratum, size)[stratum]
    covered = np.bincount(stratum, size * has_labels)[stratum]
    growth = np.divide(whole, covered, out=np.ones_like(size), where=covered > 0)
    pulled = None if rows.pulled is None else rows.pulled * growth
    return Tally(stratum, size * growth, counts, pulled).only(has_labels | (covered == 0))


def table_shape(classes: Sequence[str]) -> tuple[int, int]:
    """Verdicts by labels. With two classes, "no verdict" can only mean the other class."""
    return len(classes) + (len(classes) > 2), len(classes)


def class_index(column: str, classes: Sequence[str]) -> pl.Expr:
    """A class's place in a table; a null takes the last verdict row."""
    places = {name: place for place, name in enumerate(classes)}
    last = table_shape(classes)[0] - 1
    return pl.col(column).replace_strict(places, default=last, return_dtype=pl.Int64)


def tally_weeks(
    strata: pl.DataFrame, labelled: pl.DataFrame, classes: Sequence[str]
) -> dict[str, Tally]:
    """Count `labelled` (week, stratum, verdict, label) into `strata` (week, stratum, size).

    `classes` starts with the costly class. Where a pull can be capped, `strata` needs `pulled` too.
    """
    strata = strata.sort("week", "stratum").with_row_index("row")
    cells = (
        labelled.join(strata, on=["week", "stratum"])
        .group_by("row", class_index("verdict", classes), class_index("label", classes))
        .len()
    )
    counts = np.zeros((strata.height, *table_shape(classes)))
    counts[tuple(cells.select("row", "verdict", "label").to_numpy().T)] = cells["len"].to_numpy()
    stratum = strata["stratum"].cast(pl.Int64).to_numpy()
    size = strata["size"].cast(pl.Float64).to_numpy()
    pulled = strata["pulled"].cast(pl.Float64).to_numpy() if "pulled" in strata.columns else None
    everything = Tally(stratum, size, counts, pulled)
    rows_by_week = strata.group_by("week", maintain_order=True).agg("row")
    return {week: everything.only(np.array(rows)) for week, rows in rows_by_week.iter_rows()}
