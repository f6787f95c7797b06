"""What errors cost, and how two models differ, with intervals."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.measurement.estimates import corrected_recall, plausible, recall, table_of
from triage_audit.metrics.measurement.formulas import UNDEFINED_WHEN, evaluate
from triage_audit.metrics.measurement.intervals import DRAWS, TAIL, Estimate, bracket
from triage_audit.metrics.measurement.tally import Tally

Prices = tuple[float, float]
"""What a miss and a false flag cost."""

_UNPRICED = "no costs are configured"
_UNSEEN = 0.75
_TAIL = TAIL / 4  # so that all four differences hold together 95% of the time (Bonferroni)
# Indexed as a paired table is: (first model's verdict, second's, label), costly at 0.
_SECOND_WORSE = ((0, 1, 0), (1, 0, 1))
_SECOND_BETTER = ((1, 0, 0), (0, 1, 1))


@dataclass(frozen=True)
class Difference:
    first: float | None
    second: float | None
    change: Estimate
    """The second minus the first."""
    is_clear: bool
    """The change's interval leaves out zero."""

    def within(self, least: float, most: float) -> Difference:
        change = self.change
        if change.low is None or change.high is None:
            return self
        low, high = max(change.low, least), min(change.high, most)
        return replace(self, change=replace(change, low=low, high=high))


@dataclass(frozen=True)
class Contrast:
    """From one model to another. Cost is per 1,000 inquiries."""

    recall: Difference
    precision: Difference
    f1: Difference
    cost: Difference


def total_cost(tally: Tally, prices: Prices) -> Estimate:
    value, simulated = (_cost(evaluate(it), prices) for it in (table_of(tally), plausible(tally)))
    return bracket(float(value), simulated, _UNPRICED)


def independent(first: Tally, second: Tally, prices: Prices | None) -> Contrast:
    """Two models, each on its own weeks."""
    values = [
        _figures(table_of(tally), prices) | {"recall": np.asarray(recall(tally))}
        for tally in (first, second)
    ]
    tables = [plausible(tally, of_model=True) for tally in (first, second)]
    # Reversing the sides sets each model's pessimistic tables against the other's optimistic ones.
    # Reversing the draws makes the two independent, although they share a seed.
    simulated = [_figures(tables[0][::-1, ::-1], prices), _figures(tables[1], prices)]
    return Contrast(**_differences(values, simulated))


def paired(labelled: pl.DataFrame, prices: Prices | None) -> Contrast:
    """Two models on the same items: week, stratum, weight, is_costly, first_flags, second_flags.

    Only items on which they differ move the result. Each bound allows for such items that the
    sample happened not to hold, and stops at what is possible from the first model's figure.
    """
    place = tuple(
        (~labelled.select("first_flags", "second_flags", "is_costly").to_numpy()).astype(int).T
    )
    weight = labelled["weight"].to_numpy()
    total, squares = np.zeros((2, 2, 2, 2))
    np.add.at(total, place, weight)
    np.add.at(squares, place, weight**2)
    heaviest = [weight[place[0] == verdict].max(initial=0) for verdict in (0, 1)]
    rng, scale = np.random.default_rng(0), squares / np.where(total > 0, total, 1)
    drawn = rng.gamma(total / np.where(scale > 0, scale, 1), scale, (DRAWS, 2, 2, 2))
    sides = np.stack([drawn, drawn])
    for side, cells in zip(sides, (_SECOND_WORSE, _SECOND_BETTER), strict=True):
        for cell in cells:
            side[:, *cell] += rng.gamma(_UNSEEN, heaviest[cell[0]], DRAWS)
    values, simulated = (
        [_figures(tables.sum(axis=other), prices) for other in (-2, -3)]
        for tables in (total, sides)
    )
    for model, flags in zip(values, ("first_flags", "second_flags"), strict=True):
        model["recall"] = np.asarray(_recall(labelled, flags))
    found = _differences(values, simulated)
    for name, difference in found.items():
        first = difference.first or 0
        found[name] = difference.within(-first, np.inf if name == "cost" else 1 - first)
    if only_adds_flags(labelled):
        found["recall"] = found["recall"].within(0, 1)
    elif only_adds_flags(
        labelled.rename({"first_flags": "second_flags", "second_flags": "first_flags"})
    ):
        found["recall"] = found["recall"].within(-1, 0)
    return Contrast(**found)


def only_adds_flags(labelled: pl.DataFrame) -> bool:
    """Whether the second model flags all that the first does, and more."""
    first, second = labelled["first_flags"], labelled["second_flags"]
    return (second | ~first).all() and (second & ~first).any()


def _recall(labelled: pl.DataFrame, flags: str) -> float:
    strata = labelled.group_by("week", "stratum", "weight", maintain_order=True).agg(
        pl.len(),
        pl.sum("is_costly"),
        caught=(pl.col("is_costly") & pl.col(flags)).sum(),
    )
    return corrected_recall(*strata.drop("week", "stratum").cast(pl.Float64).to_numpy().T)


def _cost(metrics: dict[str, Floats], prices: Prices) -> Floats:
    return prices[0] * metrics["misses"] + prices[1] * metrics["false_flags"]


def _figures(tables: Floats, prices: Prices | None) -> dict[str, Floats]:
    metrics = evaluate(tables)
    cost = 1000 * _cost(metrics, prices or (np.nan, np.nan)) / tables.sum(axis=(-2, -1))
    return {**{name: metrics[name] for name in ("recall", "precision", "f1")}, "cost": cost}


def _differences(
    values: list[dict[str, Floats]], simulated: list[dict[str, Floats]]
) -> dict[str, Difference]:
    differences = {}
    for name in values[0]:
        first, second = (float(model[name]) for model in values)
        change = simulated[1][name] - simulated[0][name]
        found = bracket(second - first, change, UNDEFINED_WHEN.get(name, _UNPRICED), tail=_TAIL)
        differences[name] = Difference(
            None if np.isnan(first) else first,
            None if np.isnan(second) else second,
            found,
            is_clear=(found.low or 0) > 0 or (found.high or 0) < 0,
        )
    return differences
