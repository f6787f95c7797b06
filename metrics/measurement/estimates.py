"""Design-weighted metrics with intervals, for an audit's batches or for one labelled frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.measurement.formulas import UNDEFINED_WHEN, evaluate
from triage_audit.metrics.measurement.intervals import (
    DRAWS,
    Estimate,
    WeightedCounts,
    bracket,
    plausible_tables,
)
from triage_audit.metrics.measurement.tally import Tally, class_index, table_shape

_OF_FLAGGED_ALONE = ("precision", "false_flags")


@dataclass(frozen=True)
class Measurement:
    """The confusion table (verdict by label, costly class first) and every metric of it."""

    reviewed: Floats
    estimated: Floats | None
    """The table weighted up to the population; None while a stratum has no label."""
    metrics: dict[str, Estimate]
    unknown: int = 0
    """Items that were skipped or are disputed. The intervals allow for any label on them."""


def estimate(tally: Tally, *, draws: int = DRAWS) -> Measurement:
    """The metrics of one batch, or of several joined by `pool`."""
    known, reviewed = tally.with_gaps_filled(), tally.counts.sum(axis=0)
    table = table_of(known)
    metrics = _metrics(table, plausible(tally, draws=draws), {"recall": recall(known)})
    unlabelled, unknown = known.labelled == 0, int(tally.unknown.sum())
    if not unlabelled.any():
        return Measurement(reviewed, table, metrics, unknown)
    defined = () if unlabelled[known.flagged].any() or not reviewed.any() else _OF_FLAGGED_ALONE
    undefined = Estimate(reason="too few labels so far" if reviewed.any() else "no labels yet")
    metrics = {name: metrics[name] if name in defined else undefined for name in metrics}
    return Measurement(reviewed, None, metrics, unknown)


def table_of(tally: Tally) -> Floats:
    """The known labels, weighted up to the population."""
    known = tally.with_gaps_filled()
    return np.tensordot(known.weight, known.counts, 1)


def recall(tally: Tally) -> float:
    known = tally.with_gaps_filled()
    return corrected_recall(known.weight, known.labelled, known.costly, known.counts[:, 0, 0])


def corrected_recall(weight: Floats, labelled: Floats, costly: Floats, caught: Floats) -> float:
    """The one estimator of a stratified sample's recall. The arguments are by stratum.

    The plain ratio of the weighted totals, C / T, reads high on few misses. Beale's correction
    removes that: (C + cov(C, T) / T) / (T + var(T) / T).
    """
    total = weight @ costly
    if not total:
        return np.nan
    spread = weight * np.maximum(weight - 1, 0) * (labelled - costly) / np.maximum(labelled - 1, 1)
    return float((weight @ caught + spread @ caught / total) / (total + spread @ costly / total))


def plausible(tally: Tally, *, of_model: bool = False, draws: int = DRAWS) -> Floats:
    """Population tables that fit the labels, indexed by side (pessimistic first) and draw.

    The pessimistic side counts every unknown label against the model, the other side for it.
    `of_model` asks about the model and not about these weeks, whose inquiries are then a sample
    too, even where all of them were labelled.
    """
    tables = plausible_tables(_weighted_counts(tally.at_worst(), of_model), draws=draws)
    if tally.unknown.any():
        tables[1] = plausible_tables(_weighted_counts(tally.at_best(), of_model), draws=draws)[1]
    return tables


def _weighted_counts(tally: Tally, of_model: bool) -> WeightedCounts:
    """A tally as weighted counts, with like strata merged across weeks.

    A week's few labels of one stratum would understate their own spread. What was reviewed whole
    stays apart, since it has no sampling error.
    """
    tally = tally.with_gaps_filled()
    weight, unseen = tally.weight, np.ones(len(tally.size)) if of_model else tally.unseen
    _, merged = np.unique(2 * tally.meaning + (unseen == 0), return_inverse=True)
    members = merged == np.arange(merged.max(initial=0) + 1)[:, None]
    total = np.tensordot(members * weight, tally.counts, 1)
    squares = np.tensordot(members * weight**2, tally.counts, 1)
    outside = (members * weight) @ tally.outside
    could_occur = tally.flagged[:, None] == (np.arange(tally.counts.shape[1]) == 0)
    variance, size = members * weight * tally.size, np.maximum(members @ tally.size, 1e-12)
    return WeightedCounts(
        total=total,
        effective=_kish(total, squares),
        heaviest=variance @ could_occur / size[:, None],
        unseen=variance @ unseen / np.maximum(variance.sum(axis=1), 1e-12),
        size_error=members @ (tally.size_variance + of_model * tally.size) / size**2,
        outside=outside,
        effective_outside=_kish(outside, (members * weight**2) @ tally.outside),
    )


def _kish(total: Floats, squares: Floats) -> Floats:
    """The effective number of labels, from the sums of their weights and squared weights."""
    return np.asarray(np.divide(total**2, squares, out=np.zeros_like(total), where=squares > 0))


def score(labelled: pl.DataFrame, classes: Sequence[str]) -> Measurement:
    """The metrics of a random sample with columns verdict, label and, optionally, weight."""
    return score_cells(count_cells(labelled), classes)


def count_cells(labelled: pl.DataFrame) -> pl.DataFrame:
    """The one pass over the rows: by verdict and label, their number and their weights' sums."""
    if "weight" not in labelled.columns:
        cells = labelled.group_by("verdict", "label").len()
        return cells.with_columns(total="len", squares="len", top=1.0)
    weight = pl.col("weight")
    return (
        labelled.filter(weight > 0)
        .group_by("verdict", "label")
        .agg(pl.len(), total=weight.sum(), squares=(weight * weight).sum(), top=weight.max())
    )


def score_cells(cells: pl.DataFrame, classes: Sequence[str]) -> Measurement:
    """The metrics of `count_cells`. `classes` starts with the costly class.

    Unequal weights count as Kish's effective sample size, cell by cell.
    """
    cells = cells.group_by(class_index("verdict", classes), class_index("label", classes)).agg(
        pl.sum("len", "total", "squares"), pl.max("top")
    )
    tables = np.zeros((4, *table_shape(classes)))
    tables[:, cells["verdict"].to_numpy(), cells["label"].to_numpy()] = (
        cells.select("len", "total", "squares", "top").to_numpy().T
    )
    reviewed, total, squares, top = tables
    heaviest = top.max(axis=1)
    sample = WeightedCounts(
        total=total[None],
        effective=_kish(total, squares)[None],
        heaviest=np.where(heaviest > 0, heaviest, heaviest.max())[None],
        unseen=np.ones(1),
        size_error=np.zeros(1),
        outside=np.zeros(1),
        effective_outside=np.zeros(1),
    )
    return Measurement(reviewed, total, _metrics(total, plausible_tables(sample), {}))


def _metrics(table: Floats, tables: Floats, corrected: dict[str, float]) -> dict[str, Estimate]:
    values = {name: float(value) for name, value in evaluate(table).items()}
    simulated = evaluate(tables)
    return {
        name: bracket(value, simulated[name], UNDEFINED_WHEN.get(name, "no labels yet"))
        for name, value in (values | corrected).items()
    }
