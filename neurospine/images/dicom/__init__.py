"""DICOM folders as images.

A series is named by its folder, by any one of its files, or as FOLDER@NUMBER among several.
"""

from neurospine.images.dicom.folder import choose_series, find_series, listing, open_series
from neurospine.images.dicom.frames import Frame
from neurospine.images.dicom.series import Series
from neurospine.images.dicom.volume import read_series, series_header

__all__ = [
    "Frame",
    "Series",
    "choose_series",
    "find_series",
    "listing",
    "open_series",
    "read_series",
    "series_header",
]
