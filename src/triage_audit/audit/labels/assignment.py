"""Who labels what in a batch's first round."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from triage_audit import weeks
from triage_audit.audit.state.roster import Roster
from triage_audit.audit.state.snapshot import Snapshot
from triage_audit.audit.state.transaction import Transaction
from triage_audit.metrics.raters.resolution import ITEM, Purpose
from triage_audit.weeks import BatchId

Request = tuple[str, str, Purpose]
"""An item's id, a reviewer and the purpose."""

_FIRST_ROUND: tuple[Purpose, ...] = ("first", "overlap")


def overlap_size(items: int, reviewers: int, overlap: float) -> int:
    return round(items * overlap) if reviewers > 1 else 0


def first_round(
    ids: Sequence[str], reviewers: Sequence[str], overlap: float, rng: np.random.Generator
) -> list[Request]:
    """Deal the items at random. The overlap takes turns through every pair of reviewers."""
    people = [reviewers[place] for place in rng.permutation(len(reviewers)).tolist()]
    shared = overlap_size(len(ids), len(people), overlap)
    requests, load = list[Request](), Counter(dict.fromkeys(people, 0))
    for turn, place in enumerate(rng.permutation(len(ids)).tolist()):
        if turn < shared:  # each lap through the reviewers pairs them one place further apart
            step = 1 + turn // len(people) % (len(people) - 1)
            chosen = [people[turn % len(people)], people[(turn + step) % len(people)]]
        else:
            chosen = [min(people, key=load.__getitem__)]
        load.update(chosen)
        requests += zip([ids[place]] * 2, chosen, _FIRST_ROUND, strict=False)
    return requests


def deal(
    tx: Transaction, batch: BatchId, overlap: float | None, checks: Sequence[tuple[str, str]] = ()
) -> None:
    """Assign a new batch's first round. With `overlap` None, everyone gets every item.

    `checks` are ids with their reviewers. An inquiry that every reviewer has already seen revealed
    cannot be labelled blind again, so it keeps the label that it has, or waits for a lead.
    """
    items = tx.items(batch).filter(~pl.col("is_check"))
    roster = Roster(tx.config.review, tx.links(), tx.reveals(batch))
    ids = items.filter(pl.col("erased_at").is_null())["id"].to_list()
    dealt: list[Request] = [(id_, person, "overlap") for id_ in ids for person in roster.people]
    if overlap is not None:
        dealt = first_round(ids, roster.people, overlap, tx.identity.rng("assign", batch))
    requests = _among_the_blind(dealt, roster)
    if known := set(ids) - {id_ for id_, _, _ in requests}:
        _carry_labels(tx.snapshot(), tx, items.filter(pl.col("id").is_in(known)))
    requests += [(id_, person, "check") for id_, person in checks]
    assign(tx, batch, requests)


def _among_the_blind(requests: Sequence[Request], roster: Roster) -> list[Request]:
    """Pass each item on from someone who has seen its verdict to someone who has not, if any."""
    taken, kept = {request[:2] for request in requests}, []
    for id_, person, purpose in requests:
        free = (other for other in roster.blind_to(id_) if (id_, other) not in taken)
        if reviewer := next(free, None) if roster.has_seen(person, id_) else person:
            taken.add((id_, reviewer))
            kept.append((id_, reviewer, purpose))
    return kept


def _carry_labels(snapshot: Snapshot, tx: Transaction, items: pl.DataFrame) -> None:
    checks = snapshot.batches.filter(kind="watch_check")
    known = snapshot.items.join(checks, on="batch", how="anti", maintain_order="left")
    labels = known.drop_nulls("label").unique("id", keep="last").select("id", "label")
    event = {"kind": "correction", "person": "", "channel": "earlier batch"}
    tx.add_label_events(
        items.select("token", *ITEM)
        .join(labels, on="id")
        .with_columns(**{name: pl.lit(it) for name, it in event.items()}, recorded_at=snapshot.now),
    )


def assign(tx: Transaction, batch: BatchId, requests: Sequence[Request]) -> int:
    """Store `requests` under new tokens. Returns how many."""
    tokens = tx.identity.tokens(len(requests))
    rows = pl.DataFrame(requests, schema=["id", "reviewer", "purpose"], orient="row")
    tx.add_assignments(
        rows.with_columns(token=tokens, batch=pl.lit(batch), assigned_at=weeks.now())
    )
    return len(requests)
