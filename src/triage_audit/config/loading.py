"""Reading `audit.toml`, and naming each wrong key with what would be right."""

import tomllib
import typing
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from triage_audit.config.schema import Config, Section
from triage_audit.errors import AuditError, suggest
from triage_audit.files.decoding import read_text
from triage_audit.files.limits import Limits


def load(path: Path) -> Config:
    if not path.is_file():
        raise AuditError(
            f"There is no {path}. Write one with `triage-audit init SOURCE`, "
            "or point to yours with --config."
        )
    Limits(2**20).check_size(path, path.stat().st_size)
    return parse(read_text(path), str(path))


def parse(text: str, where: str) -> Config:
    try:
        return Config.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise AuditError(f"{where} is not valid TOML: {error}.") from None
    except ValidationError as error:
        problems = "\n".join(f"  {_describe(detail)}" for detail in error.errors())
        raise AuditError(f"{where} needs correcting:\n{problems}") from None


def keys(section: type[Section] = Config, prefix: str = "") -> Iterator[str]:
    """Every key and table, dotted."""
    for name, field in section.model_fields.items():
        yield prefix + name
        for kind in (field.annotation, *typing.get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from keys(kind, f"{prefix}{name}.")


def _describe(detail: ErrorDetails) -> str:
    key = ".".join(str(part) for part in detail["loc"] if isinstance(part, str))
    table, _, name = key.rpartition(".")
    if detail["type"] == "missing":
        return f"{key} is missing."
    if detail["type"] == "extra_forbidden":
        known = [other.rpartition(".") for other in keys()]
        if homes := [home for home, _, other in known if other == name]:
            place = f"under [{homes[0]}]" if homes[0] else "at the top, above every [table]"
            return f"{key} is in the wrong place: {name} belongs {place}."
        siblings = [other for home, _, other in known if home == table]
        return f"{key} is not a setting. {suggest(name, siblings)}"
    if detail["type"] == "value_error":
        return f"{key}: {detail['msg'].removeprefix('Value error, ')}".removeprefix(": ")
    if detail["type"] == "model_type":
        return f"{key} should be a table: write [{key}] with its keys below."
    found = "" if name in ("url", "query") else f" (found {detail['input']!r})"
    return f"{key}: {detail['msg'].replace('Input should', 'it should')}{found}."
