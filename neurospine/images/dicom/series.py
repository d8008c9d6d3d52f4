"""A stack of parallel slices from one DICOM series."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from neurospine.images.dicom.frames import Frame
from neurospine.images.grid import Floats

SAME_POSITION_MM = 0.01
_MIN_VOLUME_SLICES = 5
_IDENTIFIERS = (
    "PatientName", "PatientID", "OtherPatientIDs", "AccessionNumber", "InstitutionName",
    "ReferringPhysicianName", "PerformingPhysicianName", "OperatorsName",
)  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """`frames` are in order along the slices' normal. A series can be given wherever a path can.

    `key` is its series number, with a letter if several stacks in the folder share that. `path` opens it
    again: its own folder, or else FOLDER@KEY. `damaged` are unreadable files that may belong to it.
    """

    frames: tuple[Frame, ...]
    key: str = ""
    path: Path = Path()
    damaged: tuple[Path, ...] = ()

    @property
    def first(self) -> Frame:
        return self.frames[0]

    @property
    def files(self) -> list[Path]:
        """The source files, in the slices' order."""
        return list(dict.fromkeys(frame.path for frame in self.frames))

    @cached_property
    def axes(self) -> Floats:
        """As columns in LPS: the direction along a row, that down a column, and the normal."""
        along, down = np.reshape(self.first.numbers("ImageOrientationPatient"), (2, 3))
        axes = np.column_stack([along, down, np.cross(along, down)])
        return axes / np.linalg.norm(axes, axis=0)

    @cached_property
    def heights_mm(self) -> Floats:
        return np.array([frame.position for frame in self.frames]) @ self.axes[:, 2]

    @property
    def slice_count(self) -> int:
        """Slices at one position count once."""
        return 1 + int(np.count_nonzero(np.diff(np.sort(self.heights_mm)) > SAME_POSITION_MM))

    @property
    def step_mm(self) -> float:
        return float(np.ptp(self.heights_mm)) / max(self.slice_count - 1, 1)

    @cached_property
    def image_type(self) -> set[str]:
        return set(re.split(r"[\\ ]+", f"{self.first.code('ImageType')} {self.first.code('FrameType')}"))

    @property
    def is_volume(self) -> bool:
        """False for localisers, screen shots and the like."""
        return (
            self.slice_count >= _MIN_VOLUME_SLICES
            and self.first.get("SamplesPerPixel", 1) == 1
            and not self.image_type & {"LOCALIZER", "MOSAIC"}
        )

    @property
    def patient(self) -> tuple[str, str]:
        return self.first.text("PatientID"), self.first.text("PatientName").rstrip("^ ").lower()

    @property
    def study(self) -> tuple[str, ...]:
        return *self.patient, self.first.code("StudyInstanceUID")

    @property
    def description(self) -> str:
        return self.first.text("SeriesDescription") or self.first.text("ProtocolName")

    @property
    def title(self) -> str:
        """For notes. Whatever was typed into the description that may identify someone is left out."""
        words = re.findall(r"[^\W_]{3,}", " ".join(map(self.first.text, _IDENTIFIERS)))
        secrets = [r"\d{1,4}[-./]\d\d?[-./]\d{2,4}", r"\d{5,}", *map(re.escape, sorted(words, key=len)[::-1])]
        # A name of one or two characters counts too: as a word, or anywhere in a script without spaces.
        names = re.findall(r"[^\W\d_]+", self.first.text("PatientName"))
        secrets += [rf"(?<![a-z]){name}(?![a-z])" for name in names if len(name) == 2 or not name.isascii()]
        description = " ".join(re.sub("|".join(secrets), "…", self.description, flags=re.IGNORECASE).split())
        return f'series {self.key} "{description}"' if description else f"series {self.key}"

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"{self.title} ({self.slice_count} slice{'s' * (self.slice_count > 1)})"
