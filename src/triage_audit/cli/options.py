"""What the commands share."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from triage_audit.errors import AuditError
from triage_audit.json_output import to_json
from triage_audit.weeks import parse_week

Command = Callable[..., Any]

FILE = click.Path(dir_okay=False, path_type=Path)


class _WeekParameter(click.ParamType[str]):
    name = "week"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return parse_week(value)
        except AuditError as error:
            self.fail(str(error), param, ctx)


ISO_WEEK = _WeekParameter()

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")


def week_range(command: Command) -> Command:
    command = click.option("--to", "last", type=ISO_WEEK, help="The last week to include.")(command)
    return click.option("--from", "first", type=ISO_WEEK, help="The first week to include.")(
        command
    )


def print_json(result: object) -> None:
    click.echo(json.dumps(to_json(result), indent=2, allow_nan=False))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
