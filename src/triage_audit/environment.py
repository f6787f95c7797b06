"""Secrets, which come from the environment and are never shown."""

import os
import re
from urllib.parse import unquote

from triage_audit.errors import SourceError

SLACK_WEBHOOK = "TRIAGE_AUDIT_SLACK_WEBHOOK_URL"
LABEL_STUDIO_TOKEN = "TRIAGE_AUDIT_LABEL_STUDIO_TOKEN"
LLM_KEY = "TRIAGE_AUDIT_LLM_API_KEY"

_REFERENCE = re.compile(r"\$\{(\w+)\}")
_PASSWORD = re.compile(r"://[^:/@]*:(.+)@|(?:password|token|secret|key)=([^&;\s]+)", re.IGNORECASE)


def referenced(template: str) -> list[str]:
    return _REFERENCE.findall(template)


def expand(template: str) -> str:
    """Replace each `${NAME}` with that environment variable."""
    if missing := [name for name in referenced(template) if name not in os.environ]:
        raise SourceError(f"source.url needs the environment variable {missing[0]}. Set it.")
    return _REFERENCE.sub(lambda match: os.environ[match[1]], template)


def passwords(url: str) -> list[str]:
    return [secret for match in _PASSWORD.findall(url) for secret in match if secret]


def replace_password(url: str, reference: str) -> str:
    """`url` with `reference` in place of a password that is written out."""

    def replace(match: re.Match[str]) -> str:
        group = match.lastindex or 0
        if referenced(match[group]):
            return match[0]
        return (
            url[match.start() : match.start(group)]
            + reference
            + url[match.end(group) : match.end()]
        )

    return _PASSWORD.sub(replace, url, count=1)


def redact(message: str, url: str) -> str:
    """`message` without `url` or any part of a password in it."""
    secrets = [url] if "://" in url else []
    for password in passwords(url):
        secrets += [password, unquote(password), *re.findall(r"[^@:/?#%]{3,}", password)]
    for secret in secrets:
        message = message.replace(secret, "***")
    return message
