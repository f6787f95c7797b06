"""A confusion table with every metric of it, as each result carries them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.measurement.estimates import Measurement
from triage_audit.metrics.measurement.formulas import (
    accuracy_of_flagging_nothing,
    accuracy_of_majority,
)
from triage_audit.metrics.measurement.intervals import Estimate


@dataclass(frozen=True)
class Cells:
    """The costly class against the rest: catches, misses, false flags and right passes."""

    tp: float
    fn: float
    fp: float
    tn: float

    @staticmethod
    def of(table: Floats) -> Cells:
        sums = (part.sum() for part in (table[0, 0], table[1:, 0], table[0, 1:], table[1:, 1:]))
        return Cells(*(int(it) if it.is_integer() else round(float(it), 6) for it in sums))


@dataclass(frozen=True)
class Confusion:
    """Verdicts by labels, with the costly class first."""

    labels: list[str]
    verdicts: list[str | None]
    reviewed: list[list[int]]
    estimated: list[list[float]] | None


@dataclass(frozen=True)
class Figures(Cells):
    """Its own cells count labels. `estimated` holds the same, weighted up to all inquiries."""

    recall: Estimate
    precision: Estimate
    f1: Estimate
    accuracy: Estimate
    accuracy_over_majority: Estimate
    balanced_accuracy: Estimate
    mcc: Estimate
    kappa: Estimate
    observed: Estimate
    expected: Estimate
    misses: Estimate
    false_flags: Estimate
    confusion: Confusion
    estimated: Cells | None
    accuracy_of_flagging_nothing: float | None
    accuracy_of_majority: float | None


def figures_of(measured: Measurement, classes: Sequence[str]) -> Figures:
    table, reviewed = measured.estimated, measured.reviewed
    fields: dict[str, Any] = vars(Cells.of(reviewed)) | measured.metrics
    return Figures(
        **fields,
        confusion=Confusion(
            labels=list(classes),
            verdicts=[*classes, None][: len(reviewed)],
            reviewed=reviewed.astype(int).tolist(),
            estimated=None if table is None else table.tolist(),
        ),
        estimated=None if table is None else Cells.of(table),
        accuracy_of_flagging_nothing=None if table is None else accuracy_of_flagging_nothing(table),
        accuracy_of_majority=None if table is None else accuracy_of_majority(table),
    )
