"""Taking stock: start the follow-up rounds and queue the alerts that are due."""

from triage_audit.audit import announcing, assigning, decisions, retention
from triage_audit.audit.context import Audit
from triage_audit.audit.ledger import Ledger


def evaluate(audit: Audit) -> None:
    with audit.store.lock("evaluate"):  # two at once could announce an outdated state last
        with audit.store.write() as tx:
            ledger = Ledger.within(audit, tx)
            if assigning.follow_up(ledger, tx, even_if_unfinished=True):
                ledger = Ledger.within(audit, tx)
            timeline = decisions.record_implied(ledger, tx)
        announcing.announce_state(timeline)
    retention.expire(audit)
