"""Names that keep audits apart on a shared Prefect server."""

import hashlib
import re

from triage_audit.audit.state.opened_audit import Audit


def slug(*parts: str) -> str:
    """Lowercase letters, digits and dashes, which is all that Prefect allows in a key."""
    return "-".join(re.findall(r"[a-z0-9]+", " ".join(parts).lower()))


def audit_name(audit: Audit) -> str:
    """Readable, and different for audits with the same name, path or copied store."""
    with audit.reading() as tx:
        code = tx.settings().get("code", "")
    digest = hashlib.sha256(f"{code} {str(audit.path.resolve())!a}".encode()).hexdigest()
    return slug(slug(audit.config.name)[:40] or "triage-audit", digest[:6])
