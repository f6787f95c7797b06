"""Taking stock: ingest labels, recompute, and queue the alerts that are due."""

from triage_audit.audit import announcing, assigning, decisions, outbox, retention
from triage_audit.audit.context import Audit
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.timeline import Timeline
from triage_audit.i18n import _


def evaluate(audit: Audit) -> Timeline:
    with audit.store.lock("evaluate"):  # two at once could announce an outdated state last
        with audit.store.write() as tx:
            assigning.follow_up(Ledger.within(audit, tx), tx, even_if_unfinished=True)
            timeline = decisions.record_implied(audit, tx)
        announcing.announce_state(timeline)
    retention.expire(audit)
    return timeline


def note_health(audit: Audit, job: str, failure: str | None) -> None:
    """Announce that `job` has started to fail, or fails differently. None means it works."""
    message = failure and _(
        "The audit could not finish ({job}): {cause} This is not a drift alarm.",
        job=job,
        cause=failure if failure.endswith((".", "?")) else f"{failure}.",
    )
    with audit.store.write() as tx:
        outbox.announce(tx, f"health {job}", failure or outbox.FINE, message)
