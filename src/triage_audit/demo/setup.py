"""The demo's folder: a made-up warehouse and its config."""

import os
import shutil
from importlib.resources import files
from pathlib import Path
from zoneinfo import ZoneInfo

import jinja2

from triage_audit import environment, weeks
from triage_audit.demo import inquiries
from triage_audit.errors import AuditError

WEEKS = 26
DRIFT_AFTER = 16
_PER_WEEK = 1500
_MARK = "# The triage-audit demo."


def prepare(folder: Path, language: str) -> Path:
    """Returns the config's path. An earlier demo is replaced; anything else is left alone."""
    config = folder / "audit.toml"
    is_demo = config.is_file() and config.read_bytes().startswith(_MARK.encode())
    if not is_demo and folder.exists() and any(folder.iterdir()):
        raise AuditError(f"{folder} is not empty. Name a new folder for the demo.")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(folder / "audit.store", ignore_errors=True)
    template = (files("triage_audit.demo") / "audit.toml.jinja").read_text("utf-8")
    config.write_text(jinja2.Template(template).render(language=language) + "\n", encoding="utf-8")
    first = weeks.shift(weeks.last_finished(weeks.now(), ZoneInfo("UTC")), 1 - WEEKS)
    made = inquiries.make(first, WEEKS, _PER_WEEK, drift_after=DRIFT_AFTER)
    made.drop("truth").write_parquet(folder / "inquiries.parquet")
    made.select("id", "created_at", "truth").write_parquet(folder / "truth.parquet")
    os.environ[environment.SLACK_WEBHOOK] = ""  # a made-up alarm must never reach a real channel
    return config.absolute()
