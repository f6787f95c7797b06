import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime

import httpx
import polars as pl
import pytest
from prefect import get_client
from prefect.blocks.system import Secret
from prefect.client.schemas.filters import ArtifactFilter
from prefect.flow_engine import run_flow
from prefect.states import Scheduled

from support import services
from support.desk import Desk, made_up, process
from support.processes import (
    PATIENCE_SECONDS,
    alive,
    background,
    descendants,
    eventually,
    own_prefect,
)
from triage_audit import environment
from triage_audit.errors import SourceError, SourceUnavailableError
from triage_audit.flows import audits, slugs, tasks
from triage_audit.warehouse.pull import Warehouse

pytestmark = pytest.mark.usefixtures("prefect")

WEEK = "2024-W01"


def artifacts(desk, job):
    key = {"key": {"any_": [f"{slugs.audit_name(desk.audit)}-{job}"]}}
    with get_client(sync_client=True) as client:
        return client.read_artifacts(artifact_filter=ArtifactFilter.model_validate(key))


@pytest.fixture
def source_fails(monkeypatch):
    """Makes the next pulls raise the given errors. Returns a list that grows with each pull."""
    pull, delays = Warehouse.pull, list(tasks.RETRY_SECONDS)
    tasks.RETRY_SECONDS[:] = [0] * len(delays)  # in place, since the task holds this list

    def arrange(*errors):
        tries = []

        def flaky(*arguments):
            tries.append(len(tries))
            if len(tries) <= len(errors):
                raise errors[tries[-1]]
            return pull(*arguments)

        monkeypatch.setattr(Warehouse, "pull", flaky)
        return tries

    yield arrange
    tasks.RETRY_SECONDS[:] = delays


def test_a_passing_failure_is_retried_without_an_alert(desk, slack, source_fails):
    tries = source_fails(*[SourceUnavailableError("No answer.")] * len(tasks.RETRY_SECONDS))
    assert "50 to review" in desk.stock(made_up())("run", "--week", WEEK)
    assert len(tries) == len(tasks.RETRY_SECONDS) + 1
    assert not slack.saying("could not finish")


def test_a_lasting_outage_alerts_once_until_it_has_passed(desk, slack, source_fails):
    desk.stock(made_up(2))
    for week in (WEEK, "2024-W02"):
        for _ in range(2):
            tries = source_fails(*[SourceUnavailableError("No answer.")] * 9)
            assert desk.refusal("run", "--week", week) == "No answer."
            assert len(tries) == len(tasks.RETRY_SECONDS) + 1
        source_fails()
        desk("run", "--week", week)
    assert len(slack.saying("could not finish (weekly-audit): No answer.")) == 2


@pytest.mark.parametrize("error", [SourceError("No such column."), ValueError("unexpected")])
def test_any_other_failure_is_not_retried(desk, slack, source_fails, error):
    tries = source_fails(error)
    assert desk.stock(made_up()).refusal("run", "--week", WEEK)
    assert len(tries) == len(slack.saying("could not finish")) == 1


def test_broken_data_sends_its_own_alert_and_no_second_one(desk, slack):
    assert "was not audited" in desk.stock(made_up()).refusal("run", "--week", "2024-W02")
    assert len(slack.messages) == len(slack.saying("Data problem")) == 1


