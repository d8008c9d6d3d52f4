"""The one kind of answer that every task gives, to the panel, the console and the command line alike."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

import SimpleITK as sitk

from neurospine.images import Grid, Mask, write_image
from neurospine.reports import Figure, Report, Table, as_text
from neurospine.results.dicom.export import DicomSource, dicom_writers
from neurospine.results.findings import Finding
from neurospine.results.folder import LABELS_FILE, REPORT_FILE, SEGMENTATION_FILE, Writer, write_folder
from neurospine.results.provenance import Provenance
from neurospine.results.seg_nrrd import write_segmentation
from neurospine.results.segment import Segment, label_map

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Measurements = TypeVar("Measurements", bound="DataclassInstance")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result(ABC, Generic[Measurements]):
    """Segments on the input's own grid, their measurements, notes for the reader, and what made them.

    `measurements` is a dataclass whose fields become keys of `measurements.json`. `images` holds the
    scans by role, only for the report's pictures: `replace(result, images={})` is small and pickles fast.
    """

    task: ClassVar[str]
    title: ClassVar[str]
    user_guided: ClassVar[bool] = False
    """Whether a reader points the task at its target, which DICOM calls semi-automatic."""

    grid: Grid
    segments: tuple[Segment, ...]
    measurements: Measurements
    run_notes: tuple[str, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)
    images: Mapping[str, sitk.Image] = field(default_factory=dict)

    @abstractmethod
    def headline(self) -> str:
        """The result in one sentence."""

    @abstractmethod
    def tables(self) -> list[Table]:
        """The measurements as every interface shows them."""

    @abstractmethod
    def figures(self) -> list[Figure]:
        """The report's pictures."""

    @abstractmethod
    def method(self) -> list[str]:
        """How the result was made and measured, in paragraphs."""

    def measurement_notes(self) -> list[str]:
        """Notes that follow from the measurements, and so change when a segment is edited."""
        return []

    def findings(self) -> list[Finding]:
        """The measurements for the DICOM structured report, beyond each segment's volume."""
        return []

    def attachments(self) -> dict[str, Writer]:
        """Further files for the result folder, by name."""
        return {}

    @property
    def notes(self) -> list[str]:
        return [*self.measurement_notes(), *self.run_notes]

    @property
    def masks(self) -> dict[str, Mask]:
        """The segments' masks, by name."""
        return {segment.name: segment.mask for segment in self.segments}

    def labels(self) -> sitk.Image:
        """The segments as one label map, as in `labels.nii.gz`."""
        return self.grid.image(label_map(self.segments, self.grid))

    def report(self, label: str = "") -> Report:
        return Report(
            title=self.title,
            label=label,
            headline=self.headline(),
            notes=self.notes,
            tables=self.tables(),
            figures=self.figures(),
            method=self.method(),
            provenance=self.provenance.summary(),
        )

    def save(
        self,
        folder: str | PathLike[str],
        *,
        label: str = "",
        overwrite: bool = False,
        dicom: bool | DicomSource = False,
    ) -> Path:
        """Write the result folder, and return the path of its report, which `label` heads.

        The folder must be new or empty. With `overwrite`, an earlier result's files in it are replaced;
        those that hold a user's work are renamed and kept.
        `dicom` adds a DICOM Segmentation and structured report, which name the patient. They refer to the
        series that the scan was read from or, for a scan given in memory, to the folder passed.
        """
        folder = Path(folder).expanduser()
        writers: dict[str, Writer] = {
            SEGMENTATION_FILE: lambda path: write_segmentation(self.segments, self.grid, path),
            LABELS_FILE: lambda path: write_image(self.labels(), path),
            REPORT_FILE: lambda path: self.report(label).save(path),
            **self.attachments(),
        }
        if dicom:
            first_input = next(iter(self.provenance.inputs.values()), None)
            writers |= dicom_writers(self, first_input if dicom is True else dicom)
        record = {
            "task": self.task,
            "label": label,
            **asdict(self.measurements),
            "notes": self.notes,
            "run_notes": self.run_notes,
            "provenance": asdict(self.provenance),
        }
        write_folder(folder, writers, record, overwrite=overwrite)
        return folder / REPORT_FILE

    def __repr__(self) -> str:
        return as_text([self.headline(), *self.tables()], self.notes)
