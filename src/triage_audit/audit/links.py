"""Private links to the review page. Only a digest of each is stored."""

import hashlib
import secrets
from dataclasses import dataclass

import polars as pl

from triage_audit import weeks
from triage_audit.audit.context import Audit
from triage_audit.audit.transaction import changing
from triage_audit.errors import AuditError, suggest
from triage_audit.names import find_value
from triage_audit.store import Transaction


@dataclass(frozen=True)
class Visitor:
    name: str
    is_lead: bool
    is_reviewer: bool


def issue(audit: Audit, name: str) -> str:
    """A new secret for a person, in place of any earlier one."""
    person, secret = _person(name, audit.config.review.with_links), secrets.token_urlsafe(24)
    with changing(audit) as tx:
        tx.execute("revoke_links", person=person, at=weeks.now())
        link = {"digest": _digest(secret), "person": person, "created_at": weeks.now()}
        tx.append("links", [link])
    return secret


def revoke(audit: Audit, name: str) -> str:
    """End the link of a reviewer or lead, present or former."""
    with audit.store.read() as tx:
        former = [*tx.query("links")["person"], *tx.query("assignments", batch=None)["reviewer"]]
    person = _person(name, list(dict.fromkeys([*audit.config.review.with_links, *former])))
    with changing(audit) as tx:
        tx.execute("revoke_links", person=person, at=weeks.now())
    return person


def end_for_leavers(audit: Audit) -> None:
    """Every write does this first. The review page also asks for it as it loads a config."""
    if audit.store.path.exists():
        with changing(audit):
            pass


def never_linked(audit: Audit) -> list[str]:
    with audit.store.read() as tx:
        linked = set(tx.query("links")["person"])
    return [person for person in audit.config.review.with_links if person not in linked]


def visitor(audit: Audit, tx: Transaction, secret: str) -> Visitor | None:
    """Whose link this is, unless it is revoked or they have left the config."""
    review = audit.config.review
    valid = tx.query("links").filter(pl.col("revoked_at").is_null(), digest=_digest(secret))
    for person in valid["person"]:
        if person in review.with_links:
            return Visitor(person, person in review.leads, person in review.reviewers)
    return None


def _person(name: str, people: list[str]) -> str:
    if person := find_value(name, people):
        return person
    raise AuditError(f"{name!r} is not a reviewer or a lead. {suggest(name, people)}")


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
