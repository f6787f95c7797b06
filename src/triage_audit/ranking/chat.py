"""One question to an OpenAI-compatible chat endpoint. No error quotes the question or the reply."""

import json
import os
import time

import httpx

from triage_audit.config.schema import Llm
from triage_audit.environment import LLM_KEY
from triage_audit.errors import AuditError

_MOST_BYTES = 2**18
_LONGEST_WAIT = 20.0

Messages = list[dict[str, str]]


class NoReplyError(AuditError):
    """`wait` is how many seconds to leave the server alone, if it asked for a pause."""

    def __init__(self, cause: str, wait: float = 0.0) -> None:
        super().__init__(cause)
        self.wait = wait


def connect(settings: Llm) -> httpx.Client:
    """It follows no redirect, so the text goes to the configured address alone."""
    key = os.environ.get(LLM_KEY, "").strip()
    return httpx.Client(
        base_url=settings.url.rstrip("/").removesuffix("/chat/completions"),
        headers={"Authorization": f"Bearer {key}"} if key else {},
        timeout=settings.timeout_seconds,
    )


def ask(client: httpx.Client, settings: Llm, messages: Messages) -> str:
    request = {**settings.options, "model": settings.model, "messages": messages}
    body, deadline = b"", time.monotonic() + settings.timeout_seconds
    try:
        with client.stream("POST", "chat/completions", json=request) as response:
            _check(response)
            for part in response.iter_bytes():
                if len(body := body + part) > _MOST_BYTES or time.monotonic() > deadline:
                    raise NoReplyError("its reply does not end")
        return str(json.loads(body)["choices"][0]["message"]["content"] or "")
    except httpx.TimeoutException:
        raise NoReplyError("it does not answer within ranking.llm.timeout_seconds") from None
    except httpx.HTTPError:
        raise NoReplyError("it does not answer at ranking.llm.url") from None
    except ValueError, LookupError, TypeError:
        raise NoReplyError("its reply is not a chat completion. Check ranking.llm.url") from None


def _check(response: httpx.Response) -> None:
    status = response.status_code
    if status in (401, 403):
        raise NoReplyError(f"it refuses the key in {LLM_KEY}")
    if status == 429:
        wait = response.headers.get("retry-after", "")
        seconds = min(int(wait), _LONGEST_WAIT) if wait.isdecimal() else 2
        raise NoReplyError("it is over its rate limit", seconds)
    if status != 200:
        raise NoReplyError(
            f"it answered {status}. Check url, model and options under [ranking.llm]"
        )
