"""The outbox: an alert is queued whenever a topic's state changes."""

from triage_audit import weeks
from triage_audit.audit.state.topics import FINE, Alert
from triage_audit.store.statements import Statements
from triage_audit.weeks import WEEK


def announce(tx: Statements, alert: Alert) -> None:
    """Queue `alert`, unless its state is the one last announced on its topic."""
    if (tx.last_state(alert.topic) or FINE) == alert.state:
        return
    now = weeks.now()
    row = {
        "topic": str(alert.topic),
        "state": alert.state,
        "message": alert.message,
        "week": alert.week,
    }
    tx.add_alert(row | {"created_at": now, "expires_at": now + WEEK if alert.is_routine else None})
