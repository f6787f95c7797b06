"""Migrations, store queries and warehouse queries, one a file."""

from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).parent


@cache
def read(name: str) -> str:
    """The statement in `name`.sql, such as `store/items`."""
    return (_FOLDER / f"{name}.sql").read_text(encoding="utf-8")


@cache
def migrations() -> list[str]:
    """The migrations' names in order. A store's format number is how many it has had."""
    return sorted(f"migrations/{path.stem}" for path in (_FOLDER / "migrations").glob("*.sql"))
