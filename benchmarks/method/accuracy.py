"""Label gain, bias, coverage and width, on a population dealt into 12 disjoint weeks.

An audit is run in full, refitting the ranker and the allocation every week. Its weeks' labels are
then drawn again many times from the same strata. Each week's estimate is unbiased given the weeks
before it, so this measures the same error as refitting for every repeat would.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.stats import binomtest

from benchmarks.method import reviewing
from triage_audit.metrics.arrays import Ints
from triage_audit.metrics.measurement.estimates import estimate, recall
from triage_audit.metrics.measurement.formulas import evaluate
from triage_audit.metrics.measurement.tally import Tally, pool, poolable
from triage_audit.metrics.sampling.allocation import Method
from triage_audit.metrics.sampling.strata import Design, design
from triage_audit.metrics.simulation.population import Population
from triage_audit.metrics.simulation.rehearsal import occupied, review, tabulate
from triage_audit.ranking.clues import REFERENCE_ROWS, Lessons, Source
from triage_audit.ranking.risk import built_in_sources, rank

WEEKS = 12
SPANS = (1, 4, 12)


@dataclass(frozen=True)
class Case:
    """A population and the way in which it is audited."""

    population: pl.DataFrame
    sample_sizes: tuple[int, ...] = (50,)
    """Taken in turn, week by week."""
    per_week: int | None = None
    cap: int = 10_000
    backfill: bool = False
    completed: float = 1.0
    topped_up: float = 0.0
    """The share of weeks whose labels are tripled afterwards."""
    reviewers: Callable[[Tally, np.random.Generator], Tally] = reviewing.diligent
    method: Method = "risk"
    shape: tuple[int, int] = (2, 2)
    sources: Mapping[str, Source] = field(default_factory=built_in_sources)


@dataclass(frozen=True)
class Week:
    """One week of an audit, ranked and ready to be labelled again."""

    case: Case
    sample_size: int
    population: Population
    cells: Ints
    earlier: Sequence[Tally]

    def pull(self, rng: np.random.Generator) -> Design:
        """Pull and stratify. The members are rows of the whole week."""
        flagged = self.population.flagged
        groups = [np.flatnonzero(flagged), np.flatnonzero(~flagged)]
        rows = np.concatenate([rng.permutation(group)[: self.case.cap] for group in groups])
        drawn = design(
            flagged[rows],
            self.population.risk[rows[~flagged[rows]]],
            totals=(len(groups[0]), len(groups[1])),
            sample_size=self.sample_size,
            tallies=self.earlier,
            rng=rng,
            method=self.case.method,
        )
        return replace(drawn, members=[rows[members] for members in drawn.members])

    def labels(self, drawn: Design, repeats: int, rng: np.random.Generator) -> Iterator[Tally]:
        """Tallies of fresh samples of `drawn`, or of fresh pulls if the cap binds."""
        known = self.tabulate(drawn.members, drawn)
        for _ in range(repeats):
            if known.labelled.sum() < len(self.cells):
                drawn = self.pull(rng)
                known = self.tabulate(drawn.members, drawn)
            sampled = drawn.sampled
            if rng.random() < self.case.topped_up:
                sampled = np.minimum(3 * sampled, known.labelled.astype(np.int64))
            labels = review(known, rng.binomial(sampled, self.case.completed), rng)
            yield self.case.reviewers(labels, rng)

    def tabulate(self, rows: list[Ints], drawn: Design) -> Tally:
        return tabulate(rows, drawn.ranks, drawn.size, self.cells, self.case.shape)

    @cached_property
    def truth(self) -> Ints:
        """The whole week's table, pulled or not."""
        shape = self.case.shape
        return np.bincount(self.cells, minlength=shape[0] * shape[1]).reshape(shape)


@dataclass(frozen=True)
class Accuracy:
    """Of recall over 12 weeks, except that `coverage` is by metric and span."""

    gain: float
    bias: float
    width: float
    wilson_width: float
    coverage: dict[tuple[str, int], float]
    least_chance: float
    """Of review, for an inquiry that was not flagged, against uniform sampling."""


