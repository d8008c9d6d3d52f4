"""Decide whether a result can go out as DICOM, and make its two files."""

import warnings
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from neurospine.errors import InputError
from neurospine.images.read import is_image_file
from neurospine.results.dicom.source import SourceSeries
from neurospine.results.folder import Writer

if TYPE_CHECKING:
    from neurospine.results.result import Result

HIGHDICOM = "highdicom>=0.22"
SEGMENTATION_DICOM, MEASUREMENTS_DICOM = "segmentation.dcm", "measurements.dcm"

DicomSource: TypeAlias = SourceSeries | str | PathLike[str]

_SERIES_NUMBER = 9000
"""Above the scanner's own, so that viewers list these series last."""


def open_source(source: DicomSource | None) -> SourceSeries:
    """The series that an export would refer to. Raises `InputError`, from headers alone, if none can."""
    if not find_spec("highdicom"):
        raise InputError("The DICOM export needs highdicom. Install it with: pip install highdicom")
    if source is None or (not isinstance(source, SourceSeries) and is_image_file(Path(source))):
        raise InputError(
            "The scan was not read from DICOM files, so there is no series to refer to. "
            "Give the DICOM series as the input, or save without DICOM."
        )
    series = source if isinstance(source, SourceSeries) else SourceSeries(source)
    _ = series.frames
    return series


def dicom_writers(result: "Result[Any]", source: DicomSource | None) -> dict[str, Writer]:
    """The result's DICOM files by name. There is no Segmentation if nothing is outlined."""
    series = open_source(source)
    series.check_underlies(result.grid)
    from neurospine.results.dicom.segmentation import build_segmentation
    from neurospine.results.dicom.structured_report import build_report

    with warnings.catch_warnings(action="ignore"):  # Those about a header's flaws quote the patient's name.
        segmentation = build_segmentation(result, series, _SERIES_NUMBER)
        report = build_report(result, series, segmentation, _SERIES_NUMBER + 1)
    datasets = {SEGMENTATION_DICOM: segmentation, MEASUREMENTS_DICOM: report}
    return {name: dataset.save_as for name, dataset in datasets.items() if dataset}
