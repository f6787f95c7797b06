"""Other tools' default alarm rules, as fast equivalents that `check_peers` holds to the real ones.

Each takes weekly tables (week, verdict, label; the costly class at 0) of uniformly drawn labels,
and says for each week after the reference weeks whether it alerts. Only numpy is imported, so
that this runs in each tool's own environment.
"""

import numpy as np
from numpy.typing import NDArray

REFERENCE_WEEKS = 12
Tables = NDArray[np.int64]
Alerts = NDArray[np.bool_]


def nannyml(tables: Tables) -> Alerts:
    """NannyML 0.13: outside the reference weeks' mean ± 3 SD. It skips a week of one class."""
    has_both = tables.sum(axis=1).all(axis=1) & tables.sum(axis=2).all(axis=1)
    recalls = np.where(has_both, _recall(tables), np.nan)
    reference, later = recalls[:REFERENCE_WEEKS], recalls[REFERENCE_WEEKS:]
    mean, reach = np.nanmean(reference), 3 * np.nanstd(reference)
    return np.asarray((later < mean - reach) | (later > mean + reach))


def evidently(tables: Tables) -> Alerts:
    """Evidently 0.7: more than 20% off the reference. A week with nothing costly is left out."""
    reference, later = _recall(tables[:REFERENCE_WEEKS].sum(axis=0)), tables[REFERENCE_WEEKS:]
    return np.asarray(
        (abs(_recall(later) - reference) > 0.2 * reference) & later[..., 0].any(axis=1)
    )


def glide(tables: Tables, floor: float) -> Alerts:
    """glide-py 0.11's classical monitor on the mean of `glide_values`, against zero."""
    counts = tables[REFERENCE_WEEKS:].reshape(-1, 4)
    labels, values = counts.sum(axis=1), glide_values(floor)
    means = counts @ values / labels
    variance = np.cumsum((counts @ values**2 / labels - means**2) / (labels - 1))
    if variance[9] <= 0:  # the library refuses such a series
        return np.zeros(len(counts), np.bool_)
    risk = 2 * (1 - 0.8)
    scale = (-2 * np.log(risk) + np.log(1 - 2 * np.log(risk))) / variance[9]
    time = variance * scale + 1
    reach = np.sqrt(2 * time / scale * np.log(1 + np.sqrt(time) / risk))
    return np.asarray(means.cumsum() + reach < 0)


def glide_values(floor: float) -> NDArray[np.float64]:
    """By cell, a value whose mean is negative exactly when recall is below `floor`.

    The monitor takes means, and refuses the weeks with under two costly labels that a mean over
    those alone would often give it.
    """
    return np.array([1 - floor, 0, -floor, 0])


def _recall(tables: Tables) -> NDArray[np.float64]:
    return np.asarray(tables[..., 0, 0] / np.maximum(tables[..., 0].sum(axis=-1), 1))
