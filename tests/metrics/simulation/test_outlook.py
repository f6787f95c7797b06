import numpy as np
import pytest

from support import tallies
from triage_audit.metrics.measurement.estimates import estimate
from triage_audit.metrics.measurement.tally import pool
from triage_audit.metrics.simulation.outlook import Question, from_history, from_population
from triage_audit.ranking.risk import population_of

QUICK = Question(budgets=(25, 200), runs=15)


@pytest.fixture(scope="module")
def labelled():
    return tallies.texts(2000, np.random.default_rng(0))


@pytest.fixture(scope="module")
def history():
    return tallies.audited(tallies.population(), 36, np.random.default_rng(0))


def from_labelled(labelled, question, inquiries):
    return from_population(population_of(labelled), question, inquiries=inquiries)


def test_more_labels_buy_narrower_intervals_and_earlier_alarms(labelled):
    outlook = from_labelled(labelled, QUICK, inquiries=5000)
    few, many = outlook.budgets
    assert outlook.reason is None
    assert many.width_12_weeks < few.width_12_weeks < few.width_1_week
    assert many.weeks_to_alarm < few.weeks_to_alarm
    assert outlook == from_labelled(labelled, QUICK, inquiries=5000)


def test_an_audit_foresees_its_own_interval(history):
    outlook = from_history(history, Question(budgets=(50,), runs=30))
    spans = [estimate(pool(history[start:][:12])).metrics["recall"] for start in (0, 12, 24)]
    assert outlook.inquiries == 5000
    assert outlook.recall == pytest.approx(estimate(pool(history)).metrics["recall"].value, 0.01)
    width = np.mean([span.high - span.low for span in spans])
    assert outlook.budgets[0].width_12_weeks == pytest.approx(width, rel=0.25)


def test_weeks_of_different_designs_are_combined(history):
    outside = [tallies.tally((0, 425, 425, 340), (1, 4575, 4575, 60)), tallies.tally((1, 9, 9, 0))]
    assert from_history([*history, *outside], QUICK).recall == pytest.approx(0.85, abs=0.04)


def test_too_low_a_volume_is_said_plainly(labelled):
    assert "volume is too low" in from_labelled(labelled, QUICK, inquiries=5).reason
    outlook = from_labelled(labelled, Question(budgets=(25,), drop=0.03, runs=15), inquiries=20)
    assert "volume is too low" in outlook.reason
    assert outlook.budgets[0].reviews_everything
    assert outlook.budgets[0].weeks_to_alarm is None


def test_too_little_to_go_on_gives_a_reason(labelled):
    unfinished = [tallies.tally((0, 400, 20, 18), (1, 4600, 0, 0))]
    for outlook in (
        from_history([], QUICK),
        from_history(unfinished, QUICK),
        from_labelled(labelled.head(20), QUICK, inquiries=5000),
        from_labelled(labelled.with_columns(flagged=False), QUICK, inquiries=5000),
    ):
        assert outlook.reason
        assert not outlook.budgets


@pytest.mark.parametrize("wrong", [{"budgets": (5,)}, {"budgets": ()}, {"drop": 0}, {"runs": 0}])
def test_a_senseless_question_is_refused(wrong):
    with pytest.raises(ValueError, match=r"budget|drop|run"):
        Question(**wrong)
