"""Half a year of an audit, through the real flows, with simulated reviewers."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from triage_audit import weeks
from triage_audit.audit.labels.recorder import CAUSES, Entry, recording
from triage_audit.audit.results.findings import findings_of
from triage_audit.audit.state.opened_audit import Audit
from triage_audit.demo.setup import DRIFT_AFTER, WEEKS
from triage_audit.files.saving import save
from triage_audit.flows import audits
from triage_audit.i18n import speaking
from triage_audit.metrics.drift.baseline import BASELINE_WEEKS
from triage_audit.report import pages

_SLIPS = {"urgent": 0.04, "normal": 0.01}
_OTHER = {"urgent": "normal", "normal": "urgent"}


def tell(config: Path, say: Callable[[str], None]) -> None:
    audit, rng = Audit.open(config), np.random.default_rng(0)
    known = pl.read_parquet(audit.folder / "truth.parquet")
    truth = dict(known.select("id", "truth").rows())
    names = [weeks.shift(weeks.week_of(min(known["created_at"])), week) for week in range(WEEKS)]
    for first, last in ((0, BASELINE_WEEKS - 1), (BASELINE_WEEKS, WEEKS - 2)):
        say(f"Backfilling {names[first]} to {names[last]}; two simulated reviewers label them.")
        audits.backfill(str(config), names[first], names[last])
        while _review(audit, truth, rng):
            pass
    say(f"Running the weekly audit of {names[-1]}, whose batch stays open.")
    audits.weekly_audit(str(config), names[-1])
    with speaking(audit.config.language):
        found = findings_of(audit.snapshot())
        save(audit.folder / "report.html", pages.audit_report(audit, found).encode())
    raised = next((week.week for week in found.weeks if week.alarm), None)
    outcome = f"The alarm came in {raised}." if raised else "The alarm has not come yet."
    say(f"\nA blind spot was planted in {names[DRIFT_AFTER]}. {outcome}\n")
    say(found.alarm.message)


def _review(audit: Audit, truth: dict[str, str], rng: np.random.Generator) -> bool:
    """Everyone does what is waiting for them. Returns whether there was anything."""
    review, entries = audit.config.review, dict[str, list[Entry]]()
    snapshot = audit.snapshot()
    waiting = snapshot.answers.filter("is_open").sort("batch", "id", "reviewer")
    for token, id_, reviewer in waiting.select("token", "id", "reviewer").iter_rows():
        label = _OTHER[truth[id_]] if rng.random() < _SLIPS[truth[id_]] else truth[id_]
        entries.setdefault(reviewer, []).append(Entry(token, label=label))
    for token, id_ in snapshot.items.filter("is_conflict").select("token", "id").iter_rows():
        ruling = Entry(token, label=truth[id_], cause=str(rng.choice(CAUSES)))
        entries.setdefault(review.leads[0], []).append(ruling)
    for person, own in entries.items():
        with (
            audit.changing() as tx,
            recording(tx.snapshot(), tx, person, "simulated") as recorder,
        ):
            for entry in own:
                recorder.add(entry)
    return bool(entries)
