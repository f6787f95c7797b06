"""Dropping customers' text from the store. Every metric stays as it was."""

from collections.abc import Sequence

from triage_audit import weeks
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.names import find_value


def erase(audit: Audit, ids: Sequence[str]) -> dict[str, str | None]:
    """Erase these inquiries' text, notes and segments for good, and keep later pulls from them.

    Returns the ids that the store does not hold, each with one that differs only in letter case.
    """
    ids = [id_.strip() for id_ in ids]
    with audit.store.erase() as tx:
        tx.erase(ids, weeks.now())
        stored = set(tx.ids_like(ids))
    return {id_: find_value(id_, sorted(stored)) for id_ in ids if id_ not in stored}


def expire(audit: Audit) -> None:
    """Apply `keep_text_weeks`, a whole week at a time, and finish an erasure that was cut short."""
    if audit.store.is_erasure_unfinished:
        erase(audit, [])
    kept, zone = audit.config.keep_text_weeks, audit.config.zone
    if kept is None:
        return
    before = weeks.period(weeks.last_finished(weeks.now(), zone), zone).end - kept * weeks.WEEK
    with audit.reading() as tx:
        if not tx.has_expired_text(before, weeks.now()):
            return
    with audit.store.erase() as statements:
        statements.expire(before, weeks.now())
