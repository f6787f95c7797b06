"""Who labels what: the first round, its random overlap, second looks and handing on."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from triage_audit import weeks
from triage_audit.audit.context import Audit, Identity
from triage_audit.audit.ledger import Ledger
from triage_audit.errors import AuditError
from triage_audit.store import Transaction

Request = tuple[str, str, str]
"""An item's id, a reviewer and the purpose."""

_LEAST_DECOYS = 4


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
        requests += zip([ids[place]] * 2, chosen, ("first", "overlap"), strict=False)
    return requests


def assign(
    tx: Transaction, identity: Identity, batch: str, requests: Sequence[Request]
) -> list[str]:
    """Store `requests` under new tokens, which are returned."""
    tokens = [identity.token() for _ in requests]
    rows = pl.DataFrame(requests, schema=["id", "reviewer", "purpose"], orient="row")
    tx.append(
        "assignments",
        rows.with_columns(token=pl.Series(tokens), batch=pl.lit(batch), assigned_at=weeks.now()),
    )
    return tokens


def last_call(drawn_at: datetime, deadline_at: datetime) -> datetime:
    """When the reminder is due: two days before the deadline, or half way through a short one."""
    return deadline_at - min(timedelta(days=2), (deadline_at - drawn_at) / 2)


def follow_up(ledger: Ledger, tx: Transaction, *, even_if_unfinished: bool = False) -> int:
    """Give every apparent miss a second blind look, among decoys. Returns how many items that adds.

    A round waits for the whole first round, so that its arrival says nothing about one label.
    With `even_if_unfinished`, a batch at its last call gets one round as it stands.
    """
    added = 0
    needy = ledger.items.filter("needs_second_look")["batch"].implode()
    for batch in ledger.batches.filter(pl.col("batch").is_in(needy)).iter_rows(named=True):
        items = ledger.items.filter(batch=batch["batch"])
        is_late = ledger.now >= last_call(batch["drawn_at"], batch["deadline_at"])
        is_forced = even_if_unfinished and is_late and not items["looks_again"].any()
        if batch["open_first_round"] and not is_forced:
            continue
        identity = ledger.audit.identity(tx)
        rng = identity.rng("follow-up", batch["batch"])
        misses = items.filter("needs_second_look")["id"].to_list()
        answers = ledger.answers.filter(pl.col("label").is_not_null(), batch=batch["batch"])
        first = dict(answers.select("id", "reviewer").rows())
        people = ledger.audit.config.review.reviewers
        requests: list[Request] = []
        for id_ in misses + _decoys(items, max(len(misses), _LEAST_DECOYS), rng):
            load = Counter(reviewer for _, reviewer, _ in requests)
            others = [person for person in people if person != first[id_]] or people
            requests.append((id_, min(others, key=load.__getitem__), "second_look"))
        added += len(assign(tx, identity, batch["batch"], requests))
    return added


def _decoys(items: pl.DataFrame, count: int, rng: np.random.Generator) -> list[str]:
    """Other labelled items, flagged and not in turn."""
    others = items.filter(pl.col("opinions") > 0, ~pl.col("is_miss"), ~pl.col("is_conflict"))
    return (
        others[rng.permutation(others.height)]
        .sort(
            ~pl.col("is_single"),
            pl.int_range(pl.len()).over("is_flagged", "is_single"),
            "is_flagged",
        )
        .head(count)["id"]
        .to_list()
    )


def hand_on(audit: Audit, absent: str, to: Sequence[str]) -> tuple[int, int]:
    """Move a reviewer's open and skipped items to others, by default to everyone else.

    Returns how many moved, and how many were dropped because the others already have them.
    """
    with audit.store.write() as tx:
        ledger = Ledger.within(audit, tx)
        absent = ledger.reviewer(absent)
        people = [ledger.reviewer(name) for name in to] or audit.config.review.reviewers
        people = [person for person in people if person != absent]
        if not people:
            raise AuditError("There is nobody to hand on to. Add someone to review.reviewers.")
        left = ledger.queue(absent).filter(pl.col("label").is_null())
        active = ledger.answers.filter(pl.col("withdrawn_at").is_null())
        has = set(active.select("batch", "id", "reviewer").rows())
        load = Counter(active.filter("is_open")["reviewer"])
        identity, moved = audit.identity(tx), 0
        for (batch,), rows in left.group_by("batch", maintain_order=True):
            requests = []
            for id_, purpose in rows.select("id", "purpose").iter_rows():
                fresh = [person for person in people if (batch, id_, person) not in has]
                if able := fresh or (people if purpose == "second_look" else []):
                    person = min(able, key=load.__getitem__)
                    load[person] += 1
                    requests.append((id_, person, purpose))
            moved += len(assign(tx, identity, batch, requests))
        tx.execute("withdraw", tokens=left["token"].to_list(), at=weeks.now())
        follow_up(Ledger.within(audit, tx), tx)
    return moved, left.height - moved
