"""Dropping customers' text from the store. Every metric stays as it was."""

from collections.abc import Sequence

from triage_audit import weeks
from triage_audit.audit.context import Audit
from triage_audit.names import find_value


def erase(audit: Audit, ids: Sequence[str]) -> dict[str, str | None]:
    """Erase these inquiries' text, notes and segments for good, and keep later pulls from them.

    Returns the ids that the store does not hold, each with one that differs only in letter case.
    """
    ids = [id_.strip() for id_ in ids]
    with audit.store.erase() as tx:
        new = sorted(set(ids) - set(tx.query("erasures")["id"]))
        tx.append("erasures", [{"id": id_, "erased_at": weeks.now()} for id_ in new])
        tx.execute("erase_inquiries")
        tx.execute("erase_items", now=weeks.now())
        tx.execute("erase_notes")
        stored = set(tx.query("stored_ids", ids=ids)["id"])
    return {id_: find_value(id_, sorted(stored)) for id_ in ids if id_ not in stored}


def expire(audit: Audit) -> None:
    """Apply `keep_text_weeks`, a whole week at a time, and finish an erasure that was cut short."""
    if audit.store.is_erasure_unfinished:
        erase(audit, [])
    kept, zone = audit.config.keep_text_weeks, audit.config.zone
    if kept is None:
        return
    before = weeks.period(weeks.last_finished(weeks.now(), zone), zone).end - kept * weeks.WEEK
    with audit.store.read() as tx:
        if tx.query("expired_texts", before=before, now=weeks.now()).is_empty():
            return
    with audit.store.erase() as tx:
        tx.execute("expire_inquiries", before=before)
        tx.execute("expire_items", before=before, now=weeks.now())
        tx.execute("expire_notes", before=before)
