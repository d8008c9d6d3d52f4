"""Score a folder of results against a folder of references, case by case."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from neurospine.batch.case import IMAGE, Case, distinct, natural_order
from neurospine.batch.cohort import Cohort
from neurospine.batch.discover import entries, is_named_as_scan, is_reference, only, owner_name
from neurospine.batch.outcome import Outcome
from neurospine.batch.output import Output
from neurospine.batch.schedule import in_parallel
from neurospine.batch.scoring import scored, with_report
from neurospine.batch.stored import SET_ASIDE
from neurospine.batch.workers import DEFAULT_WORKERS
from neurospine.errors import InputError
from neurospine.evaluation.scoring import check_options
from neurospine.images.read import is_image_file, stem
from neurospine.progress import Progress, silent
from neurospine.results.folder import is_folder_of_cases


def evaluate_folders(
    results: str | PathLike[str],
    references: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    *,
    progress: Progress = silent,
    **options: Any,
) -> Cohort:
    """Pair the two folders' files or subfolders by name. `options` are those of `evaluate`.

    A reference without a result counts as a failure. A result without a reference is listed unscored.
    With `output`, the tables and the page are written there, as by a batch.
    """
    check_options(**options)
    results, references = (Path(folder).expanduser().resolve() for folder in (results, references))
    found, true = _by_case(results), _by_case(references)
    if not found.keys() & true.keys():
        raise InputError(f"No case in {results} is named as one in {references}. Give them the same names.")
    pairs = [_pair(found.get(key, []), true.get(key, [])) for key in sorted(found | true, key=natural_order)]
    cases = distinct(pairs, results)
    claim = Output.claimed(Path(output), "evaluate") if output else contextlib.nullcontext()
    with claim as claimed, ThreadPoolExecutor(DEFAULT_WORKERS) as threads:
        outcomes = in_parallel(threads, partial(_score, **options), cases, "Scored", progress)
        by_name = {outcome.case.name: outcome for outcome in outcomes}
        cohort = Cohort([by_name[case.name] for case in cases], claimed.folder if claimed else None)
        if claimed:
            cohort.write(claimed)
    return cohort


def _by_case(folder: Path) -> dict[str, list[Path]]:
    if not is_folder_of_cases(folder):
        raise InputError(f"{folder} is not a folder of cases. Give two such folders, or two segmentations.")
    paths: dict[str, list[Path]] = {}
    for path in entries(folder):
        if (path.is_dir() or is_image_file(path)) and not SET_ASIDE.search(path.name):
            paths.setdefault(_name(path).casefold(), []).append(path)
    return paths


def _name(path: Path) -> str:
    return path.name if path.is_dir() else owner_name(path) or stem(path)


def _pair(results: list[Path], references: list[Path]) -> Case:
    name = _name((results or references)[0])
    try:
        references = [path for path in references if not _has_only_scans(path)]
        result, reference = _segmentation(results), _segmentation(references)
    except (InputError, OSError) as error:
        return Case(name, reference=references[0] if references else None, fault=str(error))
    return Case(name, {IMAGE: result} if result else {}, reference=reference)


def _has_only_scans(path: Path) -> bool:
    """Such a case has no reference, just as in a batch, and so is no failure."""
    if not is_folder_of_cases(path):
        return False
    images = list(filter(is_image_file, entries(path)))
    return not any(map(is_reference, images)) and (not images or any(map(is_named_as_scan, images)))


def _segmentation(paths: list[Path]) -> Path | None:
    """A result folder, or the one file that is a segmentation among a case's files."""
    if len(paths) == 1 and is_folder_of_cases(paths[0]):
        paths = list(filter(is_image_file, entries(paths[0])))
    return only(
        list(filter(is_reference, paths)) or paths,
        "files that may be the segmentation",
        'Let only one name end in "labels" or "seg".',
    )


def _score(case: Case, **options: Any) -> Outcome:
    if case.fault or not case.inputs:
        raise InputError(case.fault or "There is no result for this case.")
    result = case.inputs[IMAGE]
    notes = [] if case.reference else ["There is no reference for this case."]
    return scored(with_report(Outcome(case=case, status="done", notes=notes), result), result, **options)
