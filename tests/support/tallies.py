"""Made-up populations for the tests of the method."""

from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from triage_audit.metrics.measurement.tally import Tally, rank_ranges
from triage_audit.metrics.sampling.allocation import rank_cuts
from triage_audit.metrics.simulation.population import Population
from triage_audit.metrics.simulation.rehearsal import audit, resample

GOOD, USELESS = 0.02, 1.0
CUTS = {0: [], 1: [], 2: [0.1], 6: [0.01, 0.03, 0.07, 0.14, 0.3]}
"""By a week's last stratum."""
ENGLISH = (
    ["card stolen", "fraud on my account", "locked out"],
    ["opening hours", "change my address", "exchange rate", "new statement", "interest paid"],
)
JAPANESE = (
    ["カード盗難", "不正利用です", "口座が凍結"],
    ["営業時間", "住所の変更", "為替レート", "明細書がほしい", "金利について"],
)


def population(*, share=0.08, recall=0.85, dilution=GOOD, rows=50_000):
    """Precision is 0.8, and half of the misses rank above the odds `dilution`."""
    rng = np.random.default_rng(0)
    costly = round(rows * share)
    caught = round(costly * recall)
    place = np.arange(rows)
    is_costly = place < costly
    flagged = (place < caught) | (place >= rows - caught // 4)
    rank = rng.random(rows)
    odds = rank / (1 - rank) * np.where(is_costly, dilution, 1)
    return Population(flagged, is_costly, -odds)


def known_weeks(inquiries, rng, *, volume=5000, labels=50, method="risk"):
    return resample(inquiries.stratified(rank_cuts(labels, method), rng), volume, rng)


def audited(inquiries, count, rng, *, volume=5000, labels=50, method="risk", **options):
    """The tallies of `count` weeks, less those that got no label."""
    known = islice(known_weeks(inquiries, rng, volume=volume, labels=labels, method=method), count)
    weeks = audit(known, sample_size=labels, rng=rng, method=method, **options)
    return [week for week in weeks if week.labelled.any()]


def texts(rows, rng, *, phrases=ENGLISH):
    """A week without scores in which a tenth is costly and recall is about 0.85."""
    costly = rng.random(rows) < 0.1
    subject = np.where(costly, rng.choice(phrases[0], rows), rng.choice(phrases[1], rows))
    return pl.DataFrame(
        {
            "text": pl.Series([f"{words} {rng.integers(10**5)}" for words in subject], dtype=str),
            "flagged": costly & (rng.random(rows) < 0.85),
            "costly": costly,
        }
    ).with_columns(score=pl.lit(None, pl.Float64))


def tally(*strata, unknown=()):
    """From (stratum, size, labels, costly labels). `unknown` counts labels by stratum."""
    counts, unknowns = np.zeros((len(strata), 2, 2)), np.zeros((len(strata), 2))
    for row, (stratum, _, labels, costly) in enumerate(strata):
        counts[row, min(stratum, 1)] = costly, labels - costly
        unknowns[row, min(stratum, 1)] = dict(unknown).get(stratum, 0)
    numbers, sizes = (np.array([stratum[place] for stratum in strata]) for place in (0, 1))
    ranks = rank_ranges(np.array(CUTS[max(numbers)]))[numbers]
    return replace(Tally.of(numbers, ranks, sizes.astype(float), counts), unknown=unknowns)
