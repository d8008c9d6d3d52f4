"""One side of a comparison, from wherever it comes: masks with names, label values or both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from neurospine.errors import InputError
from neurospine.evaluation.conventions import BRATS_2023
from neurospine.images import Grid, ImageSource, Mask, Scan, bounding_box, open_scan
from neurospine.images.boxes import box_start, shifted
from neurospine.results import Result, read_record, read_segmentation
from neurospine.results.corrections import current_outlines
from neurospine.results.folder import LABELS_FILE, RECORD_FILE, SEGMENTATION_FILE, is_folder_of_cases
from neurospine.results.seg_nrrd import StoredSegment, is_segmentation_file

MAX_LABELS = 500
_MAX_LABEL_VALUE = 2**20


@dataclass(frozen=True)
class Labelling:
    """`name` is for errors. A segment from a plain label map has an empty name."""

    name: str
    grid: Grid
    segments: Sequence[StoredSegment]

    @property
    def is_named(self) -> bool:
        return any(segment.name for segment in self.segments)

    def by_name(self) -> dict[str, Mask]:
        names = dict.fromkeys(segment.name for segment in self.segments)
        return {
            name: Mask.union([s.mask for s in self.segments if s.name == name], self.grid) for name in names
        }

    def by_value(self) -> dict[int, Mask]:
        """The masks as a label map would hold them."""
        masks: dict[int, Mask] = {}
        for segment in self.segments:
            if segment.label_value is None:
                raise InputError(
                    f"The segments of {self.name} cannot be matched with label values. "
                    "Give both sides the same segment names, or give both as label maps."
                )
            if self.is_named:
                masks = {value: mask - segment.mask for value, mask in masks.items()}
            masks[segment.label_value] = masks.get(segment.label_value, Mask.empty(self.grid)) | segment.mask
        return masks


LabelSource: TypeAlias = Labelling | Result[Any] | Mapping[str, Mask] | sitk.Image | str | PathLike[str]
"""A result or its folder, masks by name, or a label map or `.seg.nrrd` as an image or a file."""


def open_labelling(source: LabelSource, role: str) -> Labelling:
    if isinstance(source, Labelling):
        return source
    if isinstance(source, Result):
        segments = [StoredSegment(each.name, each.kind.label_value, each.mask) for each in source.segments]
        return Labelling(role, source.grid, segments)
    if isinstance(source, Mapping):
        if not source:
            raise InputError(f"There is no segment in {role}. Add one, even if it stays empty.")
        grid = next(iter(source.values())).grid
        return Labelling(role, grid, [StoredSegment(name, None, m.onto(grid)) for name, m in source.items()])
    if isinstance(source, sitk.Image):
        return _from_label_map(source, role)
    path = Path(source).expanduser()
    if is_folder_of_cases(path):
        raise InputError(
            f"{path} is not a result folder: it has no {RECORD_FILE}. "
            "Give the segmentation's file, or two folders of cases."
        )
    if path.is_dir():
        return _from_result_folder(path, role)
    if is_segmentation_file(path):
        return Labelling(f"{role} ({path})", *read_segmentation(path))
    labelling = _from_label_map(path, role)
    return _as_stored_glioma(labelling, path) or labelling


def _from_result_folder(folder: Path, role: str) -> Labelling:
    """As a reader has corrected it. A corrected label map keeps the names that its values had."""
    labelling = open_labelling(current_outlines(folder, read_record(folder))[0], role)
    if labelling.is_named or not (folder / SEGMENTATION_FILE).exists():
        return labelling
    _, stored = read_segmentation(folder / SEGMENTATION_FILE)
    names = {each.label_value: each.name for each in reversed(stored)}
    segments = [s._replace(name=names.get(s.label_value, str(s.label_value))) for s in labelling.segments]
    return replace(labelling, segments=segments)


def _from_label_map(source: ImageSource, role: str) -> Labelling:
    scan = open_scan(source, role, allow_slice=True)
    box = bounding_box(scan.voxels)
    values = _whole_numbers(scan, scan.voxels[box])
    places = [
        (value, place)
        for value, place in enumerate(ndimage.find_objects(values, int(values.max()) + 1), 1)
        if place
    ]
    if len(places) > MAX_LABELS:
        raise InputError(
            f"{scan.name} has {len(places)} values; a label map may have {MAX_LABELS}. Is it a scan?"
        )
    segments = [
        StoredSegment("", value, Mask(scan.grid, shifted(place, box_start(box)), values[place] == value))
        for value, place in places
    ]
    return Labelling(scan.name, scan.grid, segments)


def _whole_numbers(scan: Scan, voxels: np.ndarray) -> np.ndarray:
    whole = voxels.dtype.kind in "iu"
    if not whole:
        exact = np.nan_to_num(voxels, posinf=0, neginf=0)
        voxels = exact.round()
        whole = np.abs(exact - voxels).max(initial=0) < 1e-3
    highest = int(voxels.max(initial=0))
    if not whole or voxels.min(initial=0) < 0 or highest > _MAX_LABEL_VALUE:
        raise InputError(
            f"{scan.name} is not a label map: its values are not 0, 1, 2 and so on. Give a segmentation."
        )
    return voxels.astype(np.min_scalar_type(highest)) if voxels.size else np.zeros((1, 1, 1), np.uint8)


def _as_stored_glioma(labelling: Labelling, path: Path) -> Labelling | None:
    """The label map in a glioma's result folder is known to be one, and to lack what was not assessable."""
    if path.name != LABELS_FILE or not path.with_name(RECORD_FILE).exists():
        return None
    record = read_record(path.parent)
    if record.get("task") != "brain":
        return None
    if strays := sorted(labelling.by_value().keys() - BRATS_2023.values):
        raise InputError(f"{path} has the label {strays[0]}. In a glioma's result, use only {BRATS_2023}.")
    regions = BRATS_2023.regions(labelling.by_value(), labelling.grid)
    assessed = [name for name in regions if record["regions"][name]["volume_ml"] is not None]
    segments = [StoredSegment(name, BRATS_2023.value_of(name), regions[name]) for name in assessed]
    return Labelling(labelling.name, labelling.grid, segments)
