"""What real reviewing does to a tally of true labels."""

from dataclasses import replace

import numpy as np

from triage_audit.metrics.measurement.tally import Tally

SLIP = 0.01


def diligent(week: Tally, rng: np.random.Generator) -> Tally:
    return week


def skipping_half_of_the_misses(week: Tally, rng: np.random.Generator) -> Tally:
    skipped = np.zeros_like(week.counts)
    skipped[:, 1:, 0] = rng.binomial(week.counts[:, 1:, 0].astype(np.int64), 0.5)
    return replace(week, counts=week.counts - skipped, unknown=skipped.sum(axis=2))


def slipping_without_rulings(week: Tally, rng: np.random.Generator) -> Tally:
    """Every look errs with the chance `SLIP`, and only an apparent miss gets a second one.

    Where the two differ, the label stays unknown. For two classes.
    """
    counts = week.counts.astype(np.int64)
    slipped = rng.binomial(counts, SLIP)
    first = counts - slipped + slipped[:, :, ::-1]
    true_misses, false_misses = (counts - slipped)[:, 1, 0], slipped[:, 1, 1]
    disputed = rng.binomial(true_misses, SLIP) + rng.binomial(false_misses, 1 - SLIP)
    first[:, 1, 0] -= disputed
    unknown = np.column_stack([np.zeros(len(disputed)), disputed])
    return replace(week, counts=first.astype(np.float64), unknown=unknown)
