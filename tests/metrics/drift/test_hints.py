import numpy as np
import pytest

from triage_audit.metrics.drift.hints import Hint, unusual

USUAL = [(5000, 450), (5200, 460), (4900, 430), (5100, 470), (4800, 440), (5000, 455)] * 2


@pytest.mark.parametrize(
    ("volume", "share", "swing"), [(5000, 0.09, 0), (10**6, 0.05, 0.15), (150, 0.04, 0.2)]
)
def test_ordinary_swings_are_quiet(volume, share, swing):
    rng = np.random.default_rng(0)
    hints = 0
    for _ in range(20):
        inquiries = rng.poisson(volume * rng.lognormal(0, swing, 52))
        flagged = rng.binomial(inquiries, share * rng.lognormal(0, swing, 52))
        weeks = list(zip(inquiries, flagged, strict=True))
        hints += sum(len(unusual(weeks[:now], *weeks[now])) for now in range(52))
    assert hints / 20 < 0.5


def test_each_kind_names_its_figures():
    assert unusual(USUAL, 2000, 180) == [Hint("volume", 5000, 2000)]
    assert unusual(USUAL, 5000, 300) == [Hint("flagged_share", pytest.approx(0.09, 0.01), 0.06)]
    assert [hint.kind for hint in unusual(USUAL, 15000, 0)] == ["volume", "flagged_share"]


def test_an_empty_week_has_no_share():
    assert unusual(USUAL, 0, 0) == [Hint("volume", 5000, 0)]


def test_a_short_history_gives_no_hint():
    assert unusual(USUAL[:3], 10, 10) == []


def test_one_freak_week_does_not_hide_the_next():
    assert len(unusual([*USUAL, (40, 39)], 2000, 60)) == 2
