"""Secrets from Prefect's Secret blocks, for the variables that the environment lacks."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from prefect.blocks.system import Secret

from triage_audit import environment
from triage_audit.config import Config
from triage_audit.flows.slugs import slug


def load(config: Config | None) -> dict[str, str]:
    """The audit's secrets by variable. Without a config, only the webhook."""
    names = [environment.SLACK_WEBHOOK]
    if config:
        names += environment.referenced(config.source.url)
    if config and config.review.label_studio:
        names.append(environment.LABEL_STUDIO_TOKEN)
    if config and config.ranking.llm:
        names.append(environment.LLM_KEY)
    missing = {name: _read(name, config) for name in names if name not in os.environ}
    return {name: value for name, value in missing.items() if value is not None}


@contextmanager
def lent(secrets: Mapping[str, str]) -> Iterator[None]:
    """Set the variables for a while: the process may go on to another audit."""
    os.environ.update(secrets)
    try:
        yield
    finally:
        for name in secrets:
            os.environ.pop(name, None)


def _read(name: str, config: Config | None) -> str | None:
    """MY_NAME is the block `<the audit's name>-my-name`, or else `my-name`."""
    for block_name in dict.fromkeys([slug(config.name if config else "", name), slug(name)]):
        with suppress(ValueError):
            block: Any = Secret.load(block_name)
            return str(block.value.get_secret_value())  # get() would read "1e3" as a number
    return None
