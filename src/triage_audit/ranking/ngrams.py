"""Text as hashed runs of characters and of words, which need no dictionary and suit any language.

The hashing trick is Weinberger and others', "Feature hashing for large scale multitask
learning". It is done on whole arrays here: scikit-learn's vectoriser loops over every n-gram in
Python, which is too slow for a week of long tickets.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, vstack

from triage_audit.metrics.arrays import Ints

_LENGTHS = (2, 3, 4, 5)
_BITS = 18
_MIXER = np.uint32(2654435761)  # Knuth's multiplicative hash
_NOTHING = 0
"""The bucket of n-grams that would run into the next text."""
_WEIGHT_OF_WORDS = 0.6
_TEXTS_AT_A_TIME = 2000

Hashes = NDArray[np.uint32]


@dataclass(frozen=True)
class Ngrams:
    """The hash bucket of every n-gram of some texts."""

    buckets: NDArray[np.int32]
    offsets: Ints
    """Where each text's buckets start, and where the last one's end."""

    @classmethod
    def of_characters(cls, texts: pl.Series) -> Ngrams:
        characters, ends = _code_points(" " + texts.str.to_lowercase() + " ")
        return cls._of_runs(characters, ends, _LENGTHS)

    @classmethod
    def of_words(cls, texts: pl.Series) -> Ngrams:
        """Single words, and pairs."""
        words = (texts.str.to_lowercase() + " ").str.extract_all(r"\w+| $")  # so that none is empty
        flat = words.explode()
        distinct = flat.unique()  # polars' own hash changes between releases, and models are stored
        codes = [zlib.crc32(word.encode()) for word in distinct]
        hashes = flat.replace_strict(distinct, codes, return_dtype=pl.UInt32).to_numpy()
        return cls._of_runs(hashes, words.list.len().cast(pl.Int64).cum_sum().to_numpy(), (1, 2))

    @classmethod
    def _of_runs(cls, symbols: Hashes, ends: Ints, lengths: tuple[int, ...]) -> Ngrams:
        state = np.zeros(len(symbols), np.uint32)
        symbols = np.pad(symbols, (0, max(lengths)))
        buckets = np.empty((len(state), len(lengths)), np.int32)
        for length in range(1, max(lengths) + 1):
            # Mix the next symbol into each position's hash, which makes it a longer n-gram's.
            state = (state ^ (state >> 15)) + symbols[length - 1 :][: len(state)] + 1
            state *= _MIXER
            if length in lengths:
                column = buckets[:, lengths.index(length)]
                column[:] = state >> (32 - _BITS)
                column[np.maximum(ends[:, None] - np.arange(1, length), 0)] = _NOTHING
        return cls(buckets.ravel(), np.append(0, ends) * len(lengths))


def in_parts(texts: pl.Series) -> list[pl.Series]:
    """Making rows takes several times their size in memory, so it is done a part at a time."""
    return [texts.slice(at, _TEXTS_AT_A_TIME) for at in range(0, len(texts), _TEXTS_AT_A_TIME)]


def _code_points(texts: pl.Series) -> tuple[Hashes, Ints]:
    """All the texts' characters in a row, and where each text ends."""
    characters = np.frombuffer(texts.str.join().item().encode("utf-32-le"), np.uint32)
    return characters, texts.str.len_chars().cast(pl.Int64).cum_sum().to_numpy()


@dataclass(frozen=True)
class Vocabulary:
    rarity: NDArray[np.float32]
    """Each bucket's inverse frequency."""

    @cached_property
    def column(self) -> NDArray[np.int32]:
        known = self.rarity > 0
        return np.asarray(known * known.cumsum(), np.int32)

    @classmethod
    def of(cls, *parts: Ngrams) -> Vocabulary:
        """An n-gram seen once teaches nothing, and gets no column of its own."""
        seen = np.sum([np.bincount(it.buckets, minlength=2**_BITS) for it in parts], axis=0)
        seen[_NOTHING] = 0
        texts = 1 + sum(len(it.offsets) - 1 for it in parts)
        return cls(((seen > 1) * np.log1p(texts / (seen + 1))).astype(np.float32))

    def matrix(self, ngrams: Ngrams, norm: float = 1.0) -> csr_array:
        """One row a text, scaled so that long and short texts weigh alike."""
        values = self.rarity.take(ngrams.buckets)
        norms = np.sqrt(np.add.reduceat(values * values, ngrams.offsets[:-1])) / norm
        values /= np.repeat(np.maximum(norms, 1e-6), np.diff(ngrams.offsets))
        return csr_array(
            (values, self.column.take(ngrams.buckets), ngrams.offsets.astype(np.int32)),
            shape=(len(norms), self.column.max() + 1),
        )


@dataclass(frozen=True)
class Vectoriser:
    characters: Vocabulary
    words: Vocabulary

    @classmethod
    def learned_from(cls, texts: pl.Series) -> tuple[Vectoriser, csr_array]:
        """Also returns the rows of `texts`, which spares hashing them twice."""
        characters = [Ngrams.of_characters(it) for it in in_parts(texts)]
        words = [Ngrams.of_words(it) for it in in_parts(texts)]
        vectoriser = cls(Vocabulary.of(*characters), Vocabulary.of(*words))
        # Each part's hashes are let go as soon as its rows are made.
        rows = [vectoriser._joined(characters.pop(0), it) for it in words]
        return vectoriser, vstack(rows, format="csr")

    def __call__(self, texts: pl.Series) -> csr_array:
        return self._joined(Ngrams.of_characters(texts), Ngrams.of_words(texts))

    def _joined(self, characters: Ngrams, words: Ngrams) -> csr_array:
        parts = self.characters.matrix(characters), self.words.matrix(words, _WEIGHT_OF_WORDS)
        return hstack(parts, format="csr")
