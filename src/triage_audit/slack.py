"""Posting to a Slack webhook."""

import html
import http.client
import logging
import re
from dataclasses import dataclass

TIMEOUT_SECONDS = 10
_MOST_CHARACTERS = 3000
_REFUSALS = (400, 403, 404, 410)
# An incoming webhook answers ok, and a workflow's with JSON or nothing. A portal's page is neither.
_CONFIRMED = r'(?s)(ok)?$|\{(?!.*"ok":\s*false)'

# The SDK logs a failed request together with the webhook's address, which is a secret.
_SILENT = logging.Logger("slack", logging.CRITICAL + 1)


@dataclass(frozen=True)
class Reply:
    error: str | None = None
    """None only when Slack has confirmed the message."""
    is_refusal: bool = False
    """Sending the same again cannot help."""
    retry_after: float | None = None


def post(webhook: str, message: str) -> Reply:
    from slack_sdk.errors import SlackClientError
    from slack_sdk.webhook import WebhookClient

    text = html.escape(message[:_MOST_CHARACTERS], quote=False)
    try:
        client = WebhookClient(webhook, timeout=TIMEOUT_SECONDS, retry_handlers=[], logger=_SILENT)
        response = client.send_dict({"text": text, "mrkdwn": False, "unfurl_links": False})
    except SlackClientError, ValueError, http.client.InvalidURL:
        return Reply("the webhook's address is not a URL", is_refusal=True)
    except (OSError, http.client.HTTPException) as error:
        return Reply(f"no answer from Slack ({type(getattr(error, 'reason', error)).__name__})")
    body = response.body.strip()
    if response.status_code == 200 and re.match(_CONFIRMED, body):
        return Reply()
    code = body if re.fullmatch(r"[a-z_]{1,60}", body) else ""
    wait = str({key.lower(): value for key, value in response.headers.items()}.get("retry-after"))
    return Reply(
        f"Slack answered {response.status_code} {code}".strip(),
        is_refusal=response.status_code in _REFUSALS,
        retry_after=(float(wait) if wait.isdigit() else 1) if response.status_code == 429 else None,
    )
