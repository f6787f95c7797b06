"""Agreement beyond chance among any number of raters, who need not rate every item.

Fleiss' kappa, AC1 and their treatment of missing ratings follow Gwet's "Handbook of Inter-Rater
Reliability"; alpha is Krippendorff's for nominal data. Intervals come from a Bayesian bootstrap
of the items.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.measurement.estimates import Measurement, score
from triage_audit.metrics.measurement.formulas import UNDEFINED_WHEN, ratio
from triage_audit.metrics.measurement.intervals import DRAWS, Estimate, bracket

FEWEST_SHARED = 10
"""Below this many shared items, a pair's kappa says nothing."""
SOUND_KAPPA = 0.6
"""Below this, labels are commonly held to be shaky."""

_TOO_FEW = Estimate(reason="too few shared items")
_MOST_CELLS = 20_000_000
_MOST_RATERS_PAIRED = 30


@dataclass(frozen=True)
class Pair:
    raters: list[str]
    items: int
    table: list[list[int]]
    """The first rater's labels by the second's, as counted."""
    observed: Estimate
    expected: Estimate
    kappa: Estimate


@dataclass(frozen=True)
class Agreement:
    observed: Estimate
    expected: Estimate
    fleiss_kappa: Estimate
    krippendorff_alpha: Estimate
    gwet_ac1: Estimate
    pabak: Estimate
    cohen_kappa: Estimate
    kappa: Estimate
    """Cohen's for two raters, Fleiss' for more."""
    cohen_kappa_standard_error: float | None
    """For two raters of equally weighted items."""
    items: int
    """Those with two ratings or more."""
    classes: list[str]
    support: dict[str, int]
    by_class: dict[str, Estimate]
    """Given that one rater chose the class, how often another did too."""
    raters: dict[str, dict[str, int]]
    """Each rater's own labels, counted."""
    pairs: list[Pair]


def agreement(ratings: pl.DataFrame, classes: Sequence[str], *, by_pair: bool = True) -> Agreement:
    """`ratings` has item, rater and label, one row a rater and item, and optionally a weight."""
    is_weighted = "weight" in ratings.columns
    ratings = ratings if is_weighted else ratings.with_columns(weight=1.0)
    raters = ratings["rater"].unique().sort().to_list()
    votes = [str(place) for place in range(len(classes))]
    patterns = (
        ratings.group_by("item")
        .agg(
            pl.first("weight"),
            **{
                vote: (pl.col("label") == name).sum()
                for vote, name in zip(votes, classes, strict=True)
            },
        )
        .group_by(votes)
        .agg(pl.len(), pl.sum("weight"), squares=(pl.col("weight") ** 2).sum())
        .sort(votes)
    )
    counts = patterns.select(votes).to_numpy().astype(float)
    shared = int(patterns["len"].to_numpy() @ (counts.sum(axis=1) > 1))
    metrics = _intervals(counts, patterns)
    by_class = {name: metrics.pop(vote) for vote, name in zip(votes, classes, strict=True)}
    metrics["cohen_kappa"] = Estimate(reason="it is for exactly two raters")
    pairs, standard_error = [], None
    if len(raters) == 2 or (by_pair and len(raters) <= _MOST_RATERS_PAIRED):
        for names in combinations(raters, 2):
            results = _cohen(ratings, names, classes)
            if len(raters) == 2:
                metrics["cohen_kappa"] = results.metrics["kappa"] if shared else _TOO_FEW
                metrics["expected"] = results.metrics["expected"] if shared else _TOO_FEW
                if not is_weighted and results.metrics["kappa"].value is not None:
                    standard_error = _standard_error(results.reviewed[: len(classes)])
            pairs.append(_pair(names, results))
    used = {row[:2]: row[2] for row in ratings.group_by("rater", "label").len().iter_rows()}
    distributions = {
        rater: {name: used.get((rater, name), 0) for name in classes} for rater in raters
    }
    support = {name: sum(own[name] for own in distributions.values()) for name in classes}
    return Agreement(
        **metrics,
        kappa=metrics["cohen_kappa" if len(raters) == 2 else "fleiss_kappa"],
        cohen_kappa_standard_error=standard_error,
        items=shared,
        classes=list(classes),
        support=support,
        by_class=by_class,
        raters=distributions,
        pairs=pairs,
    )


