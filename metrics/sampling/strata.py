"""The weekly draw: strata by verdict and risk, and a random sample of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from triage_audit.metrics.arrays import Bools, Floats, Ints
from triage_audit.metrics.measurement.tally import FLAGGED, Tally, rank_ranges
from triage_audit.metrics.sampling.allocation import Method as Method
from triage_audit.metrics.sampling.allocation import allocate, rank_cuts

MIN_SAMPLE_SIZE = 10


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


def draw(week: Design, rng: np.random.Generator) -> Draw:
    """A random sample of each stratum, as frames to store."""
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
    size = rows * totals[1] / np.maximum(rows.sum() - rows[FLAGGED], 1)
    size[FLAGGED] = totals[0]
    sampled = allocate(size, rows, sample_size=sample_size, tallies=tallies, method=method)
    return Design(members, rank_ranges(cuts), size, sampled)


def stratify(
    flagged: Bools, risk: Floats | None, cuts: Floats, rng: np.random.Generator
) -> list[Ints]:
    """The rows of each stratum. `risk` covers the rows not flagged; ties fall at random."""
    rest = np.flatnonzero(~flagged)
    order = rng.permutation(len(rest))
    if risk is not None:
        order = order[np.argsort(-risk[order], kind="stable")]
    return [np.flatnonzero(flagged), *np.split(rest[order], np.ceil(cuts * len(rest)).astype(int))]
