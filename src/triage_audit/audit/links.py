"""Private links to the review page. Only a digest of each is stored."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from triage_audit import weeks
from triage_audit.audit.context import Audit
from triage_audit.errors import AuditError, suggest
from triage_audit.names import find_value
from triage_audit.store import Transaction


@dataclass(frozen=True)
class Visitor:
    name: str
    is_lead: bool
    is_reviewer: bool
    revealed_at: datetime
    """When they last saw verdicts."""


def people(audit: Audit) -> list[str]:
    """Everyone who may have a link."""
    review = audit.config.review
    elsewhere = review.label_studio and review.label_studio.reviewer
    return [name for name in dict.fromkeys([*review.reviewers, *review.leads]) if name != elsewhere]


def issue(audit: Audit, name: str) -> str:
    """A new secret for a person, in place of any earlier one."""
    person, secret = _person(audit, name), secrets.token_urlsafe(24)
    with audit.store.write() as tx:
        tx.execute("revoke_links", person=person, at=weeks.now())
        link = {"digest": _digest(secret), "person": person}
        tx.append("links", [{**link, "created_at": weeks.now(), "revealed_at": weeks.now()}])
    return secret


def revoke(audit: Audit, name: str) -> str:
    person = _person(audit, name)
    with audit.store.write() as tx:
        tx.execute("revoke_links", person=person, at=weeks.now())
    return person


def never_linked(audit: Audit) -> list[str]:
    with audit.store.read() as tx:
        linked = set(tx.query("links")["person"])
    return [person for person in people(audit) if person not in linked]


def visitor(audit: Audit, tx: Transaction, secret: str) -> Visitor | None:
    """Whose link this is, unless it is revoked or they have left the config."""
    valid = tx.query("links").filter(pl.col("revoked_at").is_null(), digest=_digest(secret))
    for person, revealed_at in valid.select("person", "revealed_at").iter_rows():
        if person in people(audit):
            review = audit.config.review
            return Visitor(person, person in review.leads, person in review.reviewers, revealed_at)
    return None


def _person(audit: Audit, name: str) -> str:
    if person := find_value(name, people(audit)):
        return person
    raise AuditError(f"{name!r} is not a reviewer or a lead. {suggest(name, people(audit))}")


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
