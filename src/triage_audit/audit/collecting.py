"""Taking stock: start the follow-up rounds and queue the alerts that are due."""

from triage_audit.audit import announcing, follow_ups, retention
from triage_audit.audit.context import Audit
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.timeline import Timeline
from triage_audit.audit.transaction import changing


def evaluate(audit: Audit) -> None:
    retention.expire(audit)
    with audit.store.lock("evaluate"):  # two at once could announce an outdated state last
        with changing(audit) as tx:
            follow_ups.follow_up(Ledger.within(audit, tx), tx, is_due=True)
            ledger = Ledger.within(audit, tx)
        announcing.announce_state(Timeline(ledger))
