"""One side of a comparison: a result, a result's folder, or a study that is still to be segmented."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Self, TypeAlias

from neurospine.brain.inputs import open_study
from neurospine.brain.result import BrainResult
from neurospine.brain.saved import open_result
from neurospine.brain.sequences import SEQUENCES
from neurospine.brain.study.choice import choose_sources
from neurospine.errors import InputError
from neurospine.images.paths import as_path
from neurospine.images.read import is_image_file
from neurospine.results.folder import RECORD_FILE, SEGMENTATION_FILE

Folder: TypeAlias = str | PathLike[str]
DateSource: TypeAlias = BrainResult | Folder


@dataclass(frozen=True)
class Visit:
    """`result` is None for a study. `patient` and `day` come from DICOM headers, and are never written."""

    name: str
    folder: Path | None
    result: BrainResult | None
    patient: tuple[str, ...] = ()
    day: date | None = None

    @classmethod
    def open(cls, name: str, source: DateSource, scans: Folder | None = None) -> Self:
        """Refuses what can be told to be wrong without running a network."""
        result: BrainResult | None
        with blaming(name):
            if isinstance(source, BrainResult):
                folder, result = None, source
            else:
                folder = as_path(source).resolve()
                result = open_result(folder) if _is_result(folder) else None
            if result is None:
                reference = next(iter(_choose(folder).values()))
            else:
                result = _with_images(result, scans)
                reference = next(iter(result.provenance.inputs.values()), None)
        return cls(name, folder, result, *_patient_and_day(reference))


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"The {name}: {error}") from error


def _is_result(folder: Path) -> bool:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give the folder of a result or of a study.")
    return (folder / RECORD_FILE).exists() or (folder / SEGMENTATION_FILE).exists()


def _choose(study: Path | None) -> dict[str, object]:
    try:
        return dict(choose_sources(study, {}))
    except InputError as error:
        if " --" not in str(error):
            raise
        raise InputError(f"{error} Do that in `neurospine brain`, and compare its result.") from error


def _with_images(result: BrainResult, scans: Folder | None) -> BrainResult:
    """A result whose scans cannot be found stays without images, and so cannot be aligned."""
    if result.images and scans is None:
        return result
    given = (
        {} if scans else {name: path for name, path in result.provenance.inputs.items() if name in SEQUENCES}
    )
    try:
        opened = open_study(
            as_path(scans) if scans else None, given, align=False
        )  # The result has their alignment.
        if not next(iter(opened.values())).grid.box_of(result.grid):
            raise InputError(f"{scans} is not the study that was segmented: its grid differs. Give that one.")
    except InputError:
        if scans:
            raise
        return result
    inputs = {name: str(scan.path) for name, scan in opened.items()}
    images = {name: scan.image for name, scan in opened.items()}
    return replace(result, images=images, provenance=replace(result.provenance, inputs=inputs))


def _patient_and_day(reference: object) -> tuple[tuple[str, ...], date | None]:
    if not isinstance(reference, str | PathLike) or is_image_file(Path(reference)):
        return (), None
    from neurospine.images.dicom import open_series

    patient: tuple[str, ...] = ()
    with contextlib.suppress(ValueError):  # The series has gone, or has no date.
        series = open_series(reference)
        patient = series.patient
        return patient, date.fromisoformat(series.first.code("StudyDate"))
    return patient, None
