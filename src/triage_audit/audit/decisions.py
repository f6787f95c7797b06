"""Recording a lead's decisions: a newly accepted baseline, or a dated change."""

from triage_audit import weeks
from triage_audit.audit.context import Audit
from triage_audit.audit.ledger import Ledger
from triage_audit.audit.timeline import Timeline
from triage_audit.audit.transaction import changing
from triage_audit.errors import AuditError


def accept_baseline(audit: Audit, first_week: str | None, note: str | None) -> str:
    """Learn the baseline anew from `first_week`, which is returned. Past weeks keep their state.

    The default is the week in which the present drift began, or else the next week.
    """
    with changing(audit) as tx:
        timeline = Timeline(Ledger.within(audit, tx))
        if not timeline.ledger.judged:
            raise AuditError("There is no baseline to replace: no week is closed and labelled yet.")
        first_week = first_week or timeline.current.began or timeline.next_week
        decision = {"kind": "new_baseline", "first_week": timeline.next_week, "weeks": [first_week]}
        tx.append("decisions", [{**decision, "note": note, "recorded_at": weeks.now()}])
    return first_week


def record_change(audit: Audit, first_week: str, note: str) -> None:
    """Note that something, such as the prompt, is different from `first_week` on."""
    change = {"kind": "change", "first_week": first_week, "note": note}
    with changing(audit) as tx:
        if tx.query("decisions").filter(**change).is_empty():
            tx.append("decisions", [{**change, "recorded_at": weeks.now()}])
