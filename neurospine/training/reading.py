"""Read a case as its recipe takes it: the scans, and labels with the task's own values."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from neurospine.brain.inputs import open_study
from neurospine.brain.outlining.locate import locate
from neurospine.brain.outlining.pose import Pose
from neurospine.brain.regions import REGIONS, nested
from neurospine.errors import InputError
from neurospine.evaluation.conventions import choose_convention
from neurospine.evaluation.labelling import Labelling, open_labelling
from neurospine.images import Grid, Mask, Scan, open_scan
from neurospine.images.read import is_image_file
from neurospine.networks import Device, Runner, shipped_model
from neurospine.spine.levels import C1, SACRUM, recognise_level, value_of
from neurospine.training.dataset import Case
from neurospine.training.recipes.aneurysm import SAC, VESSEL
from neurospine.training.recipes.base import Scans
from neurospine.training.recipes.spine import OTHER_BONE, T13, UNNAMED

_VALUES = {"aneurysm": {SAC, VESSEL}, "spine": {*range(1, SACRUM + 1), T13, UNNAMED, OTHER_BONE}}
_LARGEST_ATLAS_ML = 40


def read_case(task: str, case: Case, convention: str = "brats", device: Device = "auto") -> Scans:
    """`convention` is that of a glioma's label values. A brain without labels gets empty ones."""
    images = {role: open_scan(path, role).image for role, path in case.files.items() if role != "labels"}
    scans: Mapping[str, Scan]
    if task == "brain":
        scans = open_study(None if case.inputs else case.folder, case.inputs)
        if "brain" not in images:
            pose = Pose(next(iter(scans.values())).grid)
            located = locate(pose.turned(scans), shipped_model("brain-locate"), Runner(device))
            images["brain"] = pose.turned_back(located.brain).image()
    else:
        source = next(iter(case.inputs.values()), None) or _scan_in(case)
        scans = (
            {"ct" if task == "spine" else "image": open_scan(source, "the scan").cleaned()} if source else {}
        )
    if "labels" in case.files:
        labelling = open_labelling(case.files["labels"], "the labels")
        masks = _glioma(labelling, convention) if task == "brain" else _by_value(task, labelling)
        images["labels"] = _label_map(masks, labelling, next(iter(scans.values()), None))
    elif task == "brain":
        images["labels"] = images["brain"] * 0
    return images | {role: scan.image for role, scan in scans.items()}


def _scan_in(case: Case) -> Path | None:
    """The one file or DICOM folder that has no other role. Without one, scans are simulated."""
    others = [
        path
        for path in sorted(case.folder.iterdir())
        if path not in case.files.values() and (is_image_file(path) or _holds_other_files(path))
    ]
    if len(others) > 1:
        raise InputError(f"{others[0]} and {others[1].name} may both be the scan. Keep one in that folder.")
    return others[0] if others else None


def _holds_other_files(path: Path) -> bool:
    return path.is_dir() and not path.name.startswith(".") and not any(map(is_image_file, path.iterdir()))


def _glioma(labelling: Labelling, convention: str) -> dict[int, Mask]:
    if labelling.is_named:
        masks = {name.strip().upper(): mask for name, mask in labelling.by_name().items()}
        if masks.keys() != REGIONS.keys():
            raise InputError(
                f"The segments of {labelling.name} are not WT, TC and ET. Give just those three."
            )
        regions = nested(masks)
    else:
        values = labelling.by_value()
        if convention == "brats" and values.keys() == {1}:
            raise InputError(
                f"{labelling.name} has only the label 1. Label the oedema, core and enhancement apart."
            )
        regions = choose_convention(values, convention, labelling.name).regions(values, labelling.grid)
    return {REGIONS[name].label_value: mask for name, mask in regions.items()}


def _value_of(task: str, name: str) -> int | None:
    """A segment's value follows from its name, since Slicer numbers segments as it likes."""
    if task == "spine":
        return value_of(level) if (level := recognise_level(name)) else None
    words = set(re.findall("[a-z]+", name.lower()))
    return VESSEL if words & {"vessel", "vessels"} else SAC if words & {"aneurysm", "sac"} else None


def _by_value(task: str, labelling: Labelling) -> dict[int, Mask]:
    masks = {} if labelling.is_named else labelling.by_value()
    for name, mask in labelling.by_name().items() if labelling.is_named else ():
        if (value := _value_of(task, name)) is None:
            raise InputError(f"{labelling.name} has the unknown segment {name!r}. Rename or remove it.")
        masks[value] = masks.get(value, mask) | mask
    masks = {value: masks[value] for value in sorted(masks, reverse=True) if masks[value]}
    if strays := sorted(masks.keys() - _VALUES[task]):
        raise InputError(
            f"{labelling.name} has the label {strays[0]}, which {task} training lacks. Relabel it."
        )
    if not masks.keys() - {VESSEL if task == "aneurysm" else OTHER_BONE}:
        raise InputError(
            f"{labelling.name} has no {'sac' if task == 'aneurysm' else 'vertebra'}. Remove the case."
        )
    if task == "spine" and C1 in masks and masks[C1].volume_ml > _LARGEST_ATLAS_ML:
        raise InputError(
            f"Label 1 in {labelling.name} is too large for C1. Give unnamed vertebrae the label {UNNAMED}."
        )
    return masks


def _label_map(masks: dict[int, Mask], labelling: Labelling, scan: Scan | None) -> sitk.Image:
    """Later masks win. The grid grows to the scan's, since Slicer crops a segmentation to its segments."""
    if scan and not all(scan.grid.contains(mask.centre_ras) for mask in masks.values() if mask):
        raise InputError(f"{labelling.name} lie outside {scan.name}. Give the labels of that scan.")
    grid: Grid = scan.grid if scan and scan.grid.box_of(labelling.grid) else labelling.grid
    labels = np.zeros(grid.shape, np.uint8)
    for value, mask in masks.items():
        placed = mask if grid == mask.grid else mask.onto(grid)
        labels[placed.box][placed.voxels] = value
    return grid.image(labels)
