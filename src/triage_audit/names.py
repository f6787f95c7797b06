"""When two spellings name the same class, reviewer or column."""

import re
import unicodedata
from collections.abc import Iterable


def value_key(value: str) -> str:
    """`Urgent `, `urgent` and `urgent.` share a key, as do `1.0` and `1`."""
    text = " ".join(unicodedata.normalize("NFKC", value).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0+$|^(.*\w)\.$", r"\1\2", text)


def column_key(name: str) -> str:
    """`Created At` and `created_at` share a key."""
    return re.sub(r"[\s_-]", "", value_key(name))


def find_value(value: str, choices: Iterable[str]) -> str | None:
    key = value_key(value)
    return next((choice for choice in choices if value_key(choice) == key), None)


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The exact name if it is there, or else another spelling of it."""
    matches = [column for column in columns if column_key(column) == column_key(name)]
    return name if name in matches else next(iter(matches), None)
