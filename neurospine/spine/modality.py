"""Refuse a scan that is not a CT. Only DICOM says so, and a rescaled CT has an MRI's range of values."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.errors import InputError
from neurospine.images import Grid, Mask, Scan, resample
from neurospine.spine.inputs import FAT_HU, sample_of

_FAT_OR_AIR_SHARE = 0.02
_VOXEL_MM, _AROUND_VOXELS = 1.5, 4
_MIN_LEAD = 0.88  # CT gives 0.92 or more, also if windowed, noisy or thick; simulated MRI up to 0.86.


def check_header(scan: Scan) -> None:
    if scan.modality not in ("", "CT"):
        raise InputError(f"The series {scan.path} is {scan.modality}, not CT. Give a CT of the spine.")


def check_bones(scan: Scan, bones: Mapping[str, Mask]) -> None:
    """Unless its header or its values show a CT, the bones must: cortex is bright on CT, and black on MRI."""
    if scan.modality == "CT" or np.mean(sample_of(scan.voxels) < FAT_HU) > _FAT_OR_AIR_SHARE:
        return
    if not _has_bright_cortex(scan, Mask.union(list(bones.values()), scan.grid)):
        raise InputError(
            f"{scan.name} may be an MRI: its values do not look like HU, and it shows no vertebra with a "
            "bright cortex. Give a CT of the spine, as the scanner wrote it."
        )


def _has_bright_cortex(scan: Scan, spine: Mask) -> bool:
    if not spine:
        return False
    grid = Grid.around(scan.grid.corners_ras(spine.box), _VOXEL_MM, _VOXEL_MM * _AROUND_VOXELS)
    values, bone = resample(scan.image, grid, outside=np.nan), spine.onto(grid).within(grid.box)
    rim = bone & ~ndimage.binary_erosion(bone)
    around = ndimage.binary_dilation(bone, iterations=_AROUND_VOXELS) & ~ndimage.binary_dilation(bone)
    return _lead(values[rim], values[around]) > _MIN_LEAD


def _lead(first: NDArray[np.float32], second: NDArray[np.float32]) -> float:
    """The share of pairs in which the first is brighter. Ties, as where a window saturates, count half."""
    first, second = first[np.isfinite(first)], np.sort(second[np.isfinite(second)])
    below = np.searchsorted(second, first).sum() + np.searchsorted(second, first, "right").sum()
    return float(below / max(2 * first.size * second.size, 1))
