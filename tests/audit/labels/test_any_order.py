"""Random work by several people through every channel, with three properties after each step."""

import random
import shutil
from datetime import timedelta
from html import unescape

import duckdb
import polars as pl
import pytest

from support.desk import Desk, made_up
from support.page import OTHER, Tab
from triage_audit import weeks
from triage_audit.audit import collect
from triage_audit.audit.labels import studio_answers
from triage_audit.audit.state import opened_audit, transaction
from triage_audit.errors import AuditError
from triage_audit.label_studio import Annotation, Task

REVIEWERS, LEADS = ["a", "b", "c"], ["a", "lead"]
VIEWS = ("queue", "results", "conflicts", "report", "labels")
STEPS = 30
FLIPPED = "case {0} when 'urgent' then 'normal' when 'normal' then 'urgent' end"


class Office:
    """The people, their open tabs and old exports, and what each of them has been shown."""

    def __init__(self, desk, rng, monkeypatch):
        self.desk, self.rng, self.now = desk, rng, weeks.now()
        monkeypatch.setattr(weeks, "now", self._tick)
        for module in (opened_audit, transaction):
            monkeypatch.setattr(module, "secrets", rng_as_secrets(rng))
        review = {"reviewers": REVIEWERS, "leads": LEADS, "second_look": True, "overlap": 0.4}
        desk.stock(made_up(3, 200, drift_after=0))
        desk.configure(review=review | {"sample_size": 10}, alerts={"recall_floor": 0.95})
        desk.backfill("2024-W01", "2024-W02")
        self.tabs = {name: Tab(desk, name) for name in {*REVIEWERS, *LEADS}}
        self.on_screen = {name: [] for name in REVIEWERS}
        self.shown = []
        """person, id and when."""
        self.barriers = []
        """When something happened that labels cannot be moved across."""

    def _tick(self):
        self.now += timedelta(milliseconds=1)
        return self.now

    def step(self):
        actions = {
            self.answer: 8, self.finish: 5, self.use_a_file: 3, self.use_label_studio: 2,
            self.rule: 3, self.look: 4, self.hand_on: 1, self.revoke: 1, self.wait: 2, self.draw: 1,
        }  # fmt: skip
        [action] = self.rng.choices(list(actions), actions.values())
        action(self.rng.choice(REVIEWERS))

    def _label(self, item):
        truth = self.tabs["lead"].truth(item)
        return OTHER[truth] if self.rng.random() < 0.15 else truth

    def _some_items(self, name):
        """From a page that may be outdated: open, answered and skipped items alike."""
        reply = self.tabs[name].get("queue")
        if reply.is_success and (self.rng.random() < 0.7 or not self.on_screen[name]):
            parts = reply.json()
            self.on_screen[name] = parts["open"][:4] + parts["answered"][-2:] + parts["skipped"]
        return self.rng.sample(self.on_screen[name], min(len(self.on_screen[name]), 4))

    def answer(self, name):
        for item in self._some_items(name):
            kind = self.rng.choice(["label", "label", "label", "skip", "undo"])
            label = {"label": self._label(item)} if kind == "label" else {}
            assert self.tabs[name].send(item, kind, **label).status_code in (200, 403, 409)

    def finish(self, name):
        self._submit(name, self.desk.sheet(name).rename({"item": "token"}).to_dicts())

    def use_a_file(self, name):
        self._submit(name, self._some_items(name))

    def _submit(self, name, items):
        rows = [{"item": item["token"], "label": self._label(item)} for item in items]
        try:
            if rows:
                self.desk.submit(pl.DataFrame(rows), name)
        except AuditError as refusal:
            assert "row" in str(refusal).lower()  # noqa: PT017

    def use_label_studio(self, name):
        tasks = [
            Task(
                number,
                item["token"],
                item["text"],
                [annotation(self._label(item), self.rng.random() < 0.2)],
            )
            for number, item in enumerate(self._some_items(name))
        ]
        studio_answers.record(self.desk.audit, name, tasks)

    def rule(self, _):
        name = self.rng.choice(LEADS)
        reply = self.tabs[name].get("conflicts")
        conflicts = reply.json()["open"] if reply.is_success else []
        self._note(name, [item["text"] for item in conflicts if item["labels"]])
        for item in conflicts[:3]:
            assert self.tabs[name].send(item).is_success

    def look(self, name):
        for view in ("results", "report"):
            page = unescape(self.tabs[name].text(view))
            self._note(name, [text for text in self.desk.rows["text"] if text in page])

    def _note(self, name, texts):
        ids = self.desk.rows.filter(pl.col("text").is_in(texts))["id"]
        self.shown += [(name, id_, self.now) for id_ in ids]

    def hand_on(self, name):
        self.barriers.append(self.now)
        try:
            self.desk("hand-on", name)
        except AuditError as refusal:
            assert "nobody to hand on to" in str(refusal)  # noqa: PT017

    def revoke(self, name):
        if self.tabs[name].get("queue").is_success:
            self.desk("link", name, "--revoke")
        else:
            self.tabs[name] = Tab(self.desk, name)
        self.wait(name, days=0)

    def wait(self, _, days=None):
        self.now += timedelta(days=self.rng.choice([0.01, 3, 6]) if days is None else days)
        self.barriers.append(self.now)
        collect.evaluate(self.desk.audit)

    def draw(self, _):
        self.barriers.append(self.now)
        self.desk.draw("2024-W03")


