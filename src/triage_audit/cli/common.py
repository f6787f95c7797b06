"""What the commands share."""

import functools
import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

import click

from triage_audit.errors import AuditError
from triage_audit.i18n import speaking
from triage_audit.weeks import parse_week

if TYPE_CHECKING:
    from triage_audit.audit.context import Audit

P = ParamSpec("P")
Command = Callable[..., Any]

FILE = click.Path(dir_okay=False, path_type=Path)


class _Week(click.ParamType[str]):
    name = "week"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return parse_week(value)
        except AuditError as error:
            self.fail(str(error), param, ctx)


WEEK = _Week()

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")


def week_range(command: Command) -> Command:
    command = click.option("--to", "last", type=WEEK, help="The last week to include.")(command)
    return click.option("--from", "first", type=WEEK, help="The first week to include.")(command)


def with_audit(command: Callable[Concatenate["Audit", P], None]) -> Callable[P, None]:
    """Open the audit that --config names, and speak its language."""

    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        from triage_audit.audit.context import Audit

        audit = Audit.open(click.get_current_context().obj)
        with speaking(audit.config.language):
            command(audit, *args, **kwargs)

    return run


def print_json(data: object) -> None:
    click.echo(json.dumps(data, indent=2, allow_nan=False))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def flows(*, will_draw: bool = False, quietly: bool = False) -> Iterator[None]:
    """Reach Prefect, and print what the flows say."""
    from triage_audit.flows.api import prefect_api

    def load() -> None:
        import triage_audit.flows.audits  # noqa: F401

        if will_draw:
            from triage_audit import quality
            from triage_audit.metrics import ranking  # noqa: F401

            quality.preload()

    progress = logging.getLogger("triage_audit.progress")
    progress.propagate = False
    progress.handlers = [] if quietly else [logging.StreamHandler(sys.stdout)]
    progress.setLevel(logging.INFO)
    with prefect_api(load):
        yield