def _cohen(ratings: pl.DataFrame, names: tuple[str, str], classes: Sequence[str]) -> Measurement:
    first = ratings.filter(rater=names[0]).select("item", "weight", verdict="label")
    return score(
        first.join(ratings.filter(rater=names[1]).select("item", "label"), on="item"), classes
    )


def _pair(names: tuple[str, str], results: Measurement) -> Pair:
    items, table = int(results.reviewed.sum()), results.reviewed[: results.reviewed.shape[1]]
    figures = [results.metrics[name] for name in ("observed", "expected", "kappa")]
    if items < FEWEST_SHARED:
        figures = [_TOO_FEW] * 3
    return Pair(list(names), items, table.astype(int).tolist(), *figures)


def _standard_error(table: Floats) -> float:
    """Fleiss, Cohen and Everitt (1969), large-sample."""
    shares = table / table.sum()
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    expected = rows @ columns
    kappa = (shares.trace() - expected) / (1 - expected)
    influence = np.eye(len(table)) - (1 - kappa) * (columns[:, None] + rows[None, :])
    variance = (shares * influence**2).sum() - (shares * influence).sum() ** 2
    return float(np.sqrt(max(variance, 0) / table.sum()) / (1 - expected))


def _intervals(counts: Floats, patterns: pl.DataFrame) -> dict[str, Estimate]:
    """The lower bounds add half a disputed item to the sample, and the upper half an agreed one."""
    items, total, squares = patterns.select("len", "weight", "squares").to_numpy().T
    ratings = counts.sum(axis=1)
    pairable = float(items @ (ratings * (ratings > 1)))
    values = _coefficients(counts, total, pairable)
    if not pairable:
        return dict.fromkeys(values, _TOO_FEW)
    rng, draws = np.random.default_rng(0), min(DRAWS, max(200, _MOST_CELLS // len(counts)))
    weights = rng.gamma(total**2 / squares, squares / total, (draws, len(counts)))
    unit = np.eye(counts.shape[1])
    sides = []
    for unseen in (unit + np.roll(unit, 1, axis=0), 2 * unit):
        added = rng.gamma(0.5 / len(unit), squares.sum() / total.sum(), (draws, len(unit)))
        sides.append(
            _coefficients(np.vstack([counts, unseen]), np.hstack([weights, added]), pairable)
        )
    return {
        name: bracket(
            float(value), np.stack([side[name] for side in sides]), UNDEFINED_WHEN["kappa"]
        )
        if not name.isdigit() or not np.isnan(value)
        else Estimate(reason="too few labels")
        for name, value in values.items()
    }


def _coefficients(counts: Floats, weights: Floats, pairable: float) -> dict[str, Floats]:
    """`counts` is votes by pattern and class; `weights` the items with each pattern."""
    classes = counts.shape[1]
    ratings = counts.sum(axis=1, keepdims=True)
    is_shared = (ratings > 1).astype(float)
    matches = counts * (counts - 1) / np.maximum(ratings - 1, 1)
    observed = ratio(weights @ (matches / ratings).sum(axis=1), weights @ is_shared[:, 0])
    shares = ratio(weights @ (counts / ratings), weights.sum(axis=-1, keepdims=True))
    expected = (shares**2).sum(axis=-1)
    by_gwet = (1 - expected) / (classes - 1)
    paired, matched = weights @ (counts * is_shared), weights @ matches
    everything = paired.sum(axis=-1)
    by_chance = 1 - ratio((paired**2).sum(axis=-1), everything**2)
    disagreement = (1 - ratio(matched.sum(axis=-1), everything)) * (1 - 1 / max(pairable, 2))
    return {
        "observed": observed,
        "expected": expected,
        "fleiss_kappa": ratio(observed - expected, 1 - expected),
        "krippendorff_alpha": 1 - ratio(disagreement, by_chance),
        "gwet_ac1": ratio(observed - by_gwet, 1 - by_gwet),
        "pabak": (classes * observed - 1) / (classes - 1),
        **{str(place): ratio(matched[..., place], paired[..., place]) for place in range(classes)},
    }
