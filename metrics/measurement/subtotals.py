"""How many inquiries a few labelled ones stand for, and whether that number has grown.

A sum of weights is taken to be gamma distributed, with its own mean and variance (Fay and Feuer,
"Confidence intervals for directly standardized rates").
"""

from dataclasses import dataclass

import numpy as np

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.measurement.intervals import DRAWS, Estimate, bracket

_GROWTH, _SURE = 1.5, 0.85
"""A subtotal has grown if, with this chance, it is this many times what it was."""


@dataclass(frozen=True)
class Subtotal:
    weights: Floats
    """Of the labelled inquiries that belong to it."""
    heaviest: float
    """The weight of a label in the thinnest stratum, where more of them may hide."""
    inquiries: float
    """In the whole population."""

    def estimate(self) -> Estimate:
        sides = np.stack([self._draws(0, seed=0), self._draws(0.5, seed=0)])
        return bracket(float(self.weights.sum()), sides, "")

    def exceeds(self, earlier: Subtotal) -> bool:
        """As a share of all inquiries, so that a busier week is no growth."""
        one_more = np.random.default_rng(2).exponential(self.weights.mean(), DRAWS)
        before = (earlier._draws(0.25, seed=1) + one_more) / earlier.inquiries
        return bool(np.mean(self._draws(0, seed=0) / self.inquiries > _GROWTH * before) >= _SURE)

    def _draws(self, unseen: float, seed: int) -> Floats:
        """With `unseen` further labels of the heaviest weight, unless everything was labelled."""
        rng, total, squares = np.random.default_rng(seed), self.weights.sum(), self.weights**2
        seen = rng.gamma(total**2 / squares.sum(), squares.sum() / total, DRAWS) if total else 0
        return np.asarray(seen + rng.gamma(unseen, max(self.heaviest - 1, 0), DRAWS))
