"""The use cases as Prefect tasks, and the sequences that the flows share."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun

from triage_audit.audit import collecting, drawing, health, outbox, pulling, runs, studio
from triage_audit.audit.drawing import Outcome
from triage_audit.audit.planning import Plan
from triage_audit.errors import SourceError, SourceUnavailableError, safely
from triage_audit.flows.running import Run
from triage_audit.i18n import _

P = ParamSpec("P")
T = TypeVar("T")

RETRY_SECONDS = [2, 10]


def _task(work: Callable[P, T], **options: Any) -> Callable[P, T]:
    """Never cached or persisted: the tasks have side effects, and handle customer text."""
    task = Task(safely()(work), cache_policy=NO_CACHE, persist_result=False, **options)

    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        result: T = task(*args, **kwargs)
        return result

    return call


def _may_pass(task: Task[Any, Any], task_run: TaskRun, state: State[Any]) -> bool:
    return isinstance(state.data, SourceUnavailableError)


pull = _task(
    pulling.pull,
    retries=len(RETRY_SECONDS),
    retry_delay_seconds=RETRY_SECONDS,
    retry_condition_fn=_may_pass,
)
gate = _task(pulling.gate)
draw = _task(drawing.draw, task_run_name="draw {week}")
note_late_rows = _task(pulling.note_late_rows)
exchange = _task(studio.exchange, name="label studio")
evaluate = _task(collecting.evaluate)
deliver = _task(outbox.deliver)


def draw_weeks(run: Run, plan: Plan, *, dry_run: bool = False) -> list[Outcome]:
    """Pull once, gate, and draw each week in turn."""
    audit, outcomes = run.audit, []
    try:
        pulled = pull(audit, plan, counts_only=dry_run)
    except SourceError as error:
        if plan.to_draw:
            raise
        run.say(_("Already drawn. Late rows could not be counted: {cause}", cause=error))
        return []
    with closing(pulled):
        if pulled.undated:
            run.say(_("Rows without a readable time, left out: {rows}", rows=pulled.undated))
        problems = gate(audit, plan.to_draw, pulled)
        with closing(drawing.sampler(audit, plan, pulled, problems)) as sampler:
            for number, week in enumerate(plan.weeks, 1):
                found = week, pulled.counts[week], problems.get(week, [])
                if dry_run:
                    outcome = drawing.preview(plan, *found)
                else:
                    outcome = draw(audit, plan, sampler, *found)
                progress = f"[{number}/{len(plan.weeks)}] " if plan.is_backfill else ""
                run.say(runs.describe(outcome), *outcome.notes.values(), progress=progress)
                outcomes.append(outcome)
        if not dry_run:
            run.say(*note_late_rows(audit, plan, pulled))
    return outcomes


def exchange_labels(run: Run) -> studio.Exchange | None:
    if not run.audit.config.review.label_studio:
        return None
    exchanged = exchange(run.audit)
    run.say(*exchanged.lines)
    return exchanged


def collect_and_alert(run: Run, *, resend_refused: bool = False) -> None:
    exchanged = exchange_labels(run)
    evaluate(run.audit)
    # Evaluating can start a follow-up round, and expire text.
    if exchanged and studio.is_behind(run.audit, exchanged):
        exchange_labels(run)
    health.note(run.audit, run.job, None)
    delivery = deliver(run.audit, resend_refused=resend_refused)
    run.say(*runs.closing_lines(run.audit, delivery))
