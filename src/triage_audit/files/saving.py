"""Writing a file so that a kill or a full disk leaves the old one whole."""

import secrets
from pathlib import Path

from triage_audit.errors import AuditError


def save(path: Path, content: bytes, *, is_private: bool = True) -> None:
    """Replace `path` in one step, by default with a file that only its owner can read."""
    if not path.parent.is_dir():
        raise AuditError(f"There is no folder {path.parent}.")
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_bytes(content)
        return
    target = path.resolve()
    scratch = target.with_name(f".triage-audit-{secrets.token_hex(8)}")
    try:
        scratch.touch(0o600 if is_private else 0o666, exist_ok=False)
        scratch.write_bytes(content)
        scratch.replace(target)
    except OSError as error:
        raise AuditError(f"{path} could not be written: {error.strerror}.") from None
    finally:
        scratch.unlink(missing_ok=True)