def test_ctrl_c_at_a_terminal_is_no_alert(desk, slack, source_fails):
    source_fails(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        audits.weekly_audit(str(desk.stock(made_up()).path), WEEK)
    assert not slack.messages


def test_a_broken_config_alerts_except_hourly(desk, slack):
    desk.path.write_text("not toml")
    for flow in (audits.collect, audits.weekly_audit):
        assert flow(str(desk.path), return_state=True).is_failed()
    assert len(slack.messages) == len(slack.saying("could not run (weekly-audit)")) == 1


def test_a_late_or_repeated_run_audits_the_week_it_was_due_for(desk, slack):
    desk.stock(made_up(3)).configure(timezone="Asia/Seoul")
    monday_in_seoul = datetime(2024, 1, 14, 21, tzinfo=UTC)
    for _ in range(2):
        with get_client(sync_client=True) as client:
            run = client.create_flow_run(
                audits.weekly_audit, parameters={}, state=Scheduled(scheduled_time=monday_in_seoul)
            )
        run_flow(audits.weekly_audit, flow_run=run, parameters={"config": str(desk.path)})
    assert desk.snapshot.batches["batch"].to_list() == ["2024-W02"]
    assert len(slack.saying("is ready")) == 1


def test_each_run_leaves_an_artifact_under_its_own_audit(desk, tmp_path_factory):
    other = Desk(tmp_path_factory.mktemp("other")).stock(made_up())
    desk.stock(made_up())("run", "--week", WEEK)
    desk.refusal("run", "--week", "2024-W02")
    other("run", "--week", WEEK)
    desk("collect")
    drawn, broken = sorted(artifacts(desk, "weekly-audit"), key=lambda it: it.created)
    assert drawn.type == "markdown"
    assert f"- {WEEK}: 50 to review" in drawn.data
    assert "2024-W02 was not audited" in broken.data
    assert len(artifacts(desk, "collect")) == len(artifacts(other, "weekly-audit")) == 1


def test_a_secret_comes_from_the_environment_then_the_audits_block_then_the_shared_one(
    desk, monkeypatch
):
    desk.stock(made_up()).configure(name="Billing", source={"url": "${SOURCE_NAME}.parquet"})
    assert "needs the environment variable SOURCE_NAME" in desk.refusal("run", "--week", WEEK)
    Secret(value="1e3").save("source-name", _sync=True)
    (desk.folder / "inquiries.parquet").rename(desk.folder / "1e3.parquet")
    assert "50 to review" in desk("backfill", WEEK, WEEK, "--dry-run")
    Secret(value="own").save("billing-source-name", _sync=True)
    (desk.folder / "1e3.parquet").rename(desk.folder / "own.parquet")
    assert "50 to review" in desk("backfill", WEEK, WEEK, "--dry-run")
    assert "SOURCE_NAME" not in os.environ
    monkeypatch.setenv("SOURCE_NAME", "set")
    (desk.folder / "own.parquet").rename(desk.folder / "set.parquet")
    assert "50 to review" in desk("backfill", WEEK, WEEK, "--dry-run")


@pytest.mark.parametrize(
    ("variable", "says"),
    [("PREFECT_API_URL", "does not answer"), ("PREFECT_API_AUTH_STRING", "refuses")],
)
def test_a_configured_server_that_cannot_be_used_is_named(desk, variable, says):
    wrong = f"http://127.0.0.1:{services.free_port()}/api"
    output, _ = desk.spawn("collect", env=os.environ | {variable: wrong}).communicate()
    assert says in output
    assert len(output.splitlines()) == 1


def test_a_server_that_fails_after_the_start_is_named(desk, slack, monkeypatch):
    def refused(*arguments):
        httpx.get(f"http://127.0.0.1:{services.free_port()}/api")

    monkeypatch.setattr(audits, "collect", refused)
    assert "Prefect's server failed" in desk.refusal("collect")
    assert slack.saying("(collect): Prefect's server failed")


def test_a_cron_job_that_cannot_reach_prefect_alerts_once(desk, slack):
    env = os.environ | {"PREFECT_API_URL": f"http://127.0.0.1:{services.free_port()}/api"}
    for _ in range(2):
        desk.spawn("collect", env=env).communicate()
    [alert] = slack.messages
    assert "could not finish (collect): The Prefect server" in alert
    assert desk.json("status")["warnings"] == [alert]
    desk("collect")
    assert desk.json("status")["warnings"] == []


def test_a_broken_config_alerts_from_cron_but_not_from_a_terminal(desk, slack):
    desk.path.write_text("not toml")
    keyboard, terminal = os.openpty()
    with open(keyboard), open(terminal):  # noqa: PTH123
        desk.spawn("run", stderr=terminal).communicate()
    desk.spawn("collect").communicate()
    assert not slack.messages
    desk.spawn("run").communicate()
    [alert] = slack.messages
    assert "could not run (weekly-audit)" in alert
    assert "is not valid TOML" in alert


def test_two_runs_at_once_on_a_new_prefect_home(tmp_path, slack):
    desk, env = Desk(tmp_path).stock(made_up()), own_prefect(tmp_path / "prefect")
    runs = [desk.spawn("run", "--week", WEEK, env=env) for _ in range(2)]
    said = [run.communicate(timeout=PATIENCE_SECONDS)[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], said
    assert sorted("already drawn" in it for it in said) == [False, True]
    assert desk.snapshot.items.height == 50
    assert len(slack.messages) == 1


def test_a_kill_during_prefects_first_start_is_forgotten(tmp_path):
    desk, home = Desk(tmp_path).stock(made_up()), tmp_path / "prefect"
    command, env = process("--config", desk.path, "run", "--week", WEEK), own_prefect(home)
    with background(command, tmp_path / "log", env=env) as first:
        eventually(lambda: list(home.glob("*/draft.db")), "the first migration")
        helpers = descendants(first.pid)
        first.kill()
    assert helpers
    eventually(lambda: not alive(helpers), "the server to go with its command")
    again = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert "50 to review" in again.stdout
    assert not list(home.glob("*/draft.db"))


LEAKY_RUNS = """
import os, sys
from polars.exceptions import PanicException
from triage_audit.audit.draw import selection
from triage_audit.errors import AuditError
from triage_audit.flows import audits
from triage_audit.flows.connection import prefect_api

private = " ".join(os.environ[name] for name in sys.argv[2:])

def unexpected(*arguments):
    raise ValueError(private)

def caused(*arguments):
    raise AuditError("Something plain.") from ValueError(private)

def panic(*arguments):
    raise PanicException(private)

with prefect_api():
    audits.weekly_audit(sys.argv[1], "2024-W01")
    for fault in (unexpected, caused, panic):
        selection.Selector._select = fault
        print(audits.weekly_audit(sys.argv[1], "2024-W02", return_state=True).message)
    audits.make_plan = unexpected
    print(audits.backfill(sys.argv[1], "2024-W02", "2024-W02", return_state=True).message)
"""


def test_no_secret_or_customer_text_reaches_prefect_or_the_terminal(tmp_path, slack, postgres):
    text, home = "my card is 4111-1111", tmp_path / "prefect"
    postgres.load("private", made_up(2).drop("truth").with_columns(text=pl.lit(text)))
    url = postgres.url.replace(postgres.password, "${PASSWORD}")
    desk = Desk(tmp_path).configure(source={"url": url, "table": "private"})
    private = {"TEXT": text, "PASSWORD": postgres.password, environment.SLACK_WEBHOOK: slack.url}
    loud = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "DEBUG", "PREFECT_LOGGING_LEVEL": "DEBUG"}
    terminal = subprocess.check_output(
        [sys.executable, "-c", LEAKY_RUNS, desk.path, *private],
        env=own_prefect(home) | private | loud,
        stderr=subprocess.STDOUT,
        text=True,
    )
    with closing(sqlite3.connect(home / "prefect.db")) as database:
        stored = "\n".join(database.iterdump())
    for place in (terminal, stored, "\n".join(slack.messages)):
        assert all(it in place for it in ("ValueError", "Something plain.", "PanicException"))
        assert not [it for it in (text, postgres.password, "webhook-secret") if it in place]
