"""What someone with a link gets to see and do on the review page."""

from datetime import timedelta

import polars as pl

from triage_audit import weeks
from triage_audit.audit import blinding, links
from triage_audit.audit.context import Audit
from triage_audit.audit.findings import findings
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.links import Visitor
from triage_audit.audit.recording import Entry, Recorder, RefusedError
from triage_audit.errors import AuditError
from triage_audit.metrics.labels import ITEM
from triage_audit.plain import Json
from triage_audit.store import Transaction

_AT_A_TIME = 100
_UNDO_DEPTH = 20
_GRACE = timedelta(minutes=5)


class NoAccessError(AuditError):
    """The link is missing, revoked, or not a lead's."""


class Visit:
    def __init__(self, audit: Audit, secret: str) -> None:
        self._audit, self._secret = audit, secret

    def queue(self) -> Json:
        """The next open items, the latest answers for undo, and the skipped items."""
        visitor, ledger = self._read()
        own = ledger.queue(visitor.name).with_columns(
            total=pl.len().over("batch"), done=(~pl.col("is_open")).sum().over("batch")
        )
        unsettled = own.join(ledger.items.filter("is_settled"), on=ITEM, how="anti")
        parts = {
            "open": own.filter("is_open").head(_AT_A_TIME),
            "skipped": own.filter("is_skipped").head(_AT_A_TIME),
            "answered": unsettled.filter(~pl.col("is_open")).sort("recorded_at").tail(_UNDO_DEPTH),
        }
        shown = ledger.with_text(
            pl.concat(rows.with_columns(part=pl.lit(it)) for it, rows in parts.items())
        )
        fields = ("token", "batch", "text", "note", "done", "total")
        return {
            "name": visitor.name,
            "is_reviewer": visitor.is_reviewer,
            "is_lead": visitor.is_lead,
            "left": int(own["is_open"].sum()),
            **{part: shown.filter(part=part).select(fields).to_dicts() for part in parts},
        }

    def conflicts(self) -> Json:
        visitor, ledger = self._read(as_lead=True)
        ready = blinding.conflicts(ledger, visitor.name)
        shown = ledger.with_text(ready.head(_AT_A_TIME))
        shown = shown.select("token", "batch", "text", "labels", "notes")
        return {"left": ready.height, "open": shown.to_dicts()}

    def answer(self, entry: Entry) -> None:
        """Returns once the entry is stored."""
        with self._audit.store.write() as tx:
            visitor = self._visitor(tx)
            batch = next(iter(tx.query("batch_of_token", token=entry.token)["batch"]), None)
            if batch is None:
                raise RefusedError("this item no longer exists")
            ledger = Ledger.within(self._audit, tx, batch)
            if entry.token in ledger.items["token"] and batch in blinding.unfinished(
                ledger, visitor.name
            ):
                raise RefusedError("finish your own items of this batch first")
            # The last label of a batch settles it, and a slip of the finger must still be undoable.
            unseen_since = max(visitor.revealed_at, ledger.now - _GRACE)
            recorder = Recorder(ledger, tx, visitor.name, "page", unseen_since=unseen_since)
            recorder.add(entry)
            recorder.store()

    def results(self) -> pl.DataFrame:
        """The visitor's settled labels beside the verdicts, those that differ first."""
        visitor, ledger = self._read(reveals=True)
        settled = blinding.settled_answers(ledger, visitor.name)
        latest = settled["batch"].unique(maintain_order=True).head(4).implode()
        return ledger.with_text(settled.filter(pl.col("batch").is_in(latest))).drop("id")

    def report(self) -> tuple[Ledger, Json]:
        visitor, ledger = self._read(as_lead=True, reveals=True)
        return ledger, findings(ledger, hidden=blinding.hidden_batches(ledger, visitor.name))

    def _read(self, *, as_lead: bool = False, reveals: bool = False) -> tuple[Visitor, Ledger]:
        store = self._audit.store
        with store.write() if reveals else store.read() as tx:
            visitor = self._visitor(tx)
            if as_lead and not visitor.is_lead:
                raise NoAccessError
            if reveals:
                tx.execute("record_reveal", person=visitor.name, at=weeks.now())
            return visitor, Ledger.within(self._audit, tx)

    def _visitor(self, tx: Transaction) -> Visitor:
        if visitor := links.visitor(self._audit, tx, self._secret):
            return visitor
        raise NoAccessError
