"""Small seeded versions of the guarantees; `benchmarks/method` has the full ones."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from benchmarks.method import comparisons, reviewing, stress
from support.tallies import GOOD, USELESS, audited, known_weeks, population
from triage_audit.metrics.measurement.differences import independent
from triage_audit.metrics.measurement.estimates import estimate, recall
from triage_audit.metrics.measurement.formulas import evaluate
from triage_audit.metrics.measurement.tally import pool
from triage_audit.metrics.simulation.rehearsal import HORIZON, audit

pytestmark = pytest.mark.slow


def in_part(rng):
    return lambda sampled: rng.binomial(sampled, 0.6)


def with_blind_spot():
    """A third of the misses rank at the very bottom."""
    inquiries = population()
    hidden = np.flatnonzero(inquiries.costly & ~inquiries.flagged)[::3]
    inquiries.risk[hidden] = -np.inf
    return inquiries


def capped(week):
    """Each pulled inquiry stands for a hundred."""
    return replace(week, size=week.size * 100)


def three_classes(week):
    counts = np.zeros((len(week.size), 4, 3))
    counts[:, :2, 0] = week.counts[:, :, 0]
    counts[:, :2, 1] = week.counts[:, :, 1] // 2
    counts[:, 0, 2] = week.counts[:, 0, 1] - counts[:, 0, 1]
    counts[:, 3, 2] = week.counts[:, 1, 1] - counts[:, 1, 1]
    return replace(week, counts=counts)


CASES = {
    "good ranking": {},
    "useless ranking": {"inquiries": population(dilution=USELESS)},
    "blind spot": {"inquiries": with_blind_spot()},
    "2% costly": {"inquiries": population(share=0.02, dilution=0.2)},
    "150 a week": {"volume": 150},
    "300 a week": {"volume": 300},
    "cap binding": {"change": capped},
    "three classes": {"change": three_classes},
    "partly labelled": {"completed": in_part},
    "backfill": {"learns": False},
    "conflicts unruled": {"reviewers": reviewing.slipping_without_rulings},
    "misses skipped": {"reviewers": reviewing.skipping_half_of_the_misses},
}


@pytest.mark.parametrize("name", CASES)
def test_estimates_are_unbiased_and_intervals_cover(name):
    rng = np.random.default_rng(1)
    case = {"inquiries": population(), "volume": 5000, "change": lambda week: week} | CASES[name]
    weeks = known_weeks(case.pop("inquiries"), rng, volume=case.pop("volume"))
    weeks = map(case.pop("change"), weeks)
    if "completed" in case:
        case["completed"] = case["completed"](rng)
    reviewers = case.pop("reviewers", reviewing.diligent)
    errors, hits = [], {}
    for _ in range(200):
        known = list(islice(weeks, 12))
        tallies = [reviewers(week, rng) for week in audit(known, sample_size=50, rng=rng, **case)]
        for span in (1, 4, 12):
            truth = evaluate(sum(week.counts.sum(axis=0) for week in known[-span:]))
            metrics = estimate(pool(tallies[-span:]), draws=300).metrics
            for metric in ("recall", "precision"):
                found = metrics[metric]
                if found.value is not None:
                    covers = found.low - 1e-9 <= truth[metric] <= found.high + 1e-9
                    hits.setdefault((metric, span), []).append(covers)
        errors.append(recall(pool(tallies)) - truth["recall"])
    assert abs(np.mean(errors)) < 0.01 or name == "misses skipped"
    assert len(hits) == 6
    assert {key: np.mean(each) for key, each in hits.items() if np.mean(each) < 0.93} == {}


@pytest.mark.parametrize(
    ("before", "after", "options", "later"),
    [
        pytest.param({}, {}, {}, {}, id="steady"),
        pytest.param({}, {"share": 0.16}, {}, {"volume": 2500}, id="share doubles, volume halves"),
        pytest.param({}, {"share": 0.04}, {}, {"volume": 10**4}, id="share halves, volume doubles"),
        pytest.param({"dilution": USELESS}, {"dilution": USELESS}, {}, {}, id="useless ranking"),
        pytest.param({"dilution": 0.3}, {}, {}, {}, id="the ranking improves"),
        pytest.param({}, {}, {"volume": 150}, {}, id="150 a week"),
        pytest.param({}, {}, {"learns": False}, {}, id="backfill"),
        pytest.param({}, {}, {"method": "uniform"}, {}, id="uniform"),
        pytest.param({}, {}, {"completed": in_part}, {}, id="partly labelled"),
    ],
)
def test_false_alarms_are_rare_with_the_floor_at_the_true_recall(before, after, options, later):
    rng = np.random.default_rng(2)
    if "completed" in options:
        options = {"completed": options["completed"](rng)}
    before, after = (population(**changes, rows=5000) for changes in (before, after))
    waits = []
    for _ in range(80):
        baseline = audited(before, 12, rng, **options)
        year = audited(after, HORIZON, rng, earlier=baseline, **options | later)
        waits.append(stress.any_alarm(baseline + year, floor=0.85))
    assert np.isfinite(waits).mean() <= 0.1


@pytest.mark.parametrize(("dilution", "least_gain"), [(GOOD, 2), (USELESS, 0.8)])
def test_labels_go_further_than_uniform_ones_and_never_much_less_far(dilution, least_gain):
    rng = np.random.default_rng(3)
    inquiries = population(dilution=dilution, rows=20_000)
    errors = [recall(pool(audited(inquiries, 12, rng))) - 0.85 for _ in range(300)]
    uniform_error = 0.85 * 0.15 / (12 * 50 * 0.08)
    assert uniform_error / np.mean(np.square(errors)) > least_gain


@pytest.mark.parametrize("volume", [30, 50, 5000])
def test_equal_models_are_rarely_called_different(volume):
    rng, inquiries = np.random.default_rng(4), population(rows=5000)
    different = 0
    for _ in range(200):
        before, after = (pool(audited(inquiries, 8, rng, volume=volume)) for _ in range(2))
        differences = independent(before, after, comparisons.PRICES)
        different += any(it.is_clear for it in vars(differences).values())
    assert different <= 10
