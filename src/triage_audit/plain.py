"""Results as plain data: what `--json` prints and the pages are built from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from triage_audit.metrics import formulas
from triage_audit.metrics.agreement import Agreement
from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.comparison import Difference
from triage_audit.metrics.estimates import Results
from triage_audit.metrics.intervals import Estimate

Json = dict[str, Any]


def figure(estimate: Estimate, per: float = 1) -> Json:
    if estimate.value is None:
        return {"value": None, "low": None, "high": None, "reason": estimate.reason}
    return {name: getattr(estimate, name) / per for name in ("value", "low", "high")}


def cells(table: Floats) -> Json:
    """The costly class against the rest."""
    parts = {"tp": table[0, 0], "fn": table[1:, 0], "fp": table[0, 1:], "tn": table[1:, 1:]}
    return {name: _number(part.sum()) for name, part in parts.items()}


def results(found: Results, classes: Sequence[str]) -> Json:
    """`tp`, `fn`, `fp` and `tn` count labels; `estimated` holds the same, weighted."""
    estimated = found.estimated
    confusion: Json = {
        "labels": list(classes),
        "verdicts": [*classes, None][: len(found.reviewed)],
        "reviewed": found.reviewed.astype(int).tolist(),
        "estimated": None if estimated is None else estimated.tolist(),
    }
    return {
        **{name: figure(estimate) for name, estimate in found.metrics.items()},
        **cells(found.reviewed),
        "estimated": None if estimated is None else cells(estimated),
        "confusion": confusion,
        **{
            name: None if estimated is None else rival(estimated)
            for name, rival in (
                ("accuracy_of_flagging_nothing", formulas.accuracy_of_flagging_nothing),
                ("accuracy_of_majority", formulas.accuracy_of_majority),
            )
        },
    }


def agreement(found: Agreement) -> Json:
    return {
        **{name: figure(estimate) for name, estimate in found.metrics.items()},
        "kappa": figure(found.kappa),
        "cohen_kappa_standard_error": found.kappa_standard_error,
        "items": found.items,
        "classes": found.classes,
        "support": found.support,
        "by_class": {name: figure(estimate) for name, estimate in found.by_class.items()},
        "raters": found.distributions,
        "pairs": [
            {
                "raters": list(pair.raters),
                "items": pair.items,
                "table": pair.table.astype(int).tolist(),
                **{name: figure(getattr(pair, name)) for name in ("observed", "expected", "kappa")},
            }
            for pair in found.pairs
        ],
    }


def differences(found: dict[str, Difference]) -> Json:
    return {
        name: {
            "first": difference.first,
            "second": difference.second,
            "change": figure(difference.change),
            "is_clear": difference.is_clear,
        }
        for name, difference in found.items()
    }


def _number(count: np.float64) -> float:
    return int(count) if count.is_integer() else round(float(count), 6)
