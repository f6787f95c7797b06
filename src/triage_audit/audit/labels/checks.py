"""Checks on the labels: earlier, settled misses that are mixed into a batch."""

import json
from collections import Counter
from collections.abc import Collection

import numpy as np
import polars as pl

from triage_audit.audit.state.attentiveness import Attentiveness
from triage_audit.audit.state.roster import Roster
from triage_audit.audit.state.snapshot import Snapshot
from triage_audit.weeks import Week

_REST = 12
"""A reviewer gets this many other checks before the same one again."""


def checks_in(sample_size: int) -> int:
    return 3 if sample_size >= 30 else 2


class CheckPool:
    """The settled misses that can serve as checks, dealt to one new batch after another."""

    def __init__(self, snapshot: Snapshot, to_draw: Collection[Week]) -> None:
        review = snapshot.config.review
        # A miss under another guideline may be none under this one.
        batches = [
            batch
            for batch, definition in snapshot.series.select("batch", "definition").iter_rows()
            if json.loads(definition)["guideline"] == review.guideline
        ]
        self._misses = snapshot.items.filter(
            "is_miss", "is_settled", "has_text", pl.col("batch").is_in(batches)
        ).select("id", "token", "is_single")
        self._roster = Roster.of(snapshot)
        self._asked: dict[str, list[str]] = {person: [] for person in self._roster.people}
        earlier = snapshot.answers.filter(
            pl.col("reviewer").is_in(self._roster.people), ~pl.col("batch").is_in(to_draw)
        )
        for person, id_ in (
            earlier.filter(purpose="check").sort("assigned_at", "id")["reviewer", "id"].iter_rows()
        ):
            self._asked[person].append(id_)
        self._suspected = {it.reviewer for it in Attentiveness(snapshot).spells if not it.is_over}

    def deal(self, sampled: pl.Series, rng: np.random.Generator) -> pl.DataFrame:
        """id, token (of the original) and reviewer, for a batch of the `sampled` ids.

        A reviewer under suspicion comes first, and then whoever has had the fewest checks.
        """
        misses = self._misses.filter(~pl.col("id").is_in(sampled.implode()))
        left = misses[rng.permutation(misses.height)].sort("is_single", maintain_order=True).rows()
        dealt: list[tuple[str, str, str]] = []
        for _ in range(checks_in(len(sampled))):
            load = Counter(person for _, _, person in dealt)
            # A suspected reviewer counts as having two checks fewer in this batch.
            turns = sorted(
                self._asked,
                key=lambda it: (load[it] - 2 * (it in self._suspected), len(self._asked[it])),
            )
            if check := next(filter(None, (self._pick(left, person) for person in turns)), None):
                dealt.append(check)
                left = [miss for miss in left if miss[0] != check[0]]
        for id_, _token, person in sorted(dealt):
            self._asked[person].append(id_)
        return pl.DataFrame(
            dealt, dict.fromkeys(("id", "token", "reviewer"), pl.String), orient="row"
        )

    def _pick(
        self, misses: list[tuple[str, str, bool]], person: str
    ) -> tuple[str, str, str] | None:
        """The first of those that `person` has had least often, and not lately."""
        uses, lately = Counter(self._asked[person]), self._asked[person][-_REST:]
        for id_, token, _ in sorted(misses, key=lambda miss: uses[miss[0]]):
            if id_ not in lately and person in self._roster.blind_to(id_, as_check=True):
                return id_, token, person
        return None
