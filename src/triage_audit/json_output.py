"""Typed results as JSON: what `--json` prints and the Python API returns."""

from dataclasses import asdict
from typing import Any

Json = dict[str, Any]


def to_json(result: Any) -> Json:
    return asdict(result, dict_factory=_without_needless_reason)


def _without_needless_reason(fields: list[tuple[str, Any]]) -> Json:
    """A metric gives a reason only where it has no value."""
    data = dict(fields)
    if "low" in data and data["value"] is not None:
        del data["reason"]
    return data
