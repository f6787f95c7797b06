"""The weekly draw: strata by verdict and risk, and a random sample of each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from triage_audit.metrics.arrays import Floats, Ints
from triage_audit.metrics.tally import FLAGGED, Tally

Method = Literal["risk", "uniform"]

MIN_SAMPLE_SIZE = 10
REFERENCE_ROWS = 2000
"""How many inquiries of each reference week `History.reference` needs."""

_FLAGGED_SHARE = 0.14
_RANK_CUTS = np.array([0.015, 0.04, 0.1, 0.3, 1.0])
_AIM = np.array([0.4, 0.3, 0.2, 0.1, 0.0])
_PROPORTIONAL_SHARE = 0.6


@dataclass(frozen=True)
class History:
    """What is known from weeks before the one being drawn."""

    reference: pl.DataFrame = field(default_factory=pl.DataFrame)
    """week, text, flagged, score: a uniform sample of each week of the baseline so far."""
    labelled: pl.DataFrame = field(default_factory=pl.DataFrame)
    """week, text, flagged, score, stratum, costly: every inquiry with a final label."""
    tallies: Sequence[Tally] = ()
    """The weeks with labels, oldest first."""


@dataclass(frozen=True)
class Draw:
    """A week's sample."""

    strata: pl.DataFrame
    """stratum, size (inquiries in the source), pulled, sampled."""
    items: pl.DataFrame
    """row (of the pulled frame), stratum, inclusion_probability."""


def draw(
    pulled: pl.DataFrame,
    *,
    flagged_total: int,
    unflagged_total: int,
    sample_size: int,
    history: History,
    rng: np.random.Generator,
    method: Method = "risk",
) -> Draw:
    """Sample `pulled` (text, flagged, score), a uniform sample of each group of the week.

    The totals are the groups' sizes in the source. A score may be null.
    """
    flagged = pulled["flagged"].to_numpy()
    ranked = method == "risk" and pulled["score"].is_not_null().any()
    order = rng.permutation(np.flatnonzero(~flagged))
    if ranked:
        risk = pulled["score"].fill_null(np.inf).to_numpy()
        order = order[np.argsort(-risk[order], kind="stable")]
    ranked = ranked and sample_size >= 4 * len(_RANK_CUTS)
    cuts, aim = (_RANK_CUTS, _AIM) if ranked else (np.ones(1), np.ones(1))
    members = [
        np.flatnonzero(flagged),
        *np.split(order, np.ceil(cuts[:-1] * len(order)).astype(int)),
    ]
    rows = np.array([len(stratum) for stratum in members])
    size = rows * unflagged_total / max(len(order), 1)
    size[FLAGGED] = flagged_total
    shares = size / size.sum()
    if method == "risk":
        rest = _PROPORTIONAL_SHARE * np.diff(cuts, prepend=0) + (1 - _PROPORTIONAL_SHARE) * aim
        shares = np.array([_FLAGGED_SHARE, *((1 - _FLAGGED_SHARE) * rest)])
    sampled = _apportion(sample_size, shares, rows)
    stratum = np.repeat(np.arange(len(members)), sampled)
    chosen = [rng.choice(*pair, replace=False) for pair in zip(members, sampled, strict=True)]
    return Draw(
        strata=pl.DataFrame(
            {"stratum": range(len(members)), "size": size, "pulled": rows, "sampled": sampled}
        ).filter(pl.col("pulled") > 0),
        items=pl.DataFrame(
            {
                "row": np.concatenate(chosen),
                "stratum": stratum,
                "inclusion_probability": sampled[stratum] / size[stratum],
            }
        ),
    )


def _apportion(labels: int, shares: Floats, rows: Ints) -> Ints:
    """Whole numbers near `shares`, at least two a stratum and at most its rows."""
    sampled = np.minimum(rows, 2)
    for _ in range(min(labels, rows.sum()) - sampled.sum()):
        sampled[np.where(sampled < rows, shares / (sampled + 0.5), -1).argmax()] += 1
    return sampled
