"""Audit an AI's triage of customer inquiries from a few blind labels a week."""

from typing import TYPE_CHECKING

from triage_audit.errors import AuditError

if TYPE_CHECKING:
    from triage_audit.api import AuditResults, agree, score

__all__ = ["AuditError", "AuditResults", "agree", "score"]


def __getattr__(name: str) -> object:
    """The API loads on first use, so that the command line need not wait for polars."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from triage_audit import api

    return getattr(api, name)
