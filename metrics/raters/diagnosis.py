"""Why a kappa is low."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from triage_audit.metrics.raters.agreement import FEWEST_SHARED, Agreement

_HIGH_AGREEMENT = 0.85
_RARE = 0.15


@dataclass(frozen=True)
class Diagnosis:
    cause: Literal["seldom_used", "rare_class", "disagreement"]
    label: str | None = None
    rater: str | None = None


def diagnose(agreement: Agreement, level: float) -> Diagnosis | None:
    """None unless kappa is below `level` on enough items to say why."""
    kappa = agreement.kappa.value
    if kappa is None or kappa >= level or agreement.items < FEWEST_SHARED:
        return None
    if seldom := _seldom_used(agreement):
        return seldom
    support = {name: count for name, count in agreement.support.items() if count}
    rarest = min(support, key=support.__getitem__)
    is_rare = support[rarest] < _RARE * sum(support.values())
    if is_rare and (agreement.observed.value or 0) >= _HIGH_AGREEMENT:
        return Diagnosis("rare_class", rarest)
    return Diagnosis("disagreement")


def _seldom_used(agreement: Agreement) -> Diagnosis | None:
    """A rater who, on the same items, uses a class at most half as often as the others.

    The imbalance must pass McNemar's test at about 1%.
    """
    found = []
    for rater in agreement.raters:
        tables = [
            np.array(pair.table) if pair.raters[0] == rater else np.transpose(pair.table)
            for pair in agreement.pairs
            if rater in pair.raters
        ]
        for place, label in enumerate(agreement.classes):
            own = sum(table[place].sum() for table in tables)
            others = sum(table[:, place].sum() for table in tables)
            discordant = own + others - 2 * sum(table[place, place] for table in tables)
            if own <= others / 2 and (others - own) ** 2 > 6.6 * discordant:
                found.append((own / others, label, rater))
    return Diagnosis("seldom_used", *min(found)[1:]) if found else None
