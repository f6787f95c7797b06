import numpy as np
import pytest
from made_up import audited, population, tally

from triage_audit.metrics.alarm import Reading, watch
from triage_audit.metrics.evidence import log_payoffs

BASELINE = range(12)
HEALTHY = tally((0, 400, 10, 8), (1, 100, 10, 4), (2, 4500, 30, 0))


def alarmed(weeks, *, baseline=BASELINE, floor=None):
    return np.array([bool(each.below) for each in watch(weeks, baseline=baseline, floor=floor)])


def test_a_drop_is_raised_once_dated_and_cleared_after_recovery():
    rng = np.random.default_rng(0)
    steady, low = population(rows=5000), population(recall=0.65, rows=5000)
    waits, errors, clears, raises = [], [], [], []
    for _ in range(30):
        weeks = audited(steady, 20, rng)
        weeks += audited(low, 30, rng, earlier=weeks)
        weeks += audited(steady, 40, rng, earlier=weeks)
        states = alarmed(weeks)
        waits.append(states[20:].argmax() + 1)
        errors.append(abs(watch(weeks, baseline=BASELINE, floor=None)[49].began - 20))
        raises.append((np.diff(states[19:50].astype(int)) > 0).sum())
        clears.append((~states[50:]).argmax() + 1 if not states[-1] else np.inf)
    assert np.median(waits) <= 6
    assert np.median(errors) <= 1
    assert max(raises) == 1
    assert np.median(clears) <= 10


def test_a_floor_is_watched_from_the_first_week():
    weeks = audited(population(recall=0.5), 8, np.random.default_rng(0))
    assert not alarmed(weeks, baseline=[]).any()
    last = watch(weeks, baseline=[], floor=0.85)[-1]
    assert (last.below, last.began) == ("floor", 0)
    assert last.evidence >= 1


def test_later_weeks_never_change_earlier_readings():
    rng = np.random.default_rng(0)
    weeks = [
        week
        for recall in (0.85, 0.55, 0.9, 0.55)
        for week in audited(population(recall=recall), 14, rng)
    ]
    readings = watch(weeks, baseline=BASELINE, floor=0.8)
    assert (np.diff(alarmed(weeks).astype(int)) > 0).sum() == 2
    for count in range(12, len(weeks)):
        assert watch(weeks[:count], baseline=BASELINE, floor=0.8) == readings[:count]


def test_a_model_that_stops_flagging_raises_the_alarm():
    silent = tally((1, 400, 20, 16), (2, 4600, 30, 0))
    assert alarmed([HEALTHY] * 12 + [silent] * 2)[-1]


def test_barely_labelled_weeks_neither_raise_nor_clear():
    low = tally((0, 300, 10, 8), (1, 200, 10, 8), (2, 4500, 30, 0))
    misses_alone = tally((0, 400, 0, 0), (1, 100, 10, 10), (2, 4500, 30, 3))
    catches_alone = tally((0, 400, 3, 3), (1, 100, 0, 0), (2, 4500, 0, 0))
    assert not alarmed([HEALTHY] * 12 + [misses_alone] * 8).any()
    assert alarmed([HEALTHY] * 12 + [low] * 4 + [catches_alone] * 4)[15:].all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("floor", [None, 0.0, 1.0])
@pytest.mark.parametrize(
    "week",
    [
        tally((1, 5000, 50, 0)),
        tally((0, 5000, 50, 50)),
        tally((0, 400, 10, 0), (1, 4600, 40, 0)),
        tally((0, 400, 0, 0), (1, 4600, 1, 0)),
        tally((0, 400, 1, 1), (1, 4600, 0, 0)),
        tally((0, 1, 1, 1)),
    ],
)
def test_weeks_without_a_miss_are_quiet(week, floor):
    readings = watch([week] * 64, baseline=BASELINE, floor=floor)
    assert all(0 <= reading.evidence < 1 and not reading.below for reading in readings)


def test_nothing_is_read_before_there_is_something_to_compare():
    assert watch([], baseline=[], floor=0.8) == []
    assert watch([HEALTHY] * 12, baseline=BASELINE, floor=None) == [Reading()] * 12


@pytest.mark.parametrize("dilution", [0.002, 0.05, 1.0])
def test_at_the_reference_recall_a_bet_pays_at_most_its_stake(dilution):
    weeks = audited(population(dilution=dilution), 3000, np.random.default_rng(0), learns=False)
    payoffs = np.exp(log_payoffs(weeks, 0.85, np.array([0.5])))
    assert payoffs.mean() == pytest.approx(1, abs=0.04)
