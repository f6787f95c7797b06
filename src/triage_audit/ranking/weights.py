"""How much each clue counts: a logistic regression on the labels of earlier, unflagged items.

An item's clues were stored before it was labelled, so a source gets no credit for what it has
since learned from that label. Items were drawn by their clues alone, which does not bias the fit.
"""

import json
from collections.abc import Sequence

import numpy as np
import polars as pl

from triage_audit.metrics.arrays import Floats
from triage_audit.ranking.clues import Clue

_MEMORY = 1200
"""The latest labels that count: half a year's, by default."""


def learn_weights(clues: Sequence[Clue], labelled: pl.DataFrame) -> Floats:
    """The likeliest weights, with a normal prior around each clue's guess."""
    guess, doubt = np.array([(clue.weight, clue.doubt) for clue in clues]).T
    ranked = labelled.drop_nulls("clues").tail(_MEMORY) if "clues" in labelled else pl.DataFrame()
    if len(clues) == 1 or ranked.is_empty():
        return np.asarray(guess)
    from scipy.optimize import minimize  # slow to import, and most commands never rank
    from scipy.special import expit

    stored = map(json.loads, ranked["clues"])
    values = np.array([[1, *(item.get(clue.name, 0) for clue in clues)] for item in stored])
    is_miss = ranked["costly"].to_numpy()
    guess, doubt = np.append(-5.0, guess), np.append(3.0, doubt)  # the intercept comes first

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds, pull = values @ weights, (weights - guess) / doubt
        value = (np.logaddexp(0, odds) - is_miss * odds).sum() + pull @ pull / 2
        return value, values.T @ (expit(odds) - is_miss) + pull / doubt

    bounds = [(None, None), *((clue.least, None) for clue in clues)]
    return np.asarray(minimize(loss, guess, jac=True, method="L-BFGS-B", bounds=bounds).x[1:])
