"""Heights, height loss and trabecular attenuation of each vertebra. No network is involved."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from neurospine.images import Grid, Mask, Point
from neurospine.parallel import in_threads
from neurospine.spine.geometry.body import Body, find_body
from neurospine.spine.geometry.cuts import Cut
from neurospine.spine.geometry.trabecular import trabecular_region
from neurospine.spine.inputs import Calibration
from neurospine.spine.levels import BONE, C2, C7, L1, L5, LEVELS, SACRUM_NAME, Numbering, in_order, value_of

GENANT_RANGES = "under 20%", "20–25%", "25–40%", "over 40%"
MAX_GRADED_SLICE_MM = 3.05
"""In thicker slices the discs blur away, and a moderate wedge would be graded as normal."""

_METAL_HU, _MIN_METAL_MM3 = 2500, 20
_MIN_REGION_MM3 = 30
_L5_BACK_WALL = 0.9
"""A healthy L5 is this much lower at the back than L4."""


@dataclass(frozen=True)
class Vertebra:
    """Figures are None where they cannot be had: in C1 and C2, and in a vertebra that the scan has `cut`.

    `height_loss_percent` is the greatest of the three losses, and from 20% `deformity` names which. It is
    `borderline` if one more voxel of height would bring it under that. The neck gets no Genant grade.
    """

    level: str
    label_value: int
    centre_ras: Point
    volume_ml: float
    cut: bool
    metal: bool = False
    anterior_height_mm: float | None = None
    middle_height_mm: float | None = None
    posterior_height_mm: float | None = None
    height_loss_percent: float | None = None
    deformity: str | None = None
    genant_grade: int | None = None
    genant_range: str | None = None
    borderline: bool = False
    trabecular_hu: float | None = None
    trabecular_sd_hu: float | None = None
    trabecular_region_ml: float | None = None
    body: Body | None = None


@dataclass(frozen=True)
class Measurements:
    """Vertebrae come from the head down. `values_are_hu` is None if there was no scan to look at."""

    vertebrae: tuple[Vertebra, ...]
    levels_estimated: bool
    level_anchors: tuple[str, ...]
    values_are_hu: bool | None
    sacrum_volume_ml: float | None
    bone_volume_ml: float | None


def measure(
    masks: Mapping[str, Mask],
    ct: sitk.Image | NDArray[np.generic] | None = None,
    numbering: Numbering | None = None,
) -> Measurements:
    """Measure masks named C1 to L6, Sacrum or Bone. Attenuation needs the `ct` or its voxels."""
    masks, voxels = in_order(masks), ct
    if isinstance(ct, sitk.Image):
        masks = in_order({name: mask.onto(Grid.of(ct)) for name, mask in masks.items()})
        voxels = sitk.GetArrayViewFromImage(ct)
    is_hu = None if voxels is None else Calibration.of(voxels).is_hu
    bones = {name: mask for name, mask in masks.items() if name in LEVELS and name != SACRUM_NAME}
    hu = voxels if is_hu else None
    vertebrae = in_threads(lambda name: _vertebra(name, bones[name], hu), bones)
    numbering = numbering or Numbering()
    return Measurements(
        tuple(_with_height_loss(vertebra, vertebrae, bones[vertebra.level].grid) for vertebra in vertebrae),
        numbering.estimated and bool(vertebrae),
        numbering.anchors,
        is_hu,
        *(masks[name].volume_ml if name in masks else None for name in (SACRUM_NAME, BONE.name)),
    )


def of_most_interest(measurements: Measurements) -> list[Vertebra]:
    """The measured vertebrae: first those that have lost most height, then from L1 outwards."""
    return sorted(
        (vertebra for vertebra in measurements.vertebrae if vertebra.body),
        key=lambda v: (-(v.height_loss_percent or 0) * bool(v.deformity), abs(v.label_value - L1)),
    )


def genant_grade(loss_percent: float) -> int:
    """By the whole percentage, as it is shown. A loss of 25% counts as grade 2."""
    shown = round(loss_percent)
    return (shown >= 20) + (shown >= 25) + (shown > 40)


def _vertebra(name: str, mask: Mask, hu: NDArray[np.generic] | None) -> Vertebra:
    value, edge = value_of(name), Cut(mask, hu)
    cut, body = edge.across, None
    if value > C2 and not cut:
        body = find_body(mask)
        cut = edge.reaches(body)
    dense = 0 if hu is None else np.count_nonzero(np.greater(hu[mask.box], _METAL_HU) & mask.voxels)
    metal = bool(dense * mask.grid.voxel_volume_mm3 >= _MIN_METAL_MM3)
    vertebra = Vertebra(name, value, mask.centre_ras, mask.volume_ml, cut, metal)
    if cut or body is None:
        return vertebra
    anterior, middle, posterior = body.heights_mm
    vertebra = replace(
        vertebra,
        anterior_height_mm=anterior,
        middle_height_mm=middle,
        posterior_height_mm=posterior,
        body=body,
    )
    if hu is None or metal or (region := trabecular_region(mask, body)).volume_mm3 < _MIN_REGION_MM3:
        return vertebra
    values = hu[region.box][region.voxels].astype(float)
    return replace(
        vertebra,
        trabecular_hu=float(values.mean()),
        trabecular_sd_hu=float(values.std()),
        trabecular_region_ml=region.volume_ml,
    )


def _with_height_loss(vertebra: Vertebra, all_vertebrae: list[Vertebra], grid: Grid) -> Vertebra:
    slice_mm = grid.voxel_mm[grid.axial_axis]
    if vertebra.body is None or slice_mm > MAX_GRADED_SLICE_MM:
        return vertebra
    anterior, middle, posterior = vertebra.body.heights_mm
    found_and_due = {"wedge": (anterior, posterior), "biconcave": (middle, posterior)}
    neighbours = [
        other.body.heights_mm[2]
        for other in all_vertebrae
        if other.body and abs(other.label_value - vertebra.label_value) == 1
    ]
    if neighbours:
        usual = _L5_BACK_WALL if vertebra.label_value >= L5 else 1
        found_and_due["crush"] = posterior, usual * float(np.mean(neighbours))
    deformity, (found_mm, due_mm) = min(found_and_due.items(), key=lambda item: item[1][0] / item[1][1])
    loss = max(0.0, 100 * (1 - found_mm / due_mm))
    voxel_percent = 100 * slice_mm / due_mm
    grade, in_neck = genant_grade(loss), vertebra.label_value <= C7
    return replace(
        vertebra,
        height_loss_percent=loss,
        deformity=deformity if grade else None,
        genant_grade=None if in_neck else grade,
        genant_range=None if in_neck else GENANT_RANGES[grade],
        borderline=bool(grade) and not genant_grade(float(loss - voxel_percent)),
    )
