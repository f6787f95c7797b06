"""The weekly draw: strata by verdict and risk, and a random sample of each."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from triage_audit.metrics.allocation import Method as Method
from triage_audit.metrics.allocation import allocate, rank_cuts
from triage_audit.metrics.arrays import Bools, Floats, Ints
from triage_audit.metrics.baseline import BASELINE_WEEKS
from triage_audit.metrics.tally import FLAGGED, Tally, rank_ranges

MIN_SAMPLE_SIZE = 10
REFERENCE_ROWS = 2000
"""How many inquiries of each reference week `History.reference` needs."""


@dataclass(frozen=True)
class History:
    """What is known from weeks before the one being drawn."""

    reference: pl.DataFrame = field(default_factory=pl.DataFrame)
    """week, text, flagged: a uniform sample of each week of the baseline so far."""
    labelled: pl.DataFrame = field(default_factory=pl.DataFrame)
    """text, costly: every inquiry with a final label."""
    tallies: Sequence[Tally] = ()
    """The weeks with labels, oldest first."""


@dataclass(frozen=True)
class Draw:
    """A week's sample."""

    strata: pl.DataFrame
    """stratum, rank_from, rank_to, size (inquiries in the source), pulled, sampled."""
    items: pl.DataFrame
    """row (of the pulled frame), stratum, inclusion_probability."""


@dataclass(frozen=True)
class Design:
    """A week's strata and their shares of the labels, indexed by stratum. Some may be empty."""

    members: list[Ints]
    """Rows of the pulled frame."""
    ranks: Floats
    size: Floats
    sampled: Ints

    def choose(self, rng: np.random.Generator) -> list[Ints]:
        """A simple random sample of each stratum."""
        pairs = zip(self.members, self.sampled, strict=True)
        return [rng.choice(rows, labels, replace=False) for rows, labels in pairs]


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
    ranked = method == "risk" and pulled.height > sample_size
    week = design(
        pulled["flagged"].cast(pl.Boolean).to_numpy(),
        risk_of(pulled, history) if ranked else None,
        totals=(flagged_total, unflagged_total),
        sample_size=sample_size,
        tallies=history.tallies,
        rng=rng,
        method=method,
    )
    numbers = np.arange(len(week.members))
    rows = [len(members) for members in week.members]
    stratum = np.repeat(numbers, week.sampled)
    return Draw(
        strata=pl.DataFrame(
            {"stratum": numbers, "rank_from": week.ranks[:, 0], "rank_to": week.ranks[:, 1]}
            | {"size": week.size, "pulled": rows, "sampled": week.sampled}
        ).filter(pl.col("pulled") > 0),
        items=pl.DataFrame(
            {
                "row": np.concatenate(week.choose(rng)),
                "stratum": stratum,
                "inclusion_probability": week.sampled[stratum] / week.size[stratum],
            }
        ),
    )


def design(
    flagged: Bools,
    risk: Floats | None,
    *,
    totals: tuple[int, int],
    sample_size: int,
    tallies: Sequence[Tally],
    rng: np.random.Generator,
    method: Method = "risk",
) -> Design:
    """Everything about a draw but the choice of items. `totals` are flagged, then not flagged."""
    cuts = rank_cuts(sample_size, "uniform" if risk is None else method)
    members = stratify(flagged, risk, cuts, rng)
    rows = np.array([len(stratum) for stratum in members])
    size = rows * totals[1] / max(rows.sum() - rows[FLAGGED], 1)
    size[FLAGGED] = totals[0]
    sampled = allocate(size, rows, sample_size=sample_size, tallies=tallies, method=method)
    return Design(members, rank_ranges(cuts), size, sampled)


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


def stratify(
    flagged: Bools, risk: Floats | None, cuts: Floats, rng: np.random.Generator
) -> list[Ints]:
    """The rows of each stratum. `risk` covers the rows not flagged; ties fall at random."""
    rest = np.flatnonzero(~flagged)
    order = rng.permutation(len(rest))
    if risk is not None:
        order = order[np.argsort(-risk[order], kind="stable")]
    return [np.flatnonzero(flagged), *np.split(rest[order], np.ceil(cuts * len(rest)).astype(int))]
