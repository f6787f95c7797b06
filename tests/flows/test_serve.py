import os
import pty
import re
import signal
import threading
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime

import httpx
import pytest

from support.desk import Desk, made_up, process
from support.prefect_api import FLOWS, PrefectApi
from support.processes import (
    PATIENCE_SECONDS,
    alive,
    background,
    descendants,
    eventually,
    own_prefect,
)
from support.relay import Relay
from triage_audit import weeks
from triage_audit.audit.draw import plan

pytestmark = pytest.mark.usefixtures("prefect")

QUICK = {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}


def serve(desk):
    return process("--config", desk.path, "serve", "--port", 0)


def with_recent_weeks(desk, count):
    """Stocks the last `count` weeks that were due, and returns them."""
    due = plan.due_week(desk.audit.config, weeks.now())
    first = weeks.shift(due, 1 - count)
    desk.stock(made_up(count + 2, first=weeks.shift(first, -1)))
    return weeks.week_range(first, due)


@contextmanager
def serving(desk, **variables):
    """`serve` on the shared server, with its output in a file."""
    log = desk.folder / "serve.log"
    log.write_text("")
    with background(serve(desk), log, env=os.environ | QUICK | variables) as running:
        running.said = log.read_text
        eventually(lambda: "Scheduled as" in running.said() or running.poll(), "the schedules")
        assert running.poll() is None, running.said()
        yield running


def drain(lines):
    with suppress(OSError, ValueError):
        lines.read()


def stops_cleanly(running, number):
    helpers = descendants(running.pid)
    os.killpg(running.pid, number)
    assert running.wait(PATIENCE_SECONDS) == 0
    return eventually(lambda: not alive(helpers), "the helpers to end")


@pytest.fixture
def api(prefect):
    return PrefectApi(prefect, os.environ["PREFECT_API_AUTH_STRING"])


@pytest.mark.parametrize(
    ("now", "due"),
    [
        ("2027-01-03T20:59Z", "2026-W52"),  # Monday 05:59 in Seoul
        ("2027-01-03T21:00Z", "2026-W53"),
        ("2027-01-10T14:59Z", "2026-W53"),
    ],
)
def test_a_week_is_due_on_monday_morning_in_the_audits_zone(tmp_path, now, due):
    config = Desk(tmp_path).configure(timezone="Asia/Seoul").audit.config
    assert plan.due_week(config, datetime.fromisoformat(now)) == due


def test_missed_weeks_start_with_the_audit_and_are_limited(desk):
    assert plan.missed_weeks(desk.audit, "2024-W05") == ["2024-W05"]
    desk.stock(made_up(3))("run", "--week", "2024-W01")
    desk("run", "--week", "2024-W03")
    assert plan.missed_weeks(desk.audit, "2024-W04") == ["2024-W02", "2024-W04"]
    assert plan.missed_weeks(desk.audit, "2024-W01") == []
    assert len(plan.missed_weeks(desk.audit, "2026-W01")) == plan.CATCH_UP_WEEKS


def test_at_a_terminal_it_starts_its_own_prefect_and_catches_up(desk, slack):
    desk.configure(timezone="Asia/Seoul", weekly_run_hour=9)
    recent = with_recent_weeks(desk, 5)
    desk("run", "--week", recent[0])
    slack.messages.clear()
    env, (screen, terminal) = own_prefect(desk.folder / "prefect") | QUICK, pty.openpty()
    with (
        background(serve(desk), desk.folder / "log", env=env, stdout=terminal) as running,
        os.fdopen(screen) as lines,
    ):
        os.close(terminal)
        said = ""
        while "Scheduled as" not in said:
            said += lines.readline()
        threading.Thread(target=drain, args=[lines], daemon=True).start()
        eventually(lambda: slack.saying("is ready"), "the latest week")
        assert sorted(desk.snapshot.series["batch"]) == recent
        assert len(slack.messages) == 2
        assert slack.saying("3 weeks drawn")
        assert slack.saying(f"batch for {recent[-1]} is ready")

        assert httpx.get(re.search(r"first: (\S+)#\S+", said)[1]).is_success
        ui, login = re.search(r"UI is at (http://127.0.0.1:\S+) .* is (\S+)", said).groups()
        assert "<html" in httpx.get(ui, follow_redirects=True).text
        assert httpx.get(f"{ui}ui-settings").json()["api_url"] == "/api"
        assert httpx.post(f"{ui}api/deployments/filter").status_code == 401
        api = PrefectApi(f"{ui}api", login)
        deployments = api.deployments(desk.path)
        for flow, clock in (("weekly-audit", ("%a %H:%M", "Mon 09:00")), ("collect", ("%M", "30"))):
            due = api.wait_for(deployments[flow], "SCHEDULED")[0]["expected_start_time"]
            local = datetime.fromisoformat(due).astimezone(desk.audit.config.zone)
            assert local.strftime(clock[0]) == clock[1]

        assert "already running" in desk.spawn("serve", "--port", 0).communicate()[0]
        assert stops_cleanly(running, signal.SIGTERM)
    assert "Traceback" not in (desk.folder / "log").read_text()


