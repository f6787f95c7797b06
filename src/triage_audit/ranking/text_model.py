"""How much a text resembles the costly class, by its runs of characters and words.

It learns what flagged inquiries look like, so an inquiry with a passage that looks like theirs,
and that was not flagged, ranks high.
"""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from triage_audit.metrics.arrays import Floats
from triage_audit.ranking import passage_model
from triage_audit.ranking.clues import Candidates, Clue, by_rank
from triage_audit.ranking.ngrams import Vectoriser, in_parts
from triage_audit.ranking.passage_model import Examples

_CHARACTERS_A_CLASS = 700_000
"""Bounds the time that training takes."""


@dataclass(frozen=True)
class TextModel:
    """Gives passages their log odds of being costly, up to a constant."""

    vectoriser: Vectoriser | None = None
    """None if the examples were all of one class."""
    coefficients: Floats | None = None

    def __call__(self, passages: pl.Series) -> Floats:
        if self.vectoriser is None or passages.is_empty():
            return np.zeros(len(passages))
        rows = map(self.vectoriser, in_parts(passages))
        return np.concatenate([it @ self.coefficients for it in rows], dtype=np.float64)


def text_clues(week: Candidates) -> list[Clue]:
    model = train(passage_model.lessons_in(week.pulled, week.lessons))
    return [as_clue(passage_model.inquiry_odds(week.unflagged["text"], model))]


def as_clue(odds: Floats) -> Clue:
    """It never fades out wholly, since it is what finds a new blind spot."""
    return Clue("text", by_rank(odds), least=0.2)


@dataclass(frozen=True)
class _Hashed:
    """Equal when their rows' hashes are."""

    hashes: bytes
    lessons: pl.DataFrame = field(compare=False)


def train(lessons: pl.DataFrame) -> TextModel:
    return _train(_Hashed(lessons.hash_rows().to_numpy().tobytes(), lessons))


@lru_cache(maxsize=2)  # a backfill trains on the same lessons week after week
def _train(given: _Hashed) -> TextModel:
    if not (examples := Examples.of(given.lessons, _CHARACTERS_A_CLASS)):
        return TextModel()
    vectoriser, features = Vectoriser.learned_from(examples.passages)
    guess = features @ _log_count_ratios(examples, features)
    return TextModel(vectoriser, passage_model.fit(examples, features, guess))


def _log_count_ratios(examples: Examples, features: csr_array) -> Floats:
    """Naive Bayes: how much commoner each n-gram is in the passages of costly inquiries."""
    is_costly = np.bincount(examples.costly["place"], minlength=features.shape[0]) > 0
    is_ordinary = examples.ordinary > 0
    marks = csr_array(
        (np.ones_like(features.data), features.indices, features.indptr), features.shape
    )
    costly, ordinary = is_costly.astype(np.float32) @ marks, is_ordinary.astype(np.float32) @ marks
    expected = ordinary * float(is_costly.sum() / is_ordinary.sum())  # stays in single precision
    return np.asarray(np.log((costly + 1) / (expected + 1)))
