"""What a weekly budget of labels buys, by rehearsing the audit on a stand-in population."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from triage_audit.metrics.drift.alarm import JudgedWeek, watch
from triage_audit.metrics.drift.baseline import BASELINE_WEEKS
from triage_audit.metrics.measurement.estimates import estimate
from triage_audit.metrics.measurement.tally import Tally, pool
from triage_audit.metrics.sampling.allocation import Method, rank_cuts
from triage_audit.metrics.sampling.strata import MIN_SAMPLE_SIZE
from triage_audit.metrics.simulation.population import Population
from triage_audit.metrics.simulation.rehearsal import HORIZON, audit, first_alarm, resample

BUDGETS = (25, 50, 100, 200)
_LEAST_COSTLY_LABELS = 10
_LEAST_COSTLY_A_WEEK = 1.0


@dataclass(frozen=True)
class Budget:
    """Medians over the rehearsals. A width is that of recall's 95% interval."""

    labels: int
    width_1_week: float | None
    """None if recall is undefined in most weeks."""
    width_12_weeks: float | None
    weeks_to_alarm: int | None
    """None if most drops go unnoticed for a year."""
    caught_within_a_year: float
    reviews_everything: bool
    """The budget covers a usual week whole, so a larger one buys nothing."""


@dataclass(frozen=True)
class Outlook:
    """What each budget buys, and the reason if the audit can tell little or nothing."""

    inquiries: int
    """In a week."""
    drop: float
    recall: float | None = None
    costly_share: float | None = None
    budgets: tuple[Budget, ...] = ()
    reason: str | None = None


@dataclass(frozen=True)
class Question:
    """What to rehearse."""

    budgets: Sequence[int] = BUDGETS
    drop: float = 0.2
    """The fall in recall to detect, as a difference."""
    method: Method = "risk"
    runs: int = 100
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.budgets or min(self.budgets) < MIN_SAMPLE_SIZE:
            raise ValueError(f"a budget is at least {MIN_SAMPLE_SIZE} labels a week")
        if not 0 < self.drop < 1:
            raise ValueError("the drop in recall must lie between 0 and 1")
        if self.runs < 1:
            raise ValueError("at least one run is needed")


def from_history(
    tallies: Sequence[Tally], question: Question, *, inquiries: int | None = None
) -> Outlook:
    """Rehearse on an audit's own weeks, by default at their median volume."""
    if inquiries is None:
        inquiries = round(np.median([float(week.size.sum()) for week in tallies] or [0.0]))
    if reason := _too_few(sum(week.costly.sum() for week in tallies)):
        return Outlook(inquiries, question.drop, reason=reason)
    if not pool(tallies).with_gaps_filled().labelled.all():
        return Outlook(inquiries, question.drop, reason="part of the sample has no label yet")
    return _rehearse(Population.of_tallies(tallies), inquiries, question)


def from_population(population: Population, question: Question, *, inquiries: int) -> Outlook:
    """Rehearse on a random, fully labelled set."""
    if reason := _too_few(float(population.costly.sum())):
        return Outlook(inquiries, question.drop, reason=reason)
    return _rehearse(population, inquiries, question)


def _too_few(costly: float) -> str | None:
    if costly >= _LEAST_COSTLY_LABELS:
        return None
    return f"only {costly:.0f} labels are of the costly class; it takes {_LEAST_COSTLY_LABELS}"


def _rehearse(population: Population, inquiries: int, question: Question) -> Outlook:
    share = float(population.costly.mean())
    known = (inquiries, question.drop, population.recall, share)
    if question.drop > population.recall:
        return Outlook(*known, reason=f"a recall of {population.recall:.2f} cannot drop that far")
    if inquiries * share < _LEAST_COSTLY_A_WEEK:
        reason = "the volume is too low: a week holds less than one inquiry of the costly class"
        return Outlook(*known, reason=reason)
    budgets = tuple(_budget(population, inquiries, labels, question) for labels in question.budgets)
    if any(budget.weeks_to_alarm for budget in budgets):
        return Outlook(*known, budgets)
    cause = (
        "the volume is too low: even with every inquiry labelled"
        if any(budget.reviews_everything for budget in budgets)
        else "the budgets are too small: with each of them"
    )
    return Outlook(*known, budgets, f"{cause}, such a drop mostly goes unseen for {HORIZON} weeks")


def _budget(population: Population, inquiries: int, labels: int, question: Question) -> Budget:
    rng = np.random.default_rng(question.seed)
    cuts = rank_cuts(labels, question.method)
    steady = resample(population.stratified(cuts, rng), inquiries, rng)
    lowered = population.with_lower_recall(question.drop, rng)
    drifted = resample(lowered.stratified(cuts, rng), inquiries, rng)
    outcomes = []
    for _ in range(question.runs):
        first = islice(steady, BASELINE_WEEKS)
        baseline = list(audit(first, sample_size=labels, rng=rng, method=question.method))
        later = audit(
            drifted, sample_size=labels, rng=rng, method=question.method, earlier=baseline
        )
        wait = first_alarm(watch(map(JudgedWeek, islice(later, HORIZON)), steady=baseline))
        outcomes.append((_width(baseline[-1]), _width(pool(baseline)), wait))
    one, twelve, wait = np.quantile(outcomes, 0.5, axis=0, method="higher")
    return Budget(
        labels,
        width_1_week=float(one) if np.isfinite(one) else None,
        width_12_weeks=float(twelve) if np.isfinite(twelve) else None,
        weeks_to_alarm=int(wait) if np.isfinite(wait) else None,
        caught_within_a_year=float(np.isfinite(outcomes)[:, 2].mean()),
        reviews_everything=labels >= inquiries,
    )


def _width(tally: Tally) -> float:
    recall = estimate(tally, draws=1000).metrics["recall"]
    return np.inf if recall.low is None or recall.high is None else recall.high - recall.low
