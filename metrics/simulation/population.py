"""A stand-in for the inquiries under audit, with every label known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from triage_audit.metrics.arrays import Bools, Floats, Ints
from triage_audit.metrics.measurement.tally import Tally, rank_ranges
from triage_audit.metrics.sampling.strata import stratify
from triage_audit.metrics.simulation.rehearsal import tabulate

_ROWS = 200_000


@dataclass(frozen=True)
class Population:
    """One entry an inquiry. The risk of a flagged one is never read."""

    flagged: Bools
    costly: Bools
    risk: Floats

    @classmethod
    def of_tallies(cls, weeks: Sequence[Tally]) -> Population:
        """Take labels at face value: each stretch of the ranking holds the misses found there."""
        rows = Tally.joined(weeks)
        flags = round(_ROWS * rows.size[rows.flagged].sum() / rows.size.sum())
        rank = (np.arange(_ROWS - flags) + 0.5) / (_ROWS - flags)
        found, covered = np.zeros((2, _ROWS))
        for week in weeks:
            rest = week.size * ~week.flagged
            place = np.searchsorted(rest.cumsum(), rank * rest.sum())
            place = np.append(np.full(flags, week.flagged.argmax()), place)
            is_flagged = week.flagged[place]
            group = np.where(is_flagged, week.size[place], rest.sum())
            weight = group * (week.labelled > 0)[place] * (is_flagged == (np.arange(_ROWS) < flags))
            found += weight * (week.costly / np.maximum(week.labelled, 1))[place]
            covered += weight
        expected = np.cumsum(found / np.maximum(covered, 1e-9))
        costly = np.diff(np.round(expected), prepend=0) > 0
        return cls(np.arange(_ROWS) < flags, costly, -np.arange(_ROWS, dtype=np.float64))

    @property
    def recall(self) -> float:
        return float(self.flagged[self.costly].mean())

    @property
    def cells(self) -> Ints:
        """Each inquiry's place in a flattened two-class table."""
        return np.asarray(2 * ~self.flagged + ~self.costly)

    def with_lower_recall(self, drop: float, rng: np.random.Generator) -> Population:
        """Turn catches into misses that are as hard to rank as the present ones."""
        caught = np.flatnonzero(self.flagged & self.costly)
        lost = rng.permutation(caught)[: round(drop * self.costly.sum())]
        misses = self.costly & ~self.flagged
        like = self.risk[misses if misses.any() else ~self.flagged]
        flagged, risk = self.flagged.copy(), self.risk.copy()
        flagged[lost] = False
        risk[lost] = rng.choice(like, len(lost)) if len(like) else 0
        return Population(flagged, self.costly, risk)

    def stratified(self, cuts: Floats, rng: np.random.Generator) -> Tally:
        """The whole population as one known week."""
        members = stratify(self.flagged, self.risk[~self.flagged], cuts, rng)
        size = np.array([float(len(rows)) for rows in members])
        return tabulate(members, rank_ranges(cuts), size, self.cells)
