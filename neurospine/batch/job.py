"""What a worker does with one case: check it, then reuse, keep or make its result, and score that."""

import hashlib
import inspect
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from neurospine.batch.case import Case
from neurospine.batch.outcome import Outcome
from neurospine.batch.scoring import scored, with_report
from neurospine.batch.stored import Stored, reinstate
from neurospine.batch.tasks import TASKS, Sources, Task
from neurospine.errors import InputError
from neurospine.evaluation.conventions import check_convention
from neurospine.images import read_header
from neurospine.networks import Device, choose_models
from neurospine.networks.choice import absolute_folders
from neurospine.results import read_record
from neurospine.results.corrections import current_outlines
from neurospine.results.folder import file_checksum
from neurospine.version import __version__

_OUTDATED = "Its scans, settings or model have changed since, but a result that was edited is never redone."
_REMEASURE = "Its outlines were edited after they were measured: open it in Slicer and export it for figures."


@dataclass(frozen=True)
class Job:
    """All that the cases of a batch share. It is sent to the workers with each."""

    task: Task
    output: Path
    device: Device
    models: tuple[str, ...]
    model_checksums: tuple[str, ...]
    convention: str
    settings: Mapping[str, Any]

    @classmethod
    def checked(
        cls,
        task_name: str,
        output: Path,
        device: Device,
        models: Iterable[str | PathLike[str]],
        convention: str,
        settings: Mapping[str, Any],
    ) -> Self:
        """Refuse now what would fail for every case."""
        if (task := TASKS.get(task_name.lower())) is None:
            raise InputError(f"There is no task {task_name!r}. Choose {', '.join(TASKS)}.")
        check_convention(convention)
        parameters = inspect.signature(task.segment).parameters
        if unknown := sorted(settings.keys() - parameters.keys()):
            raise InputError(
                f"The {task_name} task has no setting {unknown[0]!r}. See help({task_name}.segment)."
            )
        changed = {name: value for name, value in settings.items() if value != parameters[name].default}
        folders = absolute_folders(models)
        checksums = tuple(model.sha256 for model in choose_models(task.models, folders))
        return cls(task, output, device, folders, checksums, convention, changed)

    def check(self, case: Case) -> Outcome:
        """Raise what the case's headers already show."""
        if case.fault:
            raise InputError(case.fault)
        grids = [read_header(source).grid for source in self.task.sources(case).values()]
        if self.task.takes_clicks and not case.seeds_ras:
            raise InputError("It has no click. Add a seed column, or save a point list beside the scan.")
        for seed in case.seeds_ras:
            if not grids[0].contains(seed):
                raise InputError(
                    f"The click {seed} lies outside the scan. Give it as R, A and S in millimetres."
                )
        if case.reference and not case.reference.exists():
            raise InputError(f"The reference {case.reference} does not exist. Check the path.")
        return Outcome(case=case, status="not run")

    def run(self, case: Case) -> Outcome:
        folder, sources = self.output / case.folder_name, self.task.sources(case)
        fingerprint = self._fingerprint(case, sources)
        reinstate(folder)
        stored = Stored.find(folder)
        reused = bool(stored and (stored.edited or (stored.whole and stored.fingerprint == fingerprint)))
        if not reused:
            result = self.task.run(case, sources, device=self.device, models=self.models, **self.settings)
            stored = Stored.find(folder)  # Someone may have saved into it meanwhile.
            if not (stored and stored.edited):
                result = replace(result, provenance=replace(result.provenance, fingerprint=fingerprint))
                result.save(folder, label=case.name, overwrite=True)
                stored = None
        record = stored.record if stored else read_record(folder)
        measurements = self.task.measurements(record)
        outcome = Outcome(
            case=case, status="done", reused=reused, notes=record["notes"], measurements=measurements
        )
        outcome = with_report(outcome, folder)
        try:
            if stored and stored.edited:
                outcome = _as_edited(outcome, folder, stored, fingerprint)
            return scored(outcome, folder, convention=self.convention)
        except InputError as error:
            return replace(outcome, status="failed", cause=f"It was segmented, but not scored. {error}")

    def _fingerprint(self, case: Case, sources: Sources) -> str:
        """Of contents, not of paths or dates, so that a cohort that was copied or moved is not redone."""
        scans = {
            role: sorted(file_checksum(path) for path in read_header(source).files)
            for role, source in sources.items()
        }
        made_from = [__version__, self.task.name, scans, case.seeds_ras, self.model_checksums, self.settings]
        return hashlib.sha256(json.dumps(made_from, sort_keys=True, default=str).encode()).hexdigest()


def _as_edited(outcome: Outcome, folder: Path, stored: Stored, fingerprint: str) -> Outcome:
    if current_outlines(folder, stored.record)[1]:
        outcome = replace(outcome, measurements={}, notes=[_REMEASURE])
    outdated = stored.fingerprint not in (fingerprint, "")
    return replace(outcome, status="edited", notes=[*[_OUTDATED] * outdated, *outcome.notes])
