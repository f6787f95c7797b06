"""The audited model's own score as a source of risk."""

import numpy as np
import polars as pl

from triage_audit.ranking.clues import Candidates, Clue, by_rank


def score_clues(week: Candidates) -> list[Clue]:
    """It can lift an inquiry but hardly lower it.

    In a blind spot the score is confidently wrong, so the clue is the sum of reciprocal ranks by
    score and by text (Cormack, Clarke and Büttcher, "Reciprocal rank fusion"), as a log.
    """
    score = week.unflagged["score"].cast(pl.Float64).to_numpy()
    is_scored = ~np.isnan(score)
    if not is_scored.any():
        return []
    by_text = by_rank(week.risk)
    by_score = by_text.copy()
    by_score[is_scored] = by_rank(score[is_scored])
    return [Clue("score", np.logaddexp(by_text, by_score) - np.log(2))]
