"""One audit: its config and its store, checked against each other."""

import secrets
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from triage_audit import config as configuration
from triage_audit import environment
from triage_audit.config import Config
from triage_audit.errors import AuditError, suggest
from triage_audit.files.patterns import matching
from triage_audit.names import find_value
from triage_audit.store import Store, Transaction

# No vowels, digits or look-alikes: a token is never a word, a number or a date to a spreadsheet.
_LETTERS = "bcdfghjkmnpqrstvwxz"


def random_letters(count: int) -> str:
    return "".join(secrets.choice(_LETTERS) for _ in range(count))


def _store_folder(config_path: Path, store: Path | None) -> Path:
    return config_path.parent / (store or Path(f"{config_path.stem}.store")).expanduser()


def _orphaned_store(folder: Path) -> Path | None:
    """A store in `folder` that no config there leads to."""
    claimed = set()
    for path in folder.glob("*.toml"):
        store = None
        with suppress(AuditError, OSError):
            store = configuration.load(path).store
        claimed.add(_store_folder(path, store).resolve())
    stores = [it for it in sorted(folder.glob("*.store")) if Store(it).path.exists()]
    return next((it for it in stores if it.resolve() not in claimed), None)


@dataclass(frozen=True)
class Identity:
    code: str
    seed: int

    def token(self) -> str:
        return f"{self.code}-{random_letters(12)}"

    def rng(self, *purpose: str) -> np.random.Generator:
        """Random numbers that depend only on the seed and on what they are for."""
        return np.random.default_rng([self.seed, *(zlib.crc32(part.encode()) for part in purpose)])


@dataclass(frozen=True)
class Audit:
    path: Path
    config: Config
    store: Store

    @classmethod
    def open(cls, path: Path | str = "audit.toml") -> Self:
        config = configuration.load(Path(path))
        path = Path(path).absolute()
        folder = _store_folder(path, config.store)
        audit = cls(path, config, Store(folder))
        if audit.store.path.exists():
            with audit.store.read() as tx:
                audit._check(tx)
        elif not config.store and (orphan := _orphaned_store(path.parent)):
            raise AuditError(
                f"{path.name} has no store yet, but {orphan.name} beside it has no config. If the "
                f'config was renamed, add store = "{orphan.name}" at its top. For a new audit, add '
                f'store = "{folder.name}".'
            )
        return audit

    @property
    def folder(self) -> Path:
        return self.path.parent

    def identity(self, tx: Transaction) -> Identity:
        """The audit's code and seed, chosen at the first write."""
        stored = next(tx.query("audit").iter_rows(named=True), {})
        row = {
            "code": stored.get("code") or random_letters(5),
            "seed": stored.get("seed", secrets.randbits(62)),
            "timezone": self.config.timezone,
            "classes": self.config.classes.ordered,
        }
        if row != stored:
            self._check(tx)
            tx.execute("delete_audit")
            tx.append("audit", [row])
        return Identity(row["code"], row["seed"] if self.config.seed is None else self.config.seed)

    def depends_on(self, file: Path) -> bool:
        own = [self.path, self.store.path]
        with suppress(AuditError):  # the source is not a file
            own += matching(environment.expand(self.config.source.url), self.folder)
        return any(path.is_file() and path.samefile(file) for path in own)

    def lead(self, name: str) -> str:
        leads = self.config.review.leads
        if lead := find_value(name, leads):
            return lead
        raise AuditError(f"{name!r} is not among review.leads. {suggest(name, leads)}")

    def _check(self, tx: Transaction) -> None:
        """Refuse a change that would alter what the stored batches mean."""
        if tx.query("batches", batch=None).is_empty():
            return
        stored, classes = tx.query("audit").row(0, named=True), self.config.classes
        if stored["timezone"] != self.config.timezone:
            reason = f"its weeks were cut in the time zone {stored['timezone']}"
        elif stored["classes"][0] != classes.costly:
            reason = f"its batches were drawn for the costly class {stored['classes'][0]!r}"
        elif gone := [name for name in stored["classes"] if name not in classes.all]:
            reason = (
                f"its verdicts and labels use the class {gone[0]!r} "
                "(a new name in the source goes under [classes.values])"
            )
        else:
            return
        raise AuditError(
            f"{self.path.name} does not fit its store: {reason}. Change it back, "
            'or start a new audit by setting store = "another-folder".'
        )
