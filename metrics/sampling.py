"""The weekly draw: strata by verdict and risk, and a random sample of each."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from triage_audit.metrics.alarm import BASELINE_WEEKS
from triage_audit.metrics.allocation import Method as Method
from triage_audit.metrics.allocation import allocate, rank_cuts
from triage_audit.metrics.arrays import Bools, Floats, Ints
from triage_audit.metrics.tally import FLAGGED, Tally

MIN_SAMPLE_SIZE = 10
REFERENCE_ROWS = 2000
"""How many inquiries of each reference week `History.reference` needs."""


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
    flagged = pulled["flagged"].cast(pl.Boolean).to_numpy()
    ranked = method == "risk" and pulled.height > sample_size
    risk = risk_of(pulled, history) if ranked else np.zeros(np.count_nonzero(~flagged))
    members = stratify(flagged, risk, rank_cuts(sample_size, method), rng)
    rows = np.array([len(stratum) for stratum in members])
    size = sizes(rows, flagged_total, unflagged_total)
    sampled = allocate(size, rows, sample_size=sample_size, tallies=history.tallies, method=method)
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


def risk_of(pulled: pl.DataFrame, history: History) -> Floats:
    """For each inquiry that was not flagged, a number that is higher for a likelier miss.

    Once the baseline's weeks are in, later verdicts teach nothing: the text model would learn a
    new blind spot from them instead of finding it.
    """
    from triage_audit.metrics import ranking  # scikit-learn takes a second to import

    verdicts = [history.reference]
    if history.reference.is_empty() or history.reference["week"].n_unique() < BASELINE_WEEKS:
        verdicts.append(pulled)
    rest = pulled.filter(~pl.col("flagged"))
    resemblance = ranking.train(verdicts, history.labelled)(rest["text"])
    return ranking.combine(resemblance, rest["score"].cast(pl.Float64).to_numpy())


def stratify(flagged: Bools, risk: Floats, cuts: Floats, rng: np.random.Generator) -> list[Ints]:
    """The rows of each stratum. `risk` covers the rows not flagged; ties fall at random."""
    shuffled = rng.permutation(len(risk))
    order = np.flatnonzero(~flagged)[shuffled[np.argsort(-risk[shuffled], kind="stable")]]
    return [np.flatnonzero(flagged), *np.split(order, np.ceil(cuts * len(order)).astype(int))]


def sizes(rows: Ints, flagged_total: int, unflagged_total: int) -> Floats:
    """How many of the source's inquiries the pulled `rows` of each stratum stand for."""
    size = rows * unflagged_total / max(rows.sum() - rows[FLAGGED], 1)
    size[FLAGGED] = flagged_total
    return np.asarray(size)
