"""Design-weighted metrics with intervals, for an audit's batches or for one labelled frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.formulas import UNDEFINED_WHEN, evaluate
from triage_audit.metrics.intervals import DRAWS, Estimate, Sample, bracket, plausible_tables
from triage_audit.metrics.tally import Tally, class_index, table_shape

_OF_FLAGGED_ALONE = ("precision", "false_flags")


@dataclass(frozen=True)
class Results:
    """The confusion table (verdict by label, costly class first) and every metric of it."""

    reviewed: Floats
    estimated: Floats | None
    """The table weighted up to the population; None while a stratum has no label."""
    metrics: dict[str, Estimate]


def estimate(tally: Tally, *, draws: int = DRAWS) -> Results:
    """The metrics of one batch, or of several joined by `pool`."""
    sample = sample_of(tally)
    metrics = _metrics(sample, {"recall": recall(tally)}, draws)
    reviewed = tally.counts.sum(axis=0)
    unlabelled = tally.labelled == 0
    if not unlabelled.any():
        return Results(reviewed, sample.total.sum(axis=0), metrics)
    known = () if unlabelled[tally.flagged].any() else _OF_FLAGGED_ALONE
    unknown = Estimate(reason="too few labels so far" if reviewed.any() else "no labels yet")
    return Results(
        reviewed,
        None,
        {name: metrics[name] if name in known and reviewed.any() else unknown for name in metrics},
    )


def recall(tally: Tally) -> float:
    """Weighted recall with Beale's correction: the plain ratio reads high on few misses."""
    labelled, costly = tally.labelled, tally.costly
    totals = tally.weight * costly
    share = costly / np.maximum(labelled, 1)
    variances = tally.size**2 * tally.unseen * share * (1 - share) / np.maximum(labelled - 1, 1)
    caught, everything = totals[tally.flagged].sum(), totals.sum()
    if not everything:
        return np.nan
    top = caught + variances[tally.flagged].sum() / everything
    return float(top / (everything + variances.sum() / everything))


def sample_of(tally: Tally) -> Sample:
    """A tally as weighted counts, with each stratum merged across weeks.

    A week's few labels of one stratum would understate their own spread. What was reviewed whole
    stays apart, since it has no sampling error.
    """
    weight = tally.weight
    _, merged = np.unique(2 * tally.stratum + (tally.unseen == 0), return_inverse=True)
    members = merged == np.arange(merged.max(initial=0) + 1)[:, None]
    total = np.tensordot(members * weight, tally.counts, 1)
    squares = np.tensordot(members * weight**2, tally.counts, 1)
    could_occur = tally.flagged[:, None] == (np.arange(tally.counts.shape[1]) == 0)
    variance = members * weight * tally.size
    return Sample(
        total=total,
        effective=_kish(total, squares),
        heaviest=variance @ could_occur / np.maximum(members @ tally.size, 1e-12)[:, None],
        unseen=variance @ tally.unseen / np.maximum(variance.sum(axis=1), 1e-12),
        size_error=members @ tally.size_variance / np.maximum(members @ tally.size, 1e-12) ** 2,
    )


def _kish(total: Floats, squares: Floats) -> Floats:
    """The effective number of labels, from the sums of their weights and squared weights."""
    return np.asarray(np.divide(total**2, squares, out=np.zeros_like(total), where=squares > 0))


def score(labelled: pl.DataFrame, classes: Sequence[str]) -> Results:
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


def score_cells(cells: pl.DataFrame, classes: Sequence[str]) -> Results:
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
    sample = Sample(
        total=total[None],
        effective=_kish(total, squares)[None],
        heaviest=np.where(heaviest > 0, heaviest, heaviest.max())[None],
        unseen=np.ones(1),
    )
    return Results(reviewed, total, _metrics(sample, {}, DRAWS))


def _metrics(sample: Sample, corrected: dict[str, float], draws: int) -> dict[str, Estimate]:
    values = {name: float(value) for name, value in evaluate(sample.total.sum(axis=0)).items()}
    simulated = evaluate(plausible_tables(sample, draws=draws))
    return {
        name: bracket(value, simulated[name], UNDEFINED_WHEN.get(name, "no labels yet"))
        for name, value in (values | corrected).items()
    }