def rng_as_secrets(rng):
    """Tokens set the order of a queue, so they are seeded too."""
    rng = random.Random(rng.random())
    rng.randbits = rng.getrandbits
    return rng


def annotation(label, is_skip):
    return Annotation(choices=[label], note=None, is_skip=is_skip, updated_at=weeks.now())


def twin(office, name, *statements, **tables):
    """A copy of the audit, after `statements` on its store."""
    folder = office.desk.folder / name
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(office.desk.audit.store.folder, folder / "audit.store")
    desk = Desk(folder).configure(**office.desk.settings)
    desk.rows = office.desk.rows
    with duckdb.connect(desk.audit.store.path) as store:
        for table, rows in tables.items():
            store.register(table, rows)
        for statement in statements:
            store.execute(statement)
    return desk


def check_that_nothing_hidden_can_be_inferred(office):
    """Turn over all that someone must not know yet. Nothing that they see may change."""
    name = office.rng.choice(REVIEWERS)
    batches = office.desk.snapshot.answers.filter("is_open", reviewer=name).select("batch")
    if batches.is_empty():
        return
    among = "batch in (from hidden)"
    turned = twin(
        office,
        "turned",
        f"update items set verdict = {FLIPPED.format('verdict')}, is_flagged = not is_flagged, "
        f"score = 1 - score where {among}",
        f"update label_events set label = {FLIPPED.format('label')}, note = 'changed' "
        f"where {among} and token not in (select token from assignments where reviewer = '{name}')",
        hidden=batches,
    )
    tabs = [Tab(desk, name, office.tabs[name].secret) for desk in (twin(office, "same"), turned)]
    for view in VIEWS:
        assert tabs[0].text(view) == tabs[1].text(view), (name, view)


def check_that_no_blind_label_follows_a_reveal(office):
    snapshot = office.desk.snapshot
    schema = {"reviewer": pl.String, "id": pl.String, "shown_at": pl.Datetime(time_zone="UTC")}
    shown = pl.DataFrame(office.shown, schema, orient="row")
    asked = snapshot.answers.join(shown, on=["reviewer", "id"])
    is_later = pl.col("recorded_at") > pl.col("shown_at")
    assert asked.filter(pl.col("is_open") | is_later).is_empty()


def check_that_another_order_gives_the_same(office):
    """Only each token's own events, and barriers, keep their order. Channels are swapped too."""
    events = office.desk.snapshot.records.label_events.sort("number")
    if events.is_empty():
        return
    era = pl.Series([sum(it < at for it in office.barriers) for at in events["recorded_at"]])
    place = pl.Series([office.rng.random() for _ in range(events.height)])
    moved = (
        events.with_columns(era=era, place=place)
        .with_columns(pl.col("place").sort().over("era", "token"))
        .sort("era", "place")
        .with_columns(events["number"], events["recorded_at"], events["channel"].reverse())
        .drop("era", "place")
    )
    replayed = twin(
        office,
        "replayed",
        "delete from label_events",
        "insert into label_events by name from moved",
        moved=moved,
    )
    assert replayed.json("report") == office.desk.json("report")


@pytest.mark.slow
def test_blindness_and_figures_hold_through_random_work(desk, monkeypatch):
    office = Office(desk, random.Random(1), monkeypatch)
    for _ in range(STEPS):
        office.step()
        check_that_nothing_hidden_can_be_inferred(office)
        check_that_no_blind_label_follows_a_reveal(office)
        check_that_another_order_gives_the_same(office)
    assert desk.snapshot.items["label"].count() >= 10
