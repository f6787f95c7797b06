"""Recording what people say about items. Events are only ever added."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import polars as pl

from triage_audit.audit import assigning
from triage_audit.audit.context import Audit
from triage_audit.audit.ledger import Ledger
from triage_audit.errors import AuditError, suggest
from triage_audit.metrics.labels import ITEM
from triage_audit.names import find_value
from triage_audit.store import Transaction

MAX_NOTE = 2000
CAUSES = ("guideline_gap", "ambiguous_boundary", "class_imbalance")

Event = dict[str, Any]


class RefusedError(AuditError):
    """One entry cannot be recorded."""


class SettledError(RefusedError):
    """A reviewer tried to change a settled item."""


@dataclass(frozen=True)
class Entry:
    token: str
    kind: Literal["label", "skip", "undo"] = "label"
    label: str | None = None
    note: str | None = None
    cause: str | None = None


class Recorder:
    """Checks one person's entries against the ledger, then stores them together."""

    def __init__(
        self,
        ledger: Ledger,
        tx: Transaction,
        person: str,
        channel: str,
        *,
        is_correction: bool = False,
        unseen_since: datetime | None = None,
    ) -> None:
        """An answer given after `unseen_since` may still change: no verdict was shown since."""
        self._ledger, self._tx, self._person, self._channel = ledger, tx, person, channel
        self._is_correction, self._unseen_since = is_correction, unseen_since
        self._is_lead = person in ledger.audit.config.review.leads
        self._items = {row["token"]: row for row in ledger.items.iter_rows(named=True)}
        answers = ledger.answers.join(
            ledger.items.select(*ITEM, "is_settled", item_token="token"), on=ITEM
        )
        self._answers = {row["token"]: row for row in answers.iter_rows(named=True)}
        self.events: list[Event] = []

    def add(self, entry: Entry) -> bool:
        """Whether `entry` changes anything."""
        label = self._class(entry.label) if entry.kind == "label" else None
        if len(entry.note or "") > MAX_NOTE:
            raise RefusedError(f"the note is longer than {MAX_NOTE:,} characters")
        answer = self._answers.get(entry.token)
        if answer and not self._is_correction:
            row, kind = answer, self._answer(answer, entry, label)
        elif row := self._items.get(answer["item_token"] if answer else entry.token, {}):
            kind = self._ruling(row, entry, label)
        else:
            raise RefusedError(self._unknown(entry.token))
        if kind:
            self.events.append(
                {
                    **{name: row[name] for name in ("token", *ITEM)},
                    **{"kind": kind, "label": label, "note": entry.note, "cause": entry.cause},
                    **{"person": self._person, "channel": self._channel},
                    "recorded_at": self._ledger.now,
                }
            )
        return kind is not None

    def store(self) -> int:
        """Store the events, and any follow-up round they complete. Returns that round's size."""
        self._tx.append("label_events", self.events)
        touched = {event["batch"] for event in self.events}
        may_follow = pl.col("has_second_look") & (pl.col("open_first_round") <= len(self.events))
        if self._ledger.batches.filter(may_follow, pl.col("batch").is_in(touched)).is_empty():
            return 0
        only = touched.pop() if len(touched) == 1 else None
        return assigning.follow_up(Ledger.within(self._ledger.audit, self._tx, only), self._tx)

    def _class(self, typed: str | None) -> str:
        classes = self._ledger.audit.config.classes
        if typed and (label := classes.class_of(typed)):
            return label
        shown = repr(typed) if len(typed or "") <= 20 else "the label"
        raise RefusedError(f"{shown} is not a class. {suggest(typed or '', classes.all)}")

    def _answer(self, answer: dict[str, Any], entry: Entry, label: str | None) -> str | None:
        if answer["reviewer"] != self._person:
            raise RefusedError(f"this item is {answer['reviewer']}'s, not {self._person}'s")
        is_same = (answer["label"], answer["is_skipped"]) == (label, entry.kind == "skip")
        is_unseen = (
            self._unseen_since
            and (answer["recorded_at"] or self._unseen_since) > self._unseen_since
        )
        is_locked = answer["is_settled"] and answer["label"] and not is_unseen
        if is_same and (is_locked or entry.note in (None, answer["note"])):
            return None
        if is_locked:
            raise SettledError(
                "this item is settled, so only a lead can change it, "
                "with `import --correct` or `correct`"
            )
        return entry.kind

    def _ruling(self, item: dict[str, Any], entry: Entry, label: str | None) -> str | None:
        if not self._is_lead or entry.kind != "label":
            raise RefusedError(f"only a lead can rule on this item, and {self._person} is not one")
        if entry.cause not in (None, *CAUSES):
            raise RefusedError(f"the cause should be one of {', '.join(CAUSES)}")
        if item["is_conflict"]:
            return "correction" if self._is_correction else "adjudication"
        if label == item["label"] and entry.cause in (None, item["cause"]):
            return None
        if label == item["label"] or self._is_correction:
            return "correction"
        raise SettledError("this item is not in conflict; change it with --correct")

    def _unknown(self, token: str) -> str:
        code, _, rest = token.partition("-")
        if len(code) != 5 or len(rest) != 12:
            return "the item column does not hold an item from an export"
        if [code] != self._tx.query("audit")["code"].to_list():
            return "this item is from another audit"
        return "this audit has no such item: it was edited, or its week was redrawn"


def correct(audit: Audit, id_: str, label: str, lead: str, note: str | None) -> Sequence[str]:
    """Change the final label of an inquiry, by its source id. Returns the batches changed."""
    with audit.store.write() as tx:
        ledger = Ledger.within(audit, tx)
        tokens = ledger.items.filter(pl.col("id") == id_.strip())["token"]
        if tokens.is_empty():
            raise AuditError(f"No batch holds the inquiry {id_!r}.")
        recorder = Recorder(ledger, tx, audit.lead(lead), "command", is_correction=True)
        for token in tokens:
            recorder.add(Entry(token, label=label, note=note))
        recorder.store()
    return [event["batch"] for event in recorder.events]


def person(ledger: Ledger, name: str) -> str:
    """A lead or a reviewer."""
    return find_value(name, ledger.audit.config.review.leads) or ledger.reviewer(name)
