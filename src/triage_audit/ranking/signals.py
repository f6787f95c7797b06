"""Columns of the source that may point to misses, such as the priority that agents later set.

A value's clue is the log of how much commoner it is among flagged inquiries, which stand in for
the costly ones. Each value also has a clue of its own that only labels teach, for what goes with
misses and not with flags.
"""

import numpy as np
import polars as pl

from triage_audit.metrics.arrays import Bools, Floats
from triage_audit.ranking.clues import Candidates, Clue
from triage_audit.text.cleaning import masked

_FEWEST = 5
"""A value that fewer of a week's inquiries share is pooled with the like, and so names nobody."""
_MOST_VALUES = 30
_FEW_VALUES = 5
_RARE = 0.1
_QUANTILES = [0.02, 0.1, 0.3, 0.7, 0.9, 0.98]
_RANGES = ["lowest", "very low", "low", "middling", "high", "very high", "highest"]
_CHANCE = 1.5
"""Standard errors by which a ratio is taken towards 1, so that noise gives no clue."""


def signal_clues(week: Candidates) -> list[Clue]:
    flagged, clues = week.pulled["flagged"].to_numpy(), []
    for column in week.pulled["signals"].struct.unnest():
        names, value = np.unique(_values(column).to_numpy(), return_inverse=True)
        clues.append(Clue(column.name, _log_ratios(value, flagged)[value[~flagged]]))
        usual = np.bincount(value).argmax()
        clues += [
            Clue(
                f"{column.name} = {name}",
                1.0 * (value[~flagged] == place),
                weight=0,
                doubt=0.7,
                least=None,
            )
            for place, name in enumerate(names)
            if place != usual
        ]
    return clues


def _values(column: pl.Series) -> pl.Series:
    """Text of any kind as a few values. Many different numbers become ranges."""
    text = column.cast(pl.String).str.strip_chars().str.to_lowercase().replace("", None)
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False).fill_nan(None)
    if number.count() >= 0.95 * text.count() and number.n_unique() > 2 * _FEW_VALUES:
        edges = np.quantile(number.drop_nulls().to_numpy(), _QUANTILES)
        ranges = pl.Series(_RANGES).gather(np.searchsorted(edges, number.fill_null(0).to_numpy()))
        return ranges.zip_with(number.is_not_null(), pl.Series(["(blank)"]))
    text = masked(text)
    counts = text.drop_nulls().rename("value").value_counts().sort("count", "value")
    common = counts.filter(pl.col("count") >= _FEWEST).tail(_MOST_VALUES)["value"]
    kept = pl.when(text.is_in(common.implode())).then(text.str.head(40))
    return pl.select(
        kept.when(text.is_null()).then(pl.lit("(blank)")).otherwise(pl.lit("(other)"))
    ).to_series()


def _log_ratios(value: np.ndarray, flagged: Bools) -> Floats:
    """By value, against the usual one.

    In a column of few values, a rare one is suspect whatever the flagged inquiries show: an agent
    has no need to escalate what the model has flagged. Labels soon tell if it is not.
    """
    flags, rest = (np.bincount(value[it], minlength=value.max() + 1) for it in (flagged, ~flagged))
    share = (rest + 0.5) / (rest + 0.5).sum()
    expected = share * flags.sum()
    ratio = np.log((flags + 0.5) / (expected + 0.5))
    error = np.sqrt(1 / (np.maximum(flags, expected) + 0.5) + 1 / (rest + 0.5))
    ratio = np.sign(ratio) * np.sqrt(np.maximum(ratio**2 - (_CHANCE * error) ** 2, 0))
    ratio -= ratio[rest.argmax()]
    if len(share) > _FEW_VALUES:
        return np.asarray(ratio)
    rarity = np.log(_RARE / np.maximum(share, _RARE / 10))
    return np.asarray(np.where(share < _RARE / 2, np.maximum(ratio, rarity), ratio))
