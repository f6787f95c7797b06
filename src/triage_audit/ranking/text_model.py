"""How much a text resembles the costly class.

The text model is a logistic regression on character n-grams. It learns what flagged inquiries
look like, so an inquiry that looks like them and was not flagged ranks high.
"""

import warnings
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import polars as pl
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from triage_audit.metrics.arrays import Floats
from triage_audit.ranking.ngrams import Ngrams, Vocabulary, clean

_LABEL_WEIGHT = 5.0
"""What a person's label counts for, against a verdict."""
_COSTLY_WEIGHT = 5.0
_CHARACTERS_A_CLASS = 1_000_000
"""Bounds the time that training takes."""


@dataclass(frozen=True)
class TextModel:
    """Scores texts by how much they resemble the costly class."""

    vocabulary: Vocabulary | None = None
    """None if the examples were all of one class."""
    coefficients: Floats | None = None

    def __call__(self, texts: pl.Series) -> Floats:
        if self.vocabulary is None or texts.is_empty():
            return np.zeros(len(texts))
        cleaned = pl.select(clean(pl.lit(texts))).to_series()
        scores = self.vocabulary.matrix(Ngrams.of(cleaned)) @ self.coefficients
        return np.asarray(scores, dtype=np.float64)


@dataclass(frozen=True)
class _Examples:
    """Equal when their rows' hashes are, in any order."""

    hashes: bytes
    rows: pl.DataFrame = field(compare=False)


def train(verdicts: list[pl.DataFrame], labelled: pl.DataFrame) -> TextModel:
    """Learn from frames of verdicts (text, flagged) and from `labelled` (text, costly)."""
    sources = [(frame, "flagged", 1.0) for frame in verdicts]
    examples = [
        frame.select(pl.col("text").cast(pl.String), costly=target, weight=pl.lit(weight))
        for frame, target, weight in [*sources, (labelled, "costly", _LABEL_WEIGHT)]
        if frame.height
    ]
    if not examples:
        return TextModel()
    rows = pl.concat(examples)
    return _fit(_Examples(rows.hash_rows().sort().to_numpy().tobytes(), rows))


@lru_cache(maxsize=2)  # a backfill trains on the same examples week after week
def _fit(given: _Examples) -> TextModel:
    # Repeats count once, and the order of the rows makes no difference.
    distinct = given.rows.group_by(clean(pl.col("text")), "costly").agg(pl.max("weight"))
    examples = _thin(distinct.sort("text", "costly"))
    costly = examples["costly"].to_numpy()
    if costly.all() or not costly.any():
        return TextModel()
    ngrams = Ngrams.of(examples["text"])
    vocabulary = Vocabulary.of(ngrams)
    weight = examples["weight"].to_numpy() * np.where(costly, _COSTLY_WEIGHT, 1)
    regression = LogisticRegression(solver="newton-cg", tol=1e-3, max_iter=10)
    # Ten steps are enough for a ranking. `catch_warnings` is not safe in threads.
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    regression.fit(vocabulary.matrix(ngrams), costly, sample_weight=weight)
    return TextModel(vocabulary, regression.coef_[0])


def _thin(examples: pl.DataFrame) -> pl.DataFrame:
    """A fixed random part of each class, labels first, within its allowance of text."""
    shuffled = examples[np.random.default_rng(0).permutation(examples.height)]
    used = pl.col("text").str.len_chars().cast(pl.Int64).cum_sum().over("costly")
    return shuffled.sort("weight", descending=True, maintain_order=True).filter(
        used <= _CHARACTERS_A_CLASS
    )