def test_two_audits_share_a_server(desk, api, tmp_path_factory):
    other = Desk(tmp_path_factory.mktemp("other"))
    [week] = with_recent_weeks(desk, 1)
    other.stock(desk.rows)("run", "--week", week)
    with ExitStack() as stack:
        first, second = (stack.enter_context(serving(it)) for it in (desk, other))
        ours, theirs = api.deployments(desk.path), api.deployments(other.path)
        assert ours.keys() == theirs.keys() == FLOWS

        earlier = weeks.shift(week, -1)
        api.start(theirs["backfill"], first=earlier, last=earlier)
        api.wait_for(theirs["backfill"], "COMPLETED")
        api.wait_for(ours["weekly-audit"], "COMPLETED")
        assert not api.runs(theirs["weekly-audit"], "COMPLETED")
        assert desk.snapshot.series["batch"].to_list() == [week]
        assert sorted(other.snapshot.series["batch"]) == [earlier, week]
        assert "/#" not in first.said()

        assert stops_cleanly(first, signal.SIGTERM)
        assert all(it["paused"] for it in api.deployments(desk.path).values())
        assert not any(it["paused"] for it in api.deployments(other.path).values())
        assert second.poll() is None


def test_an_outage_of_the_server_alerts_once_and_is_waited_out(desk, api, slack, prefect):
    [week] = with_recent_weeks(desk, 1)
    desk.draw(week)
    with (
        Relay(prefect) as relay,
        serving(desk, PREFECT_API_URL=relay.url, PREFECT_CLIENT_MAX_RETRIES="0") as running,
    ):
        relay.fault = "drop"
        eventually(lambda: slack.saying("does not answer"), "the alert")
        relay.fault = None
        collect = api.deployments(desk.path)["collect"]
        api.start(collect)
        api.wait_for(collect, "COMPLETED")
        assert running.poll() is None
    assert len(slack.saying("does not answer")) == 1
    assert not any("does not answer" in it for it in desk.json("status")["warnings"])


def test_a_stop_in_mid_run_is_quiet_and_each_kill_alerts_once(desk, api, slack):
    # The hourly collect would be held up too, so take a zone in which it is not due soon.
    zone = "Asia/Kolkata" if 10 <= weeks.now().minute < 40 else "UTC"
    desk.configure(timezone=zone, daily_watch=False)
    [week] = with_recent_weeks(desk, 1)
    desk("run", "--week", week)
    with desk.audit.store.lock("evaluate"):  # holds up every run
        with serving(desk) as running:
            backfill = api.deployments(desk.path)["backfill"]
            api.start(backfill, first=week, last=week)
            api.wait_for(backfill, "RUNNING")
            assert stops_cleanly(running, signal.SIGINT)
            assert "Traceback" not in running.said()
        assert not api.runs(backfill, "RUNNING")
        assert not slack.saying("could not finish")

        with serving(desk) as running:
            weekly = api.deployments(desk.path)["weekly-audit"]
            assert not weekly["paused"]
            api.start(weekly, week=week)
            api.wait_for(weekly, "RUNNING")
            for pid in descendants(running.pid):
                os.kill(pid, signal.SIGKILL)
            api.wait_for(weekly, "CRASHED")
            assert running.poll() is None

            api.start(backfill, first=week, last=week)
            api.wait_for(backfill, "RUNNING")
            helpers = descendants(running.pid)
        eventually(lambda: not alive(helpers), "the killed processes to go")
    with serving(desk):
        assert api.runs(backfill, "CRASHED")
    assert len(slack.saying("could not finish (backfill): the run crashed")) == 1
    assert len(slack.saying("could not finish (weekly-audit): the run crashed")) == 1
