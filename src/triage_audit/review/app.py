"""The review page's web application.

A link's secret sits in the URL's fragment, which browsers never send, and reaches the server as a
bearer token. So no proxy logs it, and with no cookie another site has nothing to ride on.
"""

import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from triage_audit.audit.labels.recorder import Entry, RefusedError, StaleError
from triage_audit.audit.labels.visits import NoAccessError, Visit
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.errors import AuditError, explain
from triage_audit.i18n import _, speaking
from triage_audit.json_output import to_json
from triage_audit.report import pages

MAX_REQUEST_BYTES = 64 * 1024

_LOG = logging.getLogger(__name__)
_HEADERS = {
    # The report, shown in a frame that may run no script, carries its styles inline.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

View = Callable[[Audit, Visit, bytes], Response]


class _Answer(BaseModel):
    token: str
    kind: Literal["label", "skip", "undo"]
    label: str | None = None
    note: str | None = None
    cause: str | None = None
    revision: int | None = None


def create_app(audit: Audit) -> Starlette:
    latest = _Latest(audit)

    def endpoint(view: View) -> Callable[[Request], Awaitable[Response]]:
        async def handle(request: Request) -> Response:
            body = b""
            async for chunk in request.stream():
                if len(body := body + chunk) > MAX_REQUEST_BYTES:
                    return _error(413, f"A request may hold at most {MAX_REQUEST_BYTES} bytes.")
            response = await run_in_threadpool(
                lambda: _respond(view, latest.audit(), request, body)
            )
            response.headers.update(_HEADERS)
            return response

        return handle

    reading = {"/": _shell, "/api/queue": _queue, "/api/conflicts": _conflicts}
    reading |= {"/api/results": _results, "/api/report": _report}
    return Starlette(
        routes=[
            *(Route(path, endpoint(view)) for path, view in reading.items()),
            Route("/api/answer", endpoint(_answer), methods=["POST"]),
            Mount(
                "/static",
                StaticFiles(directory=Path(__file__).parent / "static", follow_symlink=True),
            ),
        ]
    )


class _Latest:
    """The audit as its config now stands. While an edit is broken, the last good one serves."""

    def __init__(self, audit: Audit) -> None:
        self._edited = audit.path.stat().st_mtime_ns
        self._adopt(audit)

    def audit(self) -> Audit:
        try:
            if (edited := self._audit.path.stat().st_mtime_ns) != self._edited:
                self._edited = edited
                self._adopt(Audit.open(self._audit.path))
        except (AuditError, OSError) as error:
            _LOG.warning("%s", explain(error))
        return self._audit

    def _adopt(self, audit: Audit) -> None:
        self._audit = audit
        if audit.store.path.exists():
            audit.record_config()  # which ends the links of those who have left


def _respond(view: View, audit: Audit, request: Request, body: bytes) -> Response:
    secret = request.headers.get("authorization", "").removeprefix("Bearer ")
    with speaking(audit.config.language):
        if view is not _shell and _is_cross_site(audit, request):
            return _error(403, "Requests from other sites are refused.")
        try:
            return view(audit, Visit(audit, secret), body)
        except NoAccessError:
            return _error(403, _("This page needs your private link. Ask whoever runs the audit."))
        except RefusedError as refusal:
            message = _("Not saved: {reason}.", reason=refusal)
            return JSONResponse({"error": message, "stale": isinstance(refusal, StaleError)}, 409)
        except ValidationError:
            return _error(400, "That is not an answer.")
        except Exception as error:
            _LOG.error("%s", explain(error))
            return _error(500, _("That did not work, and nothing was saved. Try again."))


def _is_cross_site(audit: Audit, request: Request) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    ours = (request.headers.get("host"), urlsplit(audit.config.review.url or "//.").netloc)
    return origin is not None and urlsplit(origin).netloc not in ours


def _error(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status)


def _shell(audit: Audit, visit: Visit, body: bytes) -> Response:
    """The empty page. It holds nothing about the audit but its language."""
    page = pages.templates("review").get_template("page.html.jinja")
    return HTMLResponse(page.render(language=audit.config.language))


def _queue(audit: Audit, visit: Visit, body: bytes) -> Response:
    config = audit.config
    about = {
        "title": config.name,
        "classes": config.classes.all,
        "guideline": config.review.guideline,
    }
    return JSONResponse(to_json(visit.queue()) | about)


def _conflicts(audit: Audit, visit: Visit, body: bytes) -> Response:
    return JSONResponse(to_json(visit.conflicts()))


def _results(audit: Audit, visit: Visit, body: bytes) -> Response:
    batches = visit.results().rows_by_key("batch", named=True)
    return HTMLResponse(
        pages.templates("review").get_template("results.html.jinja").render(batches=batches)
    )


def _report(audit: Audit, visit: Visit, body: bytes) -> Response:
    return HTMLResponse(pages.audit_report(audit, visit.report()))


def _answer(audit: Audit, visit: Visit, body: bytes) -> Response:
    revision = visit.answer(Entry(**_Answer.model_validate_json(body).model_dump()))
    return JSONResponse({"stored": True, "revision": revision})
