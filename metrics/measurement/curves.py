"""What the model's scores are worth, design-weighted. Frames have score, is_costly and weight."""

import numpy as np
import polars as pl

_FOLDS = 10
_SCORE, _WEIGHT = pl.col("score"), pl.col("weight")
_COSTLY = _WEIGHT * pl.col("is_costly")


def sweep(labelled: pl.DataFrame) -> pl.DataFrame:
    """One row a threshold, highest first: what flagging every score at or above it would give."""
    caught = pl.col("costly").cum_sum()
    flagged = pl.col("weight").cum_sum()
    return (
        labelled.group_by(threshold="score")
        .agg(_WEIGHT.sum(), costly=_COSTLY.sum())
        .sort("threshold", descending=True)
        .select(
            "threshold",
            precision=caught / flagged,
            recall=caught / caught.last(),
            misses=caught.last() - caught,
            false_flags=flagged - caught,
        )
    )


def cheapest_threshold(labelled: pl.DataFrame, *, miss: float, false_flag: float) -> float:
    cost = miss * pl.col("misses") + false_flag * pl.col("false_flags")
    return float(sweep(labelled).select(pl.col("threshold").get(cost.arg_min())).item())


def flags_at_cheapest(labelled: pl.DataFrame, *, miss: float, false_flag: float) -> pl.Series:
    """Whether each item is flagged at the threshold that is cheapest for the other folds' items.

    Judged on the labels that chose it, a threshold would seem to save more than it does.
    """
    fold = np.arange(labelled.height) % _FOLDS
    thresholds = [
        cheapest_threshold(labelled.filter(fold != held_out), miss=miss, false_flag=false_flag)
        for held_out in range(_FOLDS)
    ]
    return labelled["score"] >= pl.Series(np.take(thresholds, fold))


def calibration(labelled: pl.DataFrame, bins: int = 10) -> pl.DataFrame:
    """One row a band of scores: the mean score, the share that was costly, and its labels."""
    return (
        labelled.group_by(band=((_SCORE * bins).ceil() - 1).clip(0, bins - 1))
        .agg(
            predicted=(_SCORE * _WEIGHT).sum() / _WEIGHT.sum(),
            observed=_COSTLY.sum() / _WEIGHT.sum(),
            labels=pl.len(),
        )
        .sort("band")
        .drop("band")
    )


def brier(labelled: pl.DataFrame) -> float:
    error = (_SCORE - pl.col("is_costly").cast(pl.Float64)) ** 2
    return float(labelled.select((error * _WEIGHT).sum() / _WEIGHT.sum()).item())
