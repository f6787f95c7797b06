"""The risk of each inquiry that was not flagged, from every source that the audit has."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from triage_audit.metrics.arrays import Floats
from triage_audit.metrics.drift.baseline import BASELINE_WEEKS
from triage_audit.metrics.simulation.population import Population

REFERENCE_ROWS = 2000
"""How many inquiries of each week `Lessons.reference` needs."""


@dataclass(frozen=True)
class Lessons:
    """What is known from the weeks before the one being ranked."""

    reference: pl.DataFrame = field(default_factory=pl.DataFrame)
    """week, text, flagged: a uniform sample of each week of the baseline so far."""
    labelled: pl.DataFrame = field(default_factory=pl.DataFrame)
    """text, costly: every inquiry with a final label."""


def risk_of(pulled: pl.DataFrame, lessons: Lessons) -> Floats:
    """For each row of `pulled` (text, flagged, score) that is not flagged, higher if riskier.

    Once the baseline's weeks are in, later verdicts teach nothing: the text model would learn a
    new blind spot from them instead of finding it.
    """
    from triage_audit.ranking import text_model  # scikit-learn takes a second to import

    verdicts = [lessons.reference]
    if lessons.reference.is_empty() or lessons.reference["week"].n_unique() < BASELINE_WEEKS:
        verdicts.append(pulled)
    rest = pulled.filter(~pl.col("flagged"))
    resemblance = text_model.train(verdicts, lessons.labelled)(rest["text"])
    return combine(resemblance, rest["score"].cast(pl.Float64).to_numpy())


def population_of(labelled: pl.DataFrame) -> Population:
    """Rank `labelled` (text, flagged, score, costly) as an audit would, blind to its labels."""
    flagged = labelled["flagged"].to_numpy()
    risk = np.zeros(len(flagged))
    risk[~flagged] = risk_of(labelled, Lessons())
    return Population(flagged, labelled["costly"].to_numpy(), risk)


def combine(resemblance: Floats, score: Floats) -> Floats:
    """Risk as the sum of reciprocal ranks, so that the top of either ranking stays on top.

    After Cormack, Clarke and Büttcher, "Reciprocal rank fusion". Where the score is NaN, the
    text speaks for both.
    """
    by_text = _share_above(resemblance)
    by_score = by_text.copy()
    scored = ~np.isnan(score)
    by_score[scored] = _share_above(score[scored])
    return 1 / by_text + 1 / by_score


def _share_above(values: Floats) -> Floats:
    """Each value's rank from the top as a share, with ties at their middle."""
    _, place, ties = np.unique(-values, return_inverse=True, return_counts=True)
    return np.asarray((ties.cumsum() - ties / 2)[place] / max(len(values), 1))
