import numpy as np
import pytest

from support.tallies import audited, population, tally
from triage_audit.metrics.drift.alarm import JudgedWeek, watch
from triage_audit.metrics.drift.evidence import Flags, log_payoffs

HEALTHY = tally((0, 400, 10, 8), (1, 100, 10, 4), (2, 4500, 30, 0))


LOW = tally((0, 300, 10, 8), (1, 200, 10, 8), (2, 4500, 30, 0))


def read(weeks, floor=None):
    return list(
        watch(week if isinstance(week, JudgedWeek) else JudgedWeek(week, floor) for week in weeks)
    )


def alarmed(weeks, floor=None):
    return np.array([bool(each.below) for each in read(weeks, floor)])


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
        errors.append(abs((read(weeks)[49].began or np.inf) - 20))
        raises.append((np.diff(states[19:50].astype(int)) > 0).sum())
        clears.append((~states[50:]).argmax() + 1 if not states[-1] else np.inf)
    assert np.median(waits) <= 8
    assert np.median(errors) <= 1
    assert np.isfinite(errors).sum() >= 28
    assert max(raises) == 1
    assert np.median(clears) <= 10


def test_a_floor_is_watched_from_the_first_week():
    weeks = audited(population(recall=0.5), 8, np.random.default_rng(0))
    assert not alarmed(weeks).any()
    last = read(weeks, 0.85)[-1]
    assert (last.below, last.began) == ("floor", 0)
    assert last.evidence >= 1


def test_later_weeks_never_change_earlier_readings():
    rng = np.random.default_rng(0)
    weeks = [
        week
        for recall in (0.85, 0.55, 0.9, 0.55)
        for week in audited(population(recall=recall), 14, rng)
    ]
    readings = read(weeks, 0.8)
    assert (np.diff(alarmed(weeks).astype(int)) > 0).sum() == 2
    for count in range(0, len(weeks), 3):
        assert read(weeks[:count], 0.8) == readings[:count]


def test_a_model_that_stops_flagging_raises_the_alarm():
    silent = tally((1, 400, 20, 16), (2, 4600, 30, 0))
    assert alarmed([HEALTHY] * 12 + [silent] * 3)[-1]


def test_barely_labelled_weeks_neither_raise_nor_clear():
    misses_alone = tally((0, 400, 0, 0), (1, 100, 10, 10), (2, 4500, 30, 3))
    catches_alone = tally((0, 400, 3, 3), (1, 100, 0, 0), (2, 4500, 0, 0))
    assert not alarmed([HEALTHY] * 12 + [misses_alone] * 8).any()
    assert alarmed([HEALTHY] * 12 + [LOW] * 4 + [catches_alone] * 4)[15:].all()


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
    readings = read([week] * 64, floor)
    assert all(0 <= reading.evidence < 1 and not reading.below for reading in readings)


def test_a_drop_inside_the_first_weeks_alarms_and_the_weeks_before_it_are_the_baseline():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(40):
        weeks = audited(population(), 3, rng, volume=2000)
        weeks += audited(population(recall=0.65), 27, rng, volume=2000, earlier=weeks)
        found.append(read(weeks)[-1])
    raised = [reading for reading in found if reading.below]
    assert len(raised) >= 24
    assert all(max(reading.baseline.weeks) < reading.began for reading in raised)
    assert np.median([reading.began for reading in raised]) == 3


MISSES_FLOOD = tally((0, 400, 10, 8), (1, 600, 10, 10), (2, 5500, 30, 6))
CATCHES_FLOOD = tally((0, 7900, 10, 10), (1, 100, 10, 4), (2, 4500, 30, 0))


@pytest.mark.parametrize("flood", [MISSES_FLOOD, CATCHES_FLOOD])
@pytest.mark.parametrize("week", [0, 1, 4, 11, 12, 20])
def test_one_odd_week_is_named_and_neither_sets_the_baseline_nor_alarms(flood, week):
    weeks = [HEALTHY] * 40
    weeks[week] = flood
    last = read(weeks)[-1]
    assert not alarmed(weeks).any()
    assert last.odd == (week,)
    assert last.baseline.level == read([HEALTHY] * 12)[-1].baseline.level
    assert alarmed(weeks + [LOW] * 6)[-1]


def test_a_baseline_on_too_little_evidence_does_not_stand_and_keeps_learning():
    thin = [tally((0, 400, 4, 4), (1, 4600, 2, 0))] * 12
    stands = [reading.baseline.stands for reading in read(thin + [HEALTHY] * 12)]
    assert (stands[11], stands[-1]) == (False, True)


def test_skipped_misses_raise_no_alarm_and_allow_no_calm():
    skipped = tally((0, 300, 10, 8), (1, 200, 4, 2), (2, 4500, 30, 0), unknown={1: 6})
    last = read([HEALTHY] * 12 + [skipped] * 6)[-1]
    assert (last.below, last.may_have_dropped) == (None, True)
    assert alarmed([HEALTHY] * 12 + [LOW] * 5 + [skipped] * 30)[-1]


@pytest.mark.parametrize(
    ("trust", "clears"), [("confirmed", True), ("unconfirmed", False), ("doubted", False)]
)
def test_only_confirmed_labels_clear_an_alarm(trust, clears):
    perfect = JudgedWeek(tally((0, 300, 10, 8), (1, 200, 10, 0), (2, 4500, 30, 0)), trust=trust)
    assert alarmed([HEALTHY] * 12 + [LOW] * 5 + [perfect] * 20)[-1] != clears


def test_a_new_floor_says_nothing_about_earlier_weeks():
    weeks = [JudgedWeek(LOW)] * 8 + [JudgedWeek(HEALTHY)] * 2 + [JudgedWeek(HEALTHY, floor=0.85)]
    assert not alarmed(weeks).any()


@pytest.mark.parametrize("dilution", [0.002, 0.05, 1.0])
def test_at_the_reference_recall_a_bet_pays_at_most_its_stake(dilution):
    weeks = audited(population(dilution=dilution), 3000, np.random.default_rng(0), learns=False)
    flags = [Flags.of(week) for week in weeks]
    logs = [
        log_payoffs(week, flags[:index], np.array([0.85]))[0, 0] for index, week in enumerate(weeks)
    ]
    assert np.exp(logs).mean() == pytest.approx(1, abs=0.04)
