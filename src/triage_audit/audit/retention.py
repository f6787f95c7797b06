"""Dropping customers' text from the store. Every metric stays as it was."""

from collections.abc import Sequence

from triage_audit import weeks
from triage_audit.audit.context import Audit


def erase(audit: Audit, ids: Sequence[str]) -> list[str]:
    """Erase these inquiries' text and notes for good. Returns the ids that the store held."""
    ids = [id_.strip() for id_ in ids]
    with audit.store.erase() as tx:
        new = sorted(set(ids) - set(tx.query("erasures")["id"]))
        tx.append("erasures", [{"id": id_, "erased_at": weeks.now()} for id_ in new])
        for table in ("inquiries", "items", "notes"):
            tx.execute(f"erase_{table}")
        return tx.query("stored_ids", ids=ids)["id"].sort().to_list()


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
