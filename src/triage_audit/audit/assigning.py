"""Who labels what in a batch's first round."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from triage_audit import weeks
from triage_audit.audit import batches
from triage_audit.audit.context import Audit, Identity
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.roster import Roster
from triage_audit.metrics.labels import ITEM, Purpose
from triage_audit.store import Transaction

Request = tuple[str, str, Purpose]
"""An item's id, a reviewer and the purpose."""

_FIRST_ROUND: tuple[Purpose, ...] = ("first", "overlap")


def overlap_size(items: int, reviewers: int, overlap: float) -> int:
    return round(items * overlap) if reviewers > 1 else 0


def first_round(
    ids: Sequence[str], reviewers: Sequence[str], overlap: float, rng: np.random.Generator
) -> list[Request]:
    """Deal the items at random. The overlap takes turns through every pair of reviewers."""
    people = [reviewers[place] for place in rng.permutation(len(reviewers))]
    shared = overlap_size(len(ids), len(people), overlap)
    requests, load = list[Request](), Counter(dict.fromkeys(people, 0))
    for turn, place in enumerate(rng.permutation(len(ids))):
        if turn < shared:
            step = 1 + turn // len(people) % (len(people) - 1)
            chosen = [people[turn % len(people)], people[(turn + step) % len(people)]]
        else:
            chosen = [min(people, key=load.__getitem__)]
        load.update(chosen)
        requests += zip([ids[place]] * 2, chosen, _FIRST_ROUND, strict=False)
    return requests


def deal(
    audit: Audit,
    tx: Transaction,
    batch: str,
    overlap: float | None,
    checks: pl.DataFrame | None = None,
) -> None:
    """Assign a new batch's first round. With `overlap` None, everyone gets every item.

    `checks` are as `CheckPool.deal` gives them. An inquiry that every reviewer has already seen
    revealed cannot be labelled blind again, so it keeps the label that it has.
    """
    identity, items = audit.identity(tx), tx.query("items", batch=batch)
    if checks is not None and checks.height:
        copies = tx.query("items_by_token", tokens=checks["token"].to_list())
        batches.add_items(tx, identity, batch, copies.with_columns(is_check=True))
        checks = checks.join(copies, on="id", how="semi")
    roster = Roster(audit.config.review, tx.query("links"), tx.query("reveals", batch=batch))
    ids = items.filter(pl.col("erased_at").is_null())["id"].to_list()
    dealt: list[Request] = [(id_, person, "overlap") for id_ in ids for person in roster.people]
    if overlap is not None:
        dealt = first_round(ids, roster.people, overlap, identity.rng("assign", batch))
    requests = _among_the_blind(dealt, roster)
    if known := set(ids) - {id_ for id_, _, _ in requests}:
        _carry_labels(Ledger.within(audit, tx), tx, items.filter(pl.col("id").is_in(known)))
    for id_, person in checks.select("id", "reviewer").rows() if checks is not None else []:
        requests.append((id_, person, "check"))
    assign(tx, identity, batch, requests)


def _among_the_blind(requests: Sequence[Request], roster: Roster) -> list[Request]:
    """Pass each item on from someone who has seen its verdict to someone who has not, if any."""
    taken, kept = {request[:2] for request in requests}, []
    for id_, person, purpose in requests:
        free = [other for other in roster.blind_to(id_) if (id_, other) not in taken]
        for reviewer in free[:1] if roster.has_seen(person, id_) else [person]:
            taken.add((id_, reviewer))
            kept.append((id_, reviewer, purpose))
    return kept


def _carry_labels(ledger: Ledger, tx: Transaction, items: pl.DataFrame) -> None:
    labels = ledger.items.drop_nulls("label").unique("id", keep="last").select("id", "label")
    event = {"kind": "correction", "person": "", "channel": "earlier batch"}
    tx.append(
        "label_events",
        items.select("token", *ITEM)
        .join(labels, on="id")
        .with_columns(**{name: pl.lit(it) for name, it in event.items()}, recorded_at=ledger.now),
    )


def assign(tx: Transaction, identity: Identity, batch: str, requests: Sequence[Request]) -> int:
    """Store `requests` under new tokens. Returns how many."""
    tokens = pl.Series([identity.token() for _ in requests], dtype=pl.String)
    rows = pl.DataFrame(requests, schema=["id", "reviewer", "purpose"], orient="row")
    tx.append(
        "assignments", rows.with_columns(token=tokens, batch=pl.lit(batch), assigned_at=weeks.now())
    )
    return len(requests)
