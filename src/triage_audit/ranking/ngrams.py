"""Text as hashed character n-grams, which need no tokeniser and so suit any language.

The hashing trick is Weinberger and others', "Feature hashing for large scale multitask
learning". It is done on whole arrays here: scikit-learn's vectoriser loops over every n-gram in
Python, which is too slow for a week of long tickets.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from triage_audit.metrics.arrays import Ints

MAX_CHARACTERS = 400
_LENGTHS = (2, 3, 4, 5)
_BITS = 18
_MIXER = np.uint32(2654435761)  # Knuth's multiplicative hash
_NOTHING = 0
"""The bucket of n-grams that would run into the next text."""


def clean(text: pl.Expr) -> pl.Expr:
    """The start of a text, without the differences of case and spacing."""
    start = text.cast(pl.String).fill_null("").str.head(4 * MAX_CHARACTERS)
    return start.str.to_lowercase().str.replace_all(r"\s{2,}|[^\S ]", " ").str.head(MAX_CHARACTERS)


@dataclass(frozen=True)
class Ngrams:
    """The hash bucket of every n-gram of some texts."""

    buckets: NDArray[np.int32]
    offsets: Ints
    """Where each text's buckets start, and where the last one's end."""

    @classmethod
    def of(cls, texts: pl.Series) -> "Ngrams":
        padded = " " + texts + " "
        ends = padded.str.len_chars().cast(pl.Int64).cum_sum().to_numpy()
        joined = "".join(padded) + " " * max(_LENGTHS)
        characters = np.frombuffer(joined.encode("utf-32-le"), np.uint32)
        state = np.zeros(ends[-1], np.uint32)
        buckets = np.empty((len(state), len(_LENGTHS)), np.int32)
        for length in range(1, max(_LENGTHS) + 1):
            # Mix the next character into each position's hash, which makes it a longer n-gram's.
            state = (state ^ (state >> 15)) + characters[length - 1 :][: len(state)] + 1
            state *= _MIXER
            if length in _LENGTHS:
                column = buckets[:, _LENGTHS.index(length)]
                column[:] = state >> (32 - _BITS)
                column[np.maximum(ends[:, None] - np.arange(1, length), 0)] = _NOTHING
        return cls(buckets.ravel(), np.append(0, ends) * len(_LENGTHS))


@dataclass(frozen=True)
class Vocabulary:
    """Each bucket's column and inverse frequency."""

    column: NDArray[np.int32]
    rarity: NDArray[np.float32]

    @classmethod
    def of(cls, ngrams: Ngrams) -> "Vocabulary":
        """An n-gram seen once teaches nothing, and gets no column of its own."""
        seen = np.bincount(ngrams.buckets, minlength=2**_BITS)
        seen[_NOTHING] = 0
        known = seen > 1
        rarity = known * np.log1p(len(ngrams.offsets) / (seen + 1))
        return cls((known * known.cumsum()).astype(np.int32), rarity.astype(np.float32))

    def matrix(self, ngrams: Ngrams) -> csr_array:
        """One row a text, scaled so that long and short texts weigh alike."""
        values = self.rarity.take(ngrams.buckets)
        norms = np.sqrt(np.add.reduceat(values * values, ngrams.offsets[:-1]))
        values /= np.repeat(np.maximum(norms, 1e-6), np.diff(ngrams.offsets))
        return csr_array(
            (values, self.column.take(ngrams.buckets), ngrams.offsets.astype(np.int32)),
            shape=(len(norms), self.column.max() + 1),
        )
