"""Serving the review page."""

import socket
from collections.abc import Callable

import uvicorn

from triage_audit.audit.labels import links
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.errors import AuditError
from triage_audit.review.app import create_app


def address(audit: Audit, host: str, port: int) -> str:
    """Where people reach the page, ending in a slash."""
    if audit.config.review.url:
        return audit.config.review.url.rstrip("/") + "/"
    host = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def prepare(
    audit: Audit, host: str, port: int, say: Callable[[str], None], *, issue_links: bool
) -> tuple[uvicorn.Server, socket.socket]:
    """Take the port and say where the page is. `server.run([listener])` then serves it.

    With `issue_links`, everyone who never had a link gets one, shown this once.
    """
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise AuditError(f"Cannot listen on {host}:{port}: {error.strerror}. Try --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    base = address(audit, host, listener.getsockname()[1])
    say(f"The review page is at {base}")
    for name in links.never_linked(audit) if issue_links else []:
        say(f"  {name}: {base}#{links.issue(audit, name)}")
    say("Each person needs their private link: `triage-audit link NAME` makes a new one.")
    settings = uvicorn.Config(
        create_app(audit), log_level="warning", access_log=False, timeout_graceful_shutdown=5
    )
    return uvicorn.Server(settings), listener
