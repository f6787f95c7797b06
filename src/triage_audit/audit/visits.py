"""What someone with a link gets to see and do on the review page."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from triage_audit.audit import blinding, links
from triage_audit.audit.context import Audit
from triage_audit.audit.findings import findings
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.links import Visitor
from triage_audit.audit.recording import PAGE, Entry, StaleError, recording
from triage_audit.audit.transaction import changing
from triage_audit.errors import AuditError
from triage_audit.i18n import _
from triage_audit.metrics.labels import ITEM
from triage_audit.plain import Json
from triage_audit.store import Transaction

_AT_A_TIME = 100
_UNDO_DEPTH = 20


class NoAccessError(AuditError):
    """The link is missing, revoked, or not a lead's."""


class Visit:
    def __init__(self, audit: Audit, secret: str) -> None:
        self._audit, self._secret = audit, secret

    def queue(self) -> Json:
        """The next open items, the latest answers for undo, and the skipped items."""
        with self._audit.store.read() as tx:
            visitor, ledger = self._visitor(tx), Ledger.within(self._audit, tx)
        own = ledger.queue(visitor.name).with_columns(
            total=pl.len().over("batch"), done=(~pl.col("is_open")).sum().over("batch")
        )
        revealed = ledger.tables["reveals"].filter(person=visitor.name)
        changeable = (
            own.join(blinding.settled_for(ledger, visitor.name), on=ITEM, how="anti")
            .join(revealed, on="id", how="left", maintain_order="left")
            .filter(
                ~pl.col("is_open"), (pl.col("revealed_at") < pl.col("assigned_at")).fill_null(True)
            )
        )
        parts = {
            "open": own.filter("is_open").head(_AT_A_TIME),
            "skipped": changeable.filter("is_skipped").head(_AT_A_TIME),
            "answered": changeable.sort("recorded_at").tail(_UNDO_DEPTH),
        }
        shown = ledger.with_text(
            pl.concat(rows.select(*own.columns, part=pl.lit(it)) for it, rows in parts.items())
        )
        fields = ("token", "batch", "text", "note", "revision", "done", "total")
        return {
            "name": visitor.name,
            "is_reviewer": visitor.is_reviewer,
            "is_lead": visitor.is_lead,
            "left": int(own["is_open"].sum()),
            **{part: shown.filter(part=part).select(fields).to_dicts() for part in parts},
        }

    def conflicts(self) -> Json:
        with self._changing(as_lead=True) as (visitor, tx):
            ledger = Ledger.within(self._audit, tx)
            ready = blinding.conflicts(ledger, tx, visitor.name)
        shown = ledger.with_text(ready.head(_AT_A_TIME))
        shown = shown.select("token", "batch", "text", "labels", "notes")
        return {"left": ready.height, "open": shown.to_dicts()}

    def answer(self, entry: Entry) -> int:
        """Returns the assignment's new revision, once the entry is stored."""
        with self._changing() as (visitor, tx):
            batch = tx.query("batch_of_token", token=entry.token)["batch"].first()
            if not isinstance(batch, str):
                raise StaleError(_("this item no longer exists"))
            ledger = Ledger.within(self._audit, tx, batch)
            with recording(ledger, tx, visitor.name, PAGE) as recorder:
                recorder.add(entry)
        return recorder.revision(entry.token)

    def results(self) -> pl.DataFrame:
        """The visitor's settled labels beside the verdicts."""
        with self._changing() as (visitor, tx):
            ledger = Ledger.within(self._audit, tx)
            rows = blinding.own_results(ledger, tx, visitor.name)
        return ledger.with_text(rows).drop("id")

    def report(self) -> tuple[Ledger, Json]:
        with self._changing(as_lead=True) as (visitor, tx):
            seen = blinding.for_report(Ledger.within(self._audit, tx), tx, visitor.name)
        return seen, findings(seen)

    @contextmanager
    def _changing(self, *, as_lead: bool = False) -> Iterator[tuple[Visitor, Transaction]]:
        if not self._audit.store.path.exists():  # no link can work, and a stranger creates no store
            raise NoAccessError
        with changing(self._audit) as tx:
            visitor = self._visitor(tx)
            if as_lead and not visitor.is_lead:
                raise NoAccessError
            yield visitor, tx

    def _visitor(self, tx: Transaction) -> Visitor:
        if visitor := links.visitor(self._audit, tx, self._secret):
            return visitor
        raise NoAccessError