def measure(case: Case, *, audits: int, repeats: int, intervals: int, seed: int) -> Accuracy:
    """`repeats` label draws over `audits` deals; about `intervals` of them also get intervals."""
    rng = np.random.default_rng(seed)
    errors, uniform_errors, widths, wilson_widths, chances = [], [], [], [], []
    covered: dict[tuple[str, int], list[bool]] = {}
    for _ in range(audits):
        weeks, designs = zip(*_audit(case, rng), strict=True)
        chances += map(_least_chance, designs)
        draws = [w.labels(d, repeats // audits, rng) for w, d in zip(weeks, designs, strict=True)]
        truth = _truth(weeks, "recall")
        caught, costly = _uniform_counts(weeks, 10 * repeats // audits, rng)
        uniform_errors.append(caught / costly - truth)
        for repeat, tallies in enumerate(zip(*draws, strict=True)):
            errors.append(recall(pool(tallies)) - truth)
            if repeat >= intervals // audits:
                continue
            wilson = binomtest(caught[repeat], costly[repeat]).proportion_ci(method="wilson")
            wilson_widths.append(wilson.high - wilson.low)
            for span in SPANS:
                first = rng.integers(WEEKS - span + 1)
                pooled = [first + index for index in poolable(tallies[first : first + span])]
                metrics = estimate(pool([tallies[index] for index in pooled])).metrics
                for name in ("recall", "precision"):
                    low, high = metrics[name].low, metrics[name].high
                    true = _truth([weeks[index] for index in pooled], name)
                    if low is not None and high is not None:
                        covered.setdefault((name, span), []).append(low - 1e-9 < true < high + 1e-9)
                        widths += [high - low] * ((name, span) == ("recall", WEEKS))
    error = np.nanmean(np.square(errors))
    return Accuracy(
        gain=float(np.mean(np.concatenate(uniform_errors) ** 2) / error) if error else np.inf,
        bias=float(np.nanmean(errors)),
        width=float(np.mean(widths)),
        wilson_width=float(np.mean(wilson_widths)),
        coverage={key: float(np.mean(hits)) for key, hits in covered.items()},
        least_chance=min(chances),
    )


def _audit(case: Case, rng: np.random.Generator) -> Iterator[tuple[Week, Design]]:
    dealt = np.array_split(rng.permutation(case.population.height), WEEKS)
    lessons, tallies = Lessons(), list[Tally]()
    for number, rows in enumerate(dealt):
        whole = case.population[rows[: case.per_week]].with_columns(week=number)
        flagged, risk = whole["flagged"].to_numpy(), np.zeros(whole.height)
        ranking = rank(whole, lessons, case.sources if case.method == "risk" else {})
        assert not ranking.failures, ranking.failures
        risk[~flagged] = ranking.risk
        population = Population(flagged, whole["costly"].to_numpy(), risk)
        sample_size = case.sample_sizes[number % len(case.sample_sizes)]
        week = Week(case, sample_size, population, whole["cell"].to_numpy(), tallies)
        drawn = week.pull(rng)
        yield week, drawn
        share = 0 if case.backfill else case.completed
        done = [items[rng.random(len(items)) < share] for items in drawn.choose(rng)]
        tally = occupied(week.tabulate(done, drawn))
        chosen = np.concatenate(done)
        labelled = whole[chosen].with_columns(ranking.of_items(flagged, chosen))
        lessons = Lessons(
            reference=pl.concat([whole.head(REFERENCE_ROWS), lessons.reference], how="diagonal"),
            labelled=pl.concat([lessons.labelled, labelled], how="diagonal"),
        )
        if tally.labelled.any():
            tallies = [*tallies, tally]


def _truth(weeks: Sequence[Week], metric: str) -> float:
    return float(evaluate(np.sum([week.truth for week in weeks], axis=0, dtype=float))[metric])


def _least_chance(drawn: Design) -> float:
    rest = np.flatnonzero(drawn.size[1:]) + 1
    uniform = drawn.sampled.sum() / drawn.size.sum()
    return float((drawn.sampled[rest] / drawn.size[rest]).min() / uniform)


def _uniform_counts(
    weeks: Sequence[Week], repeats: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Catches and costly labels in simple random samples of every week, where there are any."""
    tables = np.zeros((repeats, weeks[0].truth.size), np.int64)
    for week in weeks:
        cells = week.truth.ravel()
        tables += rng.multivariate_hypergeometric(
            cells, min(week.sample_size, cells.sum()), repeats
        )
    costly = tables.reshape(repeats, *weeks[0].truth.shape)[:, :, 0]
    costly = costly[costly.any(axis=1)]
    return costly[:, 0], costly.sum(axis=1)
