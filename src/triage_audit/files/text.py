"""Bytes to text."""

from pathlib import Path

import charset_normalizer

from triage_audit.errors import AuditError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp949", "cp1252"]


def check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise AuditError(
            f"{path.name} holds {size / 2**20:,.0f} MB; the limit is {limit / 2**20:,.0f} MB. "
            "Split it, or save it as Parquet."
        )


def read_text(path: Path, *, limit: int) -> str:
    check_size(path, path.stat().st_size, limit)
    match = charset_normalizer.from_path(
        path, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise AuditError(f"{path.name} is not text in a known encoding. Save it as UTF-8.")
    return str(match)
