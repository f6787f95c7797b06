"""The one way in for whatever changes batches, labels, links or decisions."""

from collections.abc import Iterator
from contextlib import contextmanager

from triage_audit import weeks
from triage_audit.audit.context import Audit
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.timeline import floor_decision
from triage_audit.store import Transaction


@contextmanager
def changing(audit: Audit) -> Iterator[Transaction]:
    """A write transaction that first puts on record what an edit of the config has decided.

    So it makes no difference which command or channel is the first to come after that edit.
    """
    with audit.store.write() as tx:
        tx.execute("end_links_of_leavers", people=audit.config.review.with_links)
        floors = tx.query("decisions").filter(kind="floor")["floor"]
        if floors.last() != audit.config.alerts.recall_floor:
            decision = floor_decision(Ledger.within(audit, tx))
            tx.append("decisions", [{**decision, "recorded_at": weeks.now()}])
        yield tx
