"""Each metric as a function of confusion tables.

A table is indexed by verdict, then label, with the costly class at 0; any leading axes are
simulated tables. A metric without a denominator is NaN.
"""

import numpy as np

from triage_audit.metrics.arrays import Floats

_NOTHING_COSTLY = "no inquiry was labelled as the costly class"
UNDEFINED_WHEN = {
    "recall": _NOTHING_COSTLY,
    "precision": "the model flagged nothing",
    "f1": f"the model flagged nothing and {_NOTHING_COSTLY}",
    "balanced_accuracy": "every label is the same class",
    "mcc": "every label, or every verdict, is the same class",
    "kappa": "both sides used one and the same class throughout",
}


def ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, or NaN where `bottom` is zero but for rounding."""
    return np.asarray(top / np.where(bottom > 1e-13, bottom, np.nan))


def evaluate(tables: Floats) -> dict[str, Floats]:
    """Every metric of each table. `misses` and `false_flags` are in the table's own unit."""
    classes = tables.shape[-1]
    total = np.einsum("...vl->...", tables)
    shares = ratio(tables, total[..., None, None])
    by_verdict = np.einsum("...vl->...v", shares)
    by_label = np.einsum("...vl->...l", shares)
    right = np.einsum("...ll->...l", shares[..., :classes, :])
    caught, flagged, costly = right[..., 0], by_verdict[..., 0], by_label[..., 0]
    observed = np.einsum("...l->...", right)
    expected = np.einsum("...l,...l->...", by_verdict[..., :classes], by_label)
    present = np.einsum("...l->...", (by_label > 0).astype(float))
    class_recalls = np.einsum("...l->...", np.nan_to_num(ratio(right, by_label)))
    verdict_spread, label_spread = (
        1 - np.einsum("...l,...l->...", margin, margin) for margin in (by_verdict, by_label)
    )
    varies = np.minimum(verdict_spread, label_spread) > 1e-13
    return {
        "recall": ratio(caught, costly),
        "precision": ratio(caught, flagged),
        "f1": ratio(2 * caught, flagged + costly),
        "accuracy": observed,
        "accuracy_over_majority": observed - by_label.max(axis=-1),
        "balanced_accuracy": ratio(class_recalls, np.where(present > 1, present, 0.0)),
        "mcc": ratio(observed - expected, np.sqrt(np.abs(verdict_spread * label_spread)) * varies),
        "kappa": ratio(observed - expected, 1 - expected),
        "observed": observed,
        "expected": expected,
        "misses": np.einsum("...v->...", tables[..., 1:, 0]),
        "false_flags": np.einsum("...l->...", tables[..., 0, 1:]),
    }


def accuracy_of_majority(table: Floats) -> float:
    """Of always answering with the commonest class."""
    return float(table.sum(axis=0).max() / table.sum())


def accuracy_of_flagging_nothing(table: Floats) -> float:
    """Of the same model, with the commonest other class in place of each flag."""
    commonest = 1 + table.sum(axis=0)[1:].argmax()
    return float((table[1:, 1:].trace() + table[0, commonest]) / table.sum())
