"""A result as DICOM: a Segmentation and a structured report that refer to the source series.

These are the only files that carry the patient's identifiers, since an archive files them by those.
"""

from neurospine.results.dicom.export import (
    HIGHDICOM,
    MEASUREMENTS_DICOM,
    SEGMENTATION_DICOM,
    dicom_writers,
    open_source,
)
from neurospine.results.dicom.source import SourceSeries

__all__ = [
    "HIGHDICOM",
    "MEASUREMENTS_DICOM",
    "SEGMENTATION_DICOM",
    "SourceSeries",
    "dicom_writers",
    "open_source",
]
