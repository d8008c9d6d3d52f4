"""The slices in one DICOM file, which holds either one or, if it is an enhanced object, many."""

import functools
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydicom
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset
from pydicom.tag import BaseTag, Tag

_PREAMBLE_BYTES = 128
_BARE_STARTS = b"\x02\x00", b"\x08\x00"
_PIXEL_DATA_TAGS = b"\xe0\x7f\x10\x00", b"\x7f\xe0\x00\x10"
_NOT_SCANS = "SEG", "RTDOSE"

_tag = functools.cache(Tag)

# Scanners and anonymisers bend the standard all the time, and pydicom's remarks on it quote the values.
warnings.filterwarnings("ignore", category=UserWarning, module=r"pydicom\.(valuerep|filereader|charset)")


class DamagedFile(Exception):
    """A DICOM image whose header cannot be followed as far as its pixels."""

    def __init__(self, path: Path, series_uid: str = "") -> None:
        self.path, self.series_uid = path, series_uid


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """One slice. `index` counts from 0 within its file, whose pixel data element is at `pixels_at`."""

    path: Path
    index: int
    header: Dataset
    pixels_at: int
    groups: tuple[Dataset, ...] = ()

    def get(self, keyword: str, default: Any = None) -> Any:
        """An attribute's value, wherever the object keeps it. An empty or malformed one is `default`."""
        tag = _tag(keyword)
        try:
            element = self._holder(tag)[tag]
        except Exception:  # On a broken value pydicom raises whatever it runs into.
            return default
        return default if element.is_empty else element.value

    def text(self, keyword: str) -> str:
        value = self.get(keyword, "")
        return " ".join(map(str, value)) if isinstance(value, pydicom.multival.MultiValue) else str(value)

    def code(self, keyword: str) -> str:
        """A UID or another ASCII value. Skipping pydicom's conversion halves the time to index a folder."""
        tag = _tag(keyword)
        element = self._holder(tag).get_item(tag)
        if isinstance(element, RawDataElement):
            return (element.value or b"").decode("latin-1").strip("\0 ")
        return self.text(keyword)

    def numbers(self, keyword: str) -> tuple[float, ...]:
        """The values of a decimal or integer string, or none if it is missing or malformed."""
        try:
            return tuple(map(float, self.code(keyword).replace(",", ".").replace("\\", " ").split()))
        except ValueError:
            return ()

    def number(self, keyword: str, default: float = 0.0) -> float:
        return next(iter(self.numbers(keyword)), default)

    @functools.cached_property
    def position(self) -> tuple[float, ...]:
        """The centre of the first pixel, in LPS."""
        return self.numbers("ImagePositionPatient")

    @functools.cached_property
    def shape(self) -> tuple[int, int]:
        return self.get("Rows", 0), self.get("Columns", 0)

    def _holder(self, tag: BaseTag) -> Dataset:
        for group in self.groups:
            if tag in group:
                return group
        return self.header


def is_dicom(path: Path) -> bool:
    """Told by content, since DICOM files are named anything at all."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            start = file.read(_PREAMBLE_BYTES + 4)
    except OSError:
        return False
    return start[_PREAMBLE_BYTES:] == b"DICM" or (start.startswith(_BARE_STARTS) and start[3:4] == b"\0")


def read_frames(path: Path) -> list[Frame]:
    """The slices of a DICOM file. A report, a segmentation or a DICOMDIR has none."""
    try:
        with path.open("rb") as file:
            header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
            whole = Frame(path, 0, header, file.tell())
            reached_pixels = file.read(4) in _PIXEL_DATA_TAGS
        meta = header.file_meta
        if not reached_pixels and meta.get("TransferSyntaxUID") != pydicom.uid.DeflatedExplicitVRLittleEndian:
            kind = meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
            if "Image Storage" in kind.name if kind else header.preamble:
                raise DamagedFile(path, whole.code("SeriesInstanceUID"))
            return []
        if whole.code("Modality") in _NOT_SCANS:
            return []
        if _tag("PerFrameFunctionalGroupsSequence") not in header:
            return [whole]
        shared = [
            group for item in whole.get("SharedFunctionalGroupsSequence", ()) for group in _groups(item)
        ]
        return [
            Frame(path, index, header, whole.pixels_at, (*_groups(item), *shared))
            for index, item in enumerate(header.PerFrameFunctionalGroupsSequence)
        ]
    except DamagedFile:
        raise
    except Exception as error:  # On a broken header pydicom raises whatever it runs into.
        raise DamagedFile(path) from error


def _groups(item: Dataset) -> list[Dataset]:
    """The standard functional groups. Private ones repeat their attributes with other meanings."""
    elements = (item[tag] for tag in list(item.keys()) if not tag.is_private)
    return [element.value[0] for element in elements if element.VR == "SQ" and element.value]
