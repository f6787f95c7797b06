"""Keeps one audit's deployments and runs what is due, as a helper process of `serving.py`.

Prefect's runner executes each run in a process of its own. It is started for one run at a time,
so that stale runs can be dropped first and an outage of the server does not end it.
"""

import asyncio
import os
import signal
import socket
import sys
import threading
from contextlib import suppress

import httpx
from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.runner import Runner
from prefect.settings import get_current_settings
from prefect.states import Cancelled, Crashed

from triage_audit import weeks
from triage_audit.audit import health, outbox
from triage_audit.audit.context import Audit
from triage_audit.errors import explain
from triage_audit.flows import audits, blocks, children, failures, schedules
from triage_audit.flows.deployments import Deployments
from triage_audit.i18n import _, speaking

_STOP_SECONDS = 20


class Scheduler:
    def __init__(self, audit: Audit, client: PrefectClient) -> None:
        self._audit, self._client = audit, client
        self._runner = Runner(limit=1, prefetch_seconds=0, pause_on_shutdown=False)
        self._deployments = Deployments(audit, client)
        self._catch_up_at, self._is_stopping = weeks.now(), False
        self._secrets = blocks.load(audit.config)  # now, for the alert that the server has gone

    async def start(self) -> None:
        name, config = await self._deployments.create(self._runner), self._audit.config
        # An audit has one `serve` at a time, so these went down with an earlier one.
        for run in await self._deployments.close_unfinished(Crashed()):
            flow = self._deployments.flow(run)
            await asyncio.to_thread(failures.alert_failure, flow, run, Crashed())
        _say(
            _(
                "Scheduled as {name}: the weekly audit on Mondays at {hour}:00 ({zone}), "
                "and collecting every hour.",
                name=name,
                hour=config.weekly_run_hour,
                zone=config.timezone,
            )
        )

    async def keep_going(self) -> None:
        failure: str | None = ""
        while not self._is_stopping:
            before, failure, is_busy = failure, None, False
            try:
                is_busy = await self._run_next()
            except* (httpx.HTTPError, OSError, RuntimeError):
                failure = _("Prefect's server does not answer, so nothing runs.")
            if failure != before:
                self._note_health(failure)
            if not is_busy:
                await asyncio.sleep(get_current_settings().runner.poll_frequency)

    async def stop(self) -> None:
        """Paused schedules pile up no runs. A run marked cancelled does not count as crashed."""
        self._is_stopping = True
        await self._deployments.close_unfinished(Cancelled(message="`serve` was stopped."))
        await self._deployments.pause()
        if self._runner.started:
            await self._runner.astop()

    async def _run_next(self) -> bool:
        due = await self._deployments.due()
        is_drawing = any(self._deployments.flow(run) is not audits.collect for run in due)
        if weeks.now() >= self._catch_up_at and not is_drawing:
            await self._deployments.catch_up()
            self._catch_up_at = weeks.now() + schedules.HOUR
            due = await self._deployments.due()
        if not due or self._is_stopping:
            return False
        await self._runner.start(run_once=True)
        state = (await self._client.read_flow_run(due[0].id)).state
        if not state or state.is_scheduled():
            return False
        cause = failures.cause_of(state) if state.is_failed() or state.is_crashed() else ""
        when = weeks.now().astimezone(self._audit.config.zone)
        _say(
            f"{when:%F %H:%M} {self._deployments.flow(due[0]).name}: {state.name}. {cause}".strip()
        )
        return True

    def _note_health(self, failure: str | None) -> None:
        health.note(self._audit, "serve", failure)
        if failure:
            _say(failure)
            with blocks.lent(self._secrets):
                outbox.deliver(self._audit)


def _say(line: str) -> None:
    with suppress(BrokenPipeError):
        print(line, flush=True)


def _end_with_all_runs() -> None:
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


def _has_gone(url: httpx.URL) -> bool:
    """Whether a server on this machine has ended. Prefect's client would keep trying it."""
    with socket.socket() as probe:
        return url.host == "127.0.0.1" and probe.connect_ex((url.host, url.port or 80)) != 0


async def _schedule(audit: Audit, released: threading.Event) -> None:
    async with get_client() as client:
        scheduler = Scheduler(audit, client)
        await scheduler.start()
        going = asyncio.create_task(scheduler.keep_going())
        while not (going.done() or released.is_set()):
            await asyncio.wait([going], timeout=0.2)
        if going.done():
            going.result()
        if not _has_gone(client.api_url):
            with suppress(httpx.HTTPError):
                await scheduler.stop()
        _end_with_all_runs()


def main(config: str) -> None:
    released = threading.Event()

    def release() -> None:
        released.set()
        threading.Timer(_STOP_SECONDS, _end_with_all_runs).start()

    children.when_released(release)
    try:
        audit = Audit.open(config)
        with speaking(audit.config.language):
            asyncio.run(_schedule(audit, released))
    except Exception as error:
        _say(explain(error))
    finally:
        _end_with_all_runs()


if __name__ == "__main__":
    main(sys.argv[1])
