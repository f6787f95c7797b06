"""The risk of each inquiry that was not flagged: its sources' clues, by learned weights."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from triage_audit.errors import AuditError, safely
from triage_audit.metrics.arrays import Bools, Floats, Ints
from triage_audit.metrics.simulation.population import Population
from triage_audit.ranking.clues import Candidates, Clue, Lessons, Source
from triage_audit.ranking.model_score import score_clues
from triage_audit.ranking.signals import signal_clues
from triage_audit.ranking.text_model import text_clues
from triage_audit.ranking.weights import learn_weights


@dataclass(frozen=True)
class Ranking:
    """Of a week's unflagged inquiries, in their order."""

    risk: Floats
    """Higher means more likely a miss."""
    clues: list[Clue]
    weights: dict[str, float]
    failures: dict[str, str]
    """By source, why it was left out."""

    def of_items(self, flagged: Bools, rows: Ints) -> pl.DataFrame:
        """The risk and the clues (JSON, by name) of these `rows` of the week; null if flagged."""
        places = np.cumsum(~flagged) - 1
        described = [
            (None, None) if flagged[row] or not self.clues else self._describe(places[row])
            for row in rows
        ]
        return pl.DataFrame(described, {"risk": pl.Float64, "clues": pl.String}, orient="row")

    def _describe(self, place: int) -> tuple[float, str]:
        clues = {
            it.name: round(float(it.values[place]), 3) for it in self.clues if it.values[place]
        }
        return round(float(self.risk[place]), 3), json.dumps(clues, ensure_ascii=False)


def built_in_sources(*, has_signals: bool = False) -> dict[str, Source]:
    """Those that need no download and no other model."""
    sources: dict[str, Source] = {"text": text_clues, "score": score_clues}
    return sources | {"signals": signal_clues} if has_signals else sources


def rank(pulled: pl.DataFrame, lessons: Lessons, sources: Mapping[str, Source]) -> Ranking:
    """Ask each source in turn. One that fails is left out, since a ranking only steers labels."""
    risk = np.zeros((~pulled["flagged"]).to_numpy().sum())
    clues, weights, failures = list[Clue](), np.zeros(0), dict[str, str]()
    for name, source in sources.items() if len(risk) else []:
        try:
            with safely():
                found = source(Candidates(pulled, lessons, risk))
        except AuditError as error:
            failures[name] = str(error)
            continue
        if found:
            clues += found
            weights = learn_weights(clues, lessons.labelled)
            risk = weights @ np.array([clue.values for clue in clues])
    named = {clue.name: round(float(it), 3) for clue, it in zip(clues, weights, strict=True)}
    return Ranking(risk, clues, named, failures)


def population_of(labelled: pl.DataFrame) -> Population:
    """Rank `labelled` (text, flagged, score, costly) as an audit would, blind to its labels."""
    flagged = labelled["flagged"].to_numpy()
    risk = np.zeros(len(flagged))
    risk[~flagged] = rank(labelled, Lessons(), built_in_sources()).risk
    return Population(flagged, labelled["costly"].to_numpy(), risk)
