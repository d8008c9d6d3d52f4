"""Hand a cohort's cases to workers, and gather what becomes of each."""

import contextlib
import queue
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from neurospine.batch.case import Case, distinct
from neurospine.batch.cohort import Cohort
from neurospine.batch.discover import cases_in_folder
from neurospine.batch.job import Job
from neurospine.batch.outcome import Outcome
from neurospine.batch.output import Output
from neurospine.batch.sheet import cases_in_sheet
from neurospine.batch.stored import withdraw
from neurospine.batch.tasks import Task
from neurospine.batch.workers import DEFAULT_WORKERS, LocalProcesses, WorkerDied, open_executor
from neurospine.errors import InputError
from neurospine.networks import Device, Runner
from neurospine.progress import Progress, between, silent

_HEARTBEAT_S = 0.25
_CHECKING_SHARE = 0.02


def run(
    task: str,
    cases: str | PathLike[str],
    output: str | PathLike[str],
    *,
    device: Device = "auto",
    models: Iterable[str | PathLike[str]] = (),
    convention: str = "auto",
    workers: int = DEFAULT_WORKERS,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
    on_failure: Callable[[Outcome], object] = lambda outcome: None,
    **settings: Any,
) -> Cohort:
    """Run "brain", "aneurysm" or "spine" on a folder or CSV of cases, into a result folder for each.

    A case that fails is recorded, and the rest go on. Run again on the same `output`, only what is
    unfinished or has changed is redone, and never a result that a user has edited. The work goes to
    local `workers`, to the Dask `scheduler` at an address, or to any `executor`. `convention` is that
    of the references, and `settings` go to the task's `segment`.
    """
    progress(0, "Listing the cases")
    job = Job.checked(task, Path(output).expanduser().resolve(), device, models, convention, settings)
    listed = read_cases(Path(cases).expanduser().resolve(), job.task, job.output)
    is_local = isinstance(executor, LocalProcesses) or not (scheduler or executor)
    if device not in ("auto", "cpu") and is_local:
        Runner(device)  # Refuses now, and not for each case, a device that this machine lacks.
    outcomes = {case.name: Outcome(case=case, status="not run") for case in listed}
    outdates_table = False  # A run that is stopped before it changes anything leaves the earlier table alone.

    def record(outcome: Outcome) -> None:
        nonlocal outdates_table
        has_no_result = outcome.status == "failed" and not outcome.report
        if note := has_no_result and withdraw(job.output / outcome.case.folder_name):
            outcome = replace(outcome, notes=[note])
        outdates_table |= bool(note) or (outcome.status == "done" and not outcome.reused)
        outcomes[outcome.case.name] = outcome
        if outcome.status == "failed":
            on_failure(outcome)

    pool = contextlib.nullcontext(executor) if executor else open_executor(workers, scheduler)
    with Output.claimed(job.output, f"batch {job.task.name}") as claimed:
        try:
            with pool as running:
                for outcome in in_parallel(
                    running, job.check, listed, "Checked", between(progress, 0, _CHECKING_SHARE)
                ):
                    record(outcome)
                usable = [case for case in listed if outcomes[case.name].status != "failed"]
                for outcome in in_parallel(
                    running, job.run, usable, "Finished", between(progress, _CHECKING_SHARE, 1)
                ):
                    record(outcome)
            outdates_table = True
        finally:
            cohort = Cohort(list(outcomes.values()), claimed.folder)
            if outdates_table:
                cohort.write(claimed)
    return cohort


def read_cases(source: Path, task: Task, output: Path) -> list[Case]:
    if not source.exists():
        raise InputError(f"{source} does not exist. Give a folder of cases, or a CSV that lists them.")
    if source.is_relative_to(output):
        raise InputError(f"{source} lies in the output folder. Choose an output folder elsewhere.")
    return distinct(
        cases_in_folder(source, task, output) if source.is_dir() else cases_in_sheet(source, task), source
    )


def in_parallel(
    executor: Executor, step: Callable[[Case], Outcome], cases: list[Case], verb: str, progress: Progress
) -> Iterator[Outcome]:
    """Each case's outcome as it comes. One that took its worker down gets a second try, on its own."""
    finished, second_tries = 0, []

    def heartbeat() -> None:
        progress(finished / len(cases), f"{verb} {finished} of {len(cases)} cases")

    for case, future in _completed(executor, step, cases, heartbeat):
        if isinstance(future.exception(), WorkerDied | MemoryError):
            second_tries.append(case)  # The memory may have gone to the case beside it.
        else:
            finished += 1
            yield _outcome(case, future)
    for alone in second_tries:
        for case, future in _completed(executor, step, [alone], heartbeat):
            finished += 1
            yield _outcome(case, future)


def _completed(
    executor: Executor, step: Callable[[Case], Outcome], cases: list[Case], heartbeat: Callable[[], None]
) -> Iterator[tuple[Case, Future[Outcome]]]:
    done: queue.SimpleQueue[Future[Outcome]] = queue.SimpleQueue()
    waiting = {executor.submit(step, case): case for case in cases}
    for future in waiting:
        future.add_done_callback(done.put)
    try:
        while waiting:
            heartbeat()
            with contextlib.suppress(queue.Empty):
                future = done.get(timeout=_HEARTBEAT_S)
                if future.cancelled():
                    raise InputError("The workers went away. Start them again, then run the batch again.")
                yield waiting.pop(future), future
    finally:
        for future in waiting:
            future.cancel()


def _outcome(case: Case, future: Future[Outcome]) -> Outcome:
    error = future.exception()
    if error is None:
        return future.result()
    if isinstance(error, InputError | WorkerDied):
        cause = str(error)
    elif isinstance(error, MemoryError):
        cause = "It ran out of memory. Free some, or use fewer workers."
    else:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
    return Outcome(case=case, status="failed", cause=cause)
