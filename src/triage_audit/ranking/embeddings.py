"""How much a text resembles the costly class in meaning, by a sentence-embedding model.

Embedding is slow, so a week has an allowance of text, which goes to the passages that the text
model finds riskiest.
"""

import os
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from triage_audit.errors import AuditError
from triage_audit.metrics.arrays import Floats
from triage_audit.ranking import passage_model, text_model
from triage_audit.ranking.clues import Candidates, Clue, by_rank
from triage_audit.ranking.passage_model import Examples

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_CHARACTERS_A_CLASS = 400_000
_CHARACTERS_TO_RANK = 700_000
_AT_A_TIME = 2000
_MOST_REMEMBERED = 60_000
# A Gaussian kernel around this many of the examples follows the costly class's several topics,
# which one direction among the embeddings cannot.
_LANDMARKS, _KERNEL_SHARPNESS = 1000, 1.5


class Embeddings:
    """A source of risk. It remembers the passages that it has embedded, for a backfill's sake."""

    def __init__(self, model: str, folder: Path) -> None:
        """`model` is a folder, as seen from `folder`, or else a name on the Hugging Face Hub."""
        path = folder / Path(model).expanduser()
        self._model = str(path) if path.is_dir() else model
        self._known, self._busy = dict[str, Floats](), threading.Lock()

    def __call__(self, week: Candidates) -> list[Clue]:
        from sklearn.kernel_approximation import Nystroem

        lessons = passage_model.lessons_in(week.pulled, week.lessons)
        if not (examples := Examples.of(lessons, _CHARACTERS_A_CLASS)):
            return []
        by_ngrams, vectors = text_model.train(lessons), self._embed(examples.passages)
        landmarks = min(_LANDMARKS, len(vectors))
        kernel = Nystroem(gamma=_KERNEL_SHARPNESS, n_components=landmarks, random_state=0)
        guess = by_ngrams(examples.passages)
        coefficients = passage_model.fit(examples, kernel.fit_transform(vectors), guess)

        def judge(passages: pl.Series) -> Floats:
            riskiest = np.argsort(-by_ngrams(passages), kind="stable")
            length = passages.str.len_chars().to_numpy()[riskiest]
            shortlist = riskiest[length.cumsum() <= _CHARACTERS_TO_RANK]
            odds = np.full(len(passages), -np.inf)
            for part in np.array_split(shortlist, len(shortlist) // _AT_A_TIME + 1):
                odds[part] = kernel.transform(self._embed(passages.gather(part))) @ coefficients
            return odds

        odds = passage_model.inquiry_odds(week.unflagged["text"], judge)
        return [Clue("embeddings", by_rank(odds))]

    def _embed(self, passages: pl.Series) -> Floats:
        with self._busy:
            if len(self._known) > _MOST_REMEMBERED:
                self._known.clear()
            if new := [it for it in passages if it not in self._known]:
                vectors = _load(self._model).encode(
                    new, normalize_embeddings=True, show_progress_bar=False
                )
                self._known.update(zip(new, vectors, strict=True))
            return np.array([self._known[it] for it in passages])


@cache
def _load(model: str) -> SentenceTransformer:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise AuditError(
            "its library is missing. In triage-audit's folder, run: pip install '.[embeddings]'"
        ) from None
    for is_downloaded in (True, False):  # a model that is here is used without asking the hub
        with suppress(OSError, ValueError):
            loaded: SentenceTransformer = SentenceTransformer(model, local_files_only=is_downloaded)
            return loaded
    raise AuditError(f"{model!r} is neither a model's folder nor a model that could be downloaded")
