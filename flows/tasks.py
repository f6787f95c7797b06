"""The use cases as Prefect tasks."""

from collections.abc import Callable
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun

from triage_audit.audit import collect, results_folder
from triage_audit.audit.alerts import delivery
from triage_audit.audit.draw import source_weeks
from triage_audit.audit.draw.weekly import WeeklyDraw
from triage_audit.audit.labels import studio_queue
from triage_audit.audit.watch import days
from triage_audit.errors import SourceUnavailableError, safely

RETRY_SECONDS = [2, 10]


def _task[**P, T](work: Callable[P, T], **options: Any) -> Callable[P, T]:
    """Never cached or persisted: the tasks have side effects, and handle customer text."""
    task: Any = Task(safely()(work), cache_policy=NO_CACHE, persist_result=False, **options)
    typed: Callable[P, T] = task
    return typed


def _may_pass(task: Task[Any, Any], task_run: TaskRun, state: State[Any]) -> bool:
    return isinstance(state.data, SourceUnavailableError)


_PATIENTLY = {
    "retries": len(RETRY_SECONDS),
    "retry_delay_seconds": RETRY_SECONDS,
    "retry_condition_fn": _may_pass,
}
pull = _task(source_weeks.pull, **_PATIENTLY)
learn = _task(days.learn, **_PATIENTLY)
watch = _task(days.watch, **_PATIENTLY)
gate = _task(source_weeks.gate)
draw = _task(WeeklyDraw.draw, task_run_name="draw {week}")
note_late_rows = _task(WeeklyDraw.note_late_rows)
synchronise = _task(studio_queue.synchronise, name="label studio")
evaluate = _task(collect.evaluate)
refresh_tables = _task(results_folder.refresh, name="refresh tables")
deliver = _task(delivery.deliver)
