"""The deployments that `serve` keeps for one audit, and their runs."""

from typing import Any
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType

from triage_audit import weeks
from triage_audit.audit import planning
from triage_audit.audit.context import Audit
from triage_audit.flows import audits, naming, schedules


class Deployments:
    def __init__(self, audit: Audit, client: PrefectClient) -> None:
        self._audit, self._client = audit, client
        self._flows: dict[UUID, Flow[..., Any]] = {}

    async def create(self, runner: Runner) -> str:
        """Create or resume them, for `runner` to execute. Returns their name."""
        with self._audit.store.write() as tx:
            self._audit.identity(tx)  # the name depends on it
        name, config = naming.audit_name(self._audit), self._audit.config
        for flow, schedule in (
            (audits.weekly_audit, schedules.weekly(config)),
            (audits.collect, schedules.hourly(config)),
            (audits.backfill, None),
        ):
            id_ = await runner.aadd_flow(
                flow,
                name,
                schedule=schedule,
                parameters={"config": str(self._audit.path)},
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            self._flows[id_] = flow
        return name

    def flow(self, run: FlowRun) -> Flow[..., Any]:
        return self._flows[UUID(str(run.deployment_id))]

    async def pause(self) -> None:
        for id_ in self._flows:
            await self._client.pause_deployment(id_)

    async def due(self) -> list[FlowRun]:
        """The runs to do now, oldest first. Those long overdue give way to `catch_up`."""
        now, due = weeks.now(), []
        for run in await self._client.get_scheduled_flow_runs_for_deployments(
            list(self._flows), scheduled_before=now
        ):
            if run.auto_scheduled and (run.expected_start_time or now) < now - schedules.HOUR:
                await self._client.delete_flow_run(run.id)
            else:
                due.append(run)
        return sorted(due, key=lambda run: run.next_scheduled_start_time or now)

    async def catch_up(self) -> None:
        """One backfill for the older missed weeks, then a weekly run for the latest."""
        latest = planning.due_week(self._audit.config, weeks.now())
        missed = planning.missed_weeks(self._audit, latest)
        if older := [week for week in missed if week != latest]:
            await self._request(audits.backfill, first=older[0], last=older[-1])
        if latest in missed:
            await self._request(audits.weekly_audit, week=latest)

    async def close_unfinished(self, state: State[Any]) -> list[FlowRun]:
        """Give `state` to the runs that are under way, and return them."""
        unfinished = {"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}
        runs = await self._client.read_flow_runs(
            deployment_filter=DeploymentFilter.model_validate({"id": {"any_": list(self._flows)}}),
            flow_run_filter=FlowRunFilter.model_validate(unfinished),
        )
        for run in runs:
            await self._client.set_flow_run_state(run.id, state.fresh_copy(), force=True)
        return runs

    async def _request(self, flow: Flow[..., Any], **parameters: str) -> None:
        [id_] = [id_ for id_, other in self._flows.items() if other is flow]
        await self._client.create_flow_run_from_deployment(id_, parameters=parameters)
