"""What a batch still needs after its first deal: hand-ons, stand-ins, second and third looks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from math import ceil

import numpy as np
import polars as pl

from triage_audit.audit.assigning import Request, assign
from triage_audit.audit.context import Audit
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.roster import Roster
from triage_audit.audit.transaction import changing
from triage_audit.errors import AuditError
from triage_audit.metrics.labels import FOLLOW_UPS, ITEM, Purpose
from triage_audit.store import Transaction

_LEAST_DECOYS = 4


def last_call(drawn_at: datetime, deadline_at: datetime) -> datetime:
    """When the reminder is due: two days before the deadline, or half way through a short one."""
    return deadline_at - min(timedelta(days=2), (deadline_at - drawn_at) / 2)


def follow_up(
    ledger: Ledger, tx: Transaction, *, skipped_in: Collection[str] = (), is_due: bool = False
) -> int:
    """Ask for every label that is still needed and can be had. Returns how many that adds.

    `skipped_in` names the batches with a new skip. With `is_due`, a batch at its last call gets
    one round of second looks as it stands.
    """
    added = 0
    people = Roster.of(ledger).people
    if (left := ledger.answers.filter("is_open", ~pl.col("reviewer").is_in(people))).height:
        added += _move(ledger, tx, left, people)
        ledger = Ledger.within(ledger.audit, tx, ledger.scope)
    if stand_ins := _replace_skips(ledger, tx, skipped_in):
        ledger = Ledger.within(ledger.audit, tx, ledger.scope)
    return added + stand_ins + _look_again(ledger, tx, is_due)


def hand_on(audit: Audit, absent: str, to: Sequence[str]) -> tuple[int, int]:
    """Move a reviewer's open items to others, by default to everyone else.

    Returns how many moved, and how many were dropped because the others already have them.
    """
    with changing(audit) as tx:
        ledger = Ledger.within(audit, tx)
        absent, able = ledger.reviewer(absent), Roster.of(ledger).people
        people = [name for name in [*map(ledger.reviewer, to)] or able if name != absent]
        if unable := [name for name in people if name not in able]:
            raise AuditError(f"{unable[0]} has left review.reviewers, or their link is revoked.")
        if not people:
            raise AuditError("There is nobody to hand on to. Add someone to review.reviewers.")
        left = ledger.queue(absent).filter("is_open")
        moved = _move(ledger, tx, left, people)
        follow_up(Ledger.within(audit, tx), tx)
    return moved, left.height - moved


class _Deal:
    """New requests for one batch, each to the least busy reviewer who can still be blind to it."""

    def __init__(
        self, ledger: Ledger, roster: Roster, batch: str, people: Sequence[str] = ()
    ) -> None:
        self._ledger, self._roster, self._batch = ledger, roster, batch
        answers = ledger.answers.filter(batch=batch)
        absent = set(answers.filter("is_handed_on")["reviewer"])
        self._people = people or [it for it in roster.people if it not in absent] or roster.people
        self._has = set(answers.filter(~pl.col("is_handed_on"))["id", "reviewer"].rows())
        self._load = Counter(answers.filter("is_open")["reviewer"])
        self.requests: list[Request] = []

    def candidates(self, id_: str, purpose: Purpose, *, may_repeat: bool = False) -> list[str]:
        """Those who have not had the item; with `may_repeat` and nobody else, those who have."""
        blind = self._roster.blind_to(id_, as_check=purpose == "check")
        leads = self._ledger.audit.config.review.leads if purpose == "tie_break" else []
        able = [person for person in self._people if person in blind and person not in leads]
        fresh = [person for person in able if (id_, person) not in self._has]
        return fresh or (able if may_repeat else [])

    def ask(self, id_: str, purpose: Purpose, candidates: Sequence[str]) -> None:
        if candidates:
            person = min(candidates, key=self._load.__getitem__)
            self._load[person] += 1
            self._has.add((id_, person))
            self.requests.append((id_, person, purpose))

    def store(self, tx: Transaction) -> int:
        if not self.requests:
            return 0
        return assign(tx, self._ledger.audit.identity(tx), self._batch, self.requests)


def _move(ledger: Ledger, tx: Transaction, left: pl.DataFrame, people: Sequence[str]) -> int:
    moved, roster = 0, Roster.of(ledger)
    for (batch,), rows in left.sort(ITEM).group_by("batch", maintain_order=True):
        deal = _Deal(ledger, roster, batch, people)
        for id_, purpose in rows.select("id", "purpose").iter_rows():
            able = deal.candidates(id_, purpose, may_repeat=purpose == "second_look")
            deal.ask(id_, purpose, able)
        moved += deal.store(tx)
    tx.execute("withdraw", tokens=left["token"].to_list(), at=ledger.now)
    return moved


def _replace_skips(ledger: Ledger, tx: Transaction, skipped_in: Collection[str]) -> int:
    """An item that everyone asked has skipped goes to someone else. No finished batch reopens."""
    live = [*ledger.batches.filter(~pl.col("is_complete"))["batch"], *skipped_in]
    purpose = pl.col("purpose")
    unanswered = (
        ledger.answers.filter(
            pl.col("batch").is_in(live), pl.col("withdrawn_at").is_null(), purpose != "check"
        )
        .group_by(*ITEM, pl.when(purpose.is_in(FOLLOW_UPS)).then(purpose).fill_null("stand_in"))
        .agg(pl.col("is_skipped").all())
        .filter("is_skipped")
        .join(ledger.items.filter("has_text").select(*ITEM, "label"), on=ITEM)
        .filter(pl.col("label").is_null() | (purpose == "second_look"))
        .sort(*ITEM, "purpose")
    )
    added, roster = 0, Roster.of(ledger)
    for (batch,), rows in unanswered.group_by("batch", maintain_order=True):
        deal = _Deal(ledger, roster, batch)
        for id_, wanted in rows.select("id", "purpose").iter_rows():
            deal.ask(id_, wanted, deal.candidates(id_, wanted))
        added += deal.store(tx)
    return added


def _look_again(ledger: Ledger, tx: Transaction, is_due: bool) -> int:
    """A second look at every apparent miss, and a third at every conflict, among decoys.

    A round waits until nothing else is open, so that its arrival says nothing about one label.
    """
    wants_a_third = pl.col("is_conflict") & pl.col("needs_ruling") & ~pl.col("asks_a_third")
    wanting = ledger.items.filter(pl.col("needs_second_look") | wants_a_third)
    added, roster = 0, Roster.of(ledger)
    for batch in ledger.batches.join(wanting, on="batch", how="semi").iter_rows(named=True):
        items = ledger.items.filter(batch=batch["batch"])
        is_late = ledger.now >= last_call(batch["drawn_at"], batch["deadline_at"])
        if batch["open"] and not (is_due and is_late and not items["looks_again"].any()):
            continue
        deal = _Deal(ledger, roster, batch["batch"])
        for id_ in items.filter("needs_second_look")["id"]:
            deal.ask(id_, "second_look", deal.candidates(id_, "second_look", may_repeat=True))
        for id_ in items.filter(wants_a_third)["id"]:
            deal.ask(id_, "tie_break", deal.candidates(id_, "tie_break"))
        if deal.requests:
            _add_decoys(deal, items, ledger.audit.identity(tx).rng("follow-up", batch["batch"]))
        added += deal.store(tx)
    return added


def _add_decoys(deal: _Deal, items: pl.DataFrame, rng: np.random.Generator) -> None:
    """Each reviewer in the round gets at least as many other items, flagged and not in turn."""
    real = Counter(person for _, person, _ in deal.requests)
    others = items.filter("has_text", pl.col("label").is_not_null(), ~pl.col("is_miss"))
    others = others[rng.permutation(others.height)].sort(
        ~pl.col("is_single"),
        pl.int_range(pl.len()).over("is_flagged", "is_single"),
        ~pl.col("is_flagged"),
    )
    wanted = defaultdict(int, {it: max(real[it], ceil(_LEAST_DECOYS / len(real))) for it in real})
    for id_ in others["id"]:
        able = deal.candidates(id_, "second_look", may_repeat=True)
        if short := [person for person in able if wanted[person]]:
            deal.ask(id_, "second_look", short[:1])
            wanted[short[0]] -= 1
