"""Learning which passages make an inquiry costly, from verdicts and labels on whole inquiries.

This is multiple-instance learning by expectation and maximisation. Every passage of an ordinary
inquiry is ordinary. A costly one shares its weight among its passages by how costly they look so
far, and a logistic regression is fitted to that.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.drift.baseline import BASELINE_WEEKS
from triage_audit.ranking.clues import Lessons
from triage_audit.text.passages import passages_of

_LABEL_WEIGHT = 10.0
"""What a person's label counts for, against a verdict."""
_MOST_OF_LABELS = 0.7
"""Of the allowance of text. Labelled inquiries are the hard cases, and alone would mislead."""
_ROUNDS = 2
_MISSES_A_FLAG, _MOST_DOUBTFUL = 0.2, 0.03
_LEAST_SHARE = 0.03
"""A passage with less of its inquiry's weight is no example of the costly class."""
_BOILERPLATE_SHARE = 0.01
_PASSAGE, _WEIGHT = pl.col("passage"), pl.col("weight")


def lessons_in(pulled: pl.DataFrame, lessons: Lessons) -> pl.DataFrame:
    """text, costly and weight, in a fixed order. A label overrules a verdict; copies count once.

    Once the baseline's weeks are in, later verdicts teach nothing: a model would learn a new
    blind spot from them instead of finding it.
    """
    reference = lessons.reference
    sources = [(reference, "flagged", 1.0), (lessons.labelled, "costly", _LABEL_WEIGHT)]
    if reference.is_empty() or reference["week"].n_unique() < BASELINE_WEEKS:
        sources.append((pulled, "flagged", 1.0))
    rows = pl.concat(
        frame.select(pl.col("text").cast(pl.String), costly=target, weight=pl.lit(weight))
        for frame, target, weight in sources
        if frame.height
    )
    is_weightiest = _WEIGHT.eq(_WEIGHT.max().over("text"))
    overruling = rows.drop_nulls().filter(is_weightiest).unique()
    return overruling.sort(-_WEIGHT, pl.col("text").hash(), "costly")


@dataclass(frozen=True)
class Examples:
    """Distinct passages, and what is known of each."""

    passages: pl.Series
    ordinary: Floats
    """For each passage, the summed weights of the inquiries of other classes that hold it."""
    costly: pl.DataFrame
    """inquiry, weight and place (in `passages`), for each passage of each costly inquiry."""
    doubtful: int
    """About how many of the ordinary passages are really misses."""

    @classmethod
    def of(cls, lessons: pl.DataFrame, characters: int) -> Examples | None:
        """Of each class, the first `characters` of `lessons`. None if a class has no text."""
        costly, others = (
            _first_passages(lessons.filter(costly=it), characters) for it in (True, False)
        )
        if costly.is_empty() or others.is_empty():
            return None
        passages = pl.concat([costly["passage"], others["passage"]]).unique().sort()
        ordinary = np.bincount(
            passages.search_sorted(others["passage"]), others["weight"], len(passages)
        )
        flags_an_inquiry = lessons.filter("costly").height / lessons.filter(costly=False).height
        doubtful = min(_MISSES_A_FLAG * flags_an_inquiry, _MOST_DOUBTFUL)
        return cls(
            passages,
            ordinary.astype(np.float64),
            costly.select("inquiry", "weight", place=passages.search_sorted(costly["passage"])),
            int(doubtful * others["inquiry"].n_unique()),
        )

    def weights(self, odds: Floats) -> tuple[Floats, Floats]:
        """Each passage's weight as costly and as ordinary, given its log `odds` so far.

        The unflagged passages that look most costly are left out, as the likely misses they are.
        """
        # What ordinary inquiries say too, such as a greeting, is not what makes one costly.
        discounted = odds - 2 * np.log1p(self.ordinary)
        likeness = (pl.col("odds") - pl.col("odds").max().over("inquiry")).exp()
        shares = (
            self.costly.with_columns(odds=discounted[self.costly["place"].to_numpy()])
            .with_columns(share=likeness)
            .with_columns(share=pl.col("share") / pl.col("share").sum().over("inquiry"))
            .filter(pl.col("share") >= _LEAST_SHARE)
            .select("place", pl.col("share") * _WEIGHT)
        )
        costly, ordinary = np.zeros(len(odds)), self.ordinary.copy()
        np.maximum.at(costly, shares["place"].to_numpy(), shares["share"].to_numpy())
        seen_once = np.flatnonzero(ordinary == 1)
        ordinary[seen_once[np.argsort(-odds[seen_once], kind="stable")[: self.doubtful]]] = 0
        return costly, ordinary


def _first_passages(lessons: pl.DataFrame, characters: int) -> pl.DataFrame:
    """The passages of as many of the first inquiries as fit. A repeated passage is free."""
    length = pl.col("text").str.len_chars().cast(pl.Int64)
    before = length.cum_sum() - length
    lessons = lessons.filter((_WEIGHT < _LABEL_WEIGHT) | (before < _MOST_OF_LABELS * characters))
    lessons = lessons.filter(before < 6 * characters)  # more is not worth splitting
    rows = passages_of(lessons["text"])
    used = (_PASSAGE.str.len_chars().cast(pl.Int64) * _PASSAGE.is_first_distinct()).cum_sum()
    rows = rows.with_columns(used=used).filter(pl.col("used").min().over("inquiry") <= characters)
    return rows.select("inquiry", "passage", weight=lessons["weight"].gather(rows["inquiry"]))


def fit(examples: Examples, features: csr_array | Floats, odds: Floats) -> Floats:
    """Coefficients for `features`, one row a passage. `odds` is a first guess at their log odds."""
    from sklearn.exceptions import ConvergenceWarning  # scikit-learn takes a second to import
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(
        alpha=0.1, solver="newton-cg", tol=1e-3, max_iter=10, warm_start=True
    )
    # Ten steps are enough for a ranking. `catch_warnings` is not safe in threads.
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    has_one_passage_each = examples.costly["inquiry"].n_unique() > 0.9 * examples.costly.height
    for _ in range(1 if has_one_passage_each else _ROUNDS):
        costly, ordinary = examples.weights(odds)
        if not (costly.any() and ordinary.any()):
            return np.zeros(features.shape[1])
        places = np.concatenate([np.flatnonzero(costly), np.flatnonzero(ordinary)])
        regression.fit(
            features[places],
            np.arange(len(places)) < np.count_nonzero(costly),
            sample_weight=np.concatenate([costly[costly > 0], ordinary[ordinary > 0]]),
        )
        odds = features @ regression.coef_[0]
    return np.asarray(regression.coef_[0])


def inquiry_odds(texts: pl.Series, judge: Callable[[pl.Series], Floats]) -> Floats:
    """Each text's mean odds over its passages, where `judge` gives the log odds of passages.

    A passage that many texts share, such as a greeting, does not dilute the mean, and adds to it
    only if it looks costly.
    """
    rows = passages_of(texts)
    if rows.is_empty():
        return np.zeros(len(texts))
    distinct = rows["passage"].unique().sort()
    place, inquiry = distinct.search_sorted(rows["passage"]).to_numpy(), rows["inquiry"].to_numpy()
    odds = judge(distinct)
    is_common = np.bincount(place) > max(_BOILERPLATE_SHARE * len(texts), 3)
    is_harmless = is_common & (odds < np.quantile(odds, 0.9, method="lower"))
    counted: Floats = np.where(is_harmless, 0, np.exp(odds))
    total = np.bincount(inquiry, counted[place], len(texts))
    own_passages = np.bincount(inquiry, ~is_common[place], len(texts))
    mean: Floats = total / np.maximum(own_passages, 1)
    return mean
