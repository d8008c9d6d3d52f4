"""The rigid motion between two dates, which swapping them exactly inverts."""

import zlib

import numpy as np
import SimpleITK as sitk

from neurospine.brain.result import BrainResult
from neurospine.images import align
from neurospine.images.grid import Floats


def align_dates(baseline: BrainResult, followup: BrainResult) -> Floats | None:
    """What carries the baseline's RAS points onto the follow-up's, or None if their anatomy disagrees."""
    images = [next(iter(result.images.values())) for result in (baseline, followup)]
    # Registration is not symmetric, so the images themselves decide which one moves.
    backwards = _rank(images[0]) > _rank(images[1])
    alignment = align(*(images[::-1] if backwards else images))
    if alignment.doubtful:  # Two patients' heads can get that far.
        return None
    return np.linalg.inv(alignment.motion).astype(float) if backwards else alignment.motion


def _rank(image: sitk.Image) -> tuple[object, ...]:
    voxels = sitk.GetArrayViewFromImage(image)
    checksum = zlib.crc32(voxels[len(voxels) // 2].tobytes())
    return -max(image.GetSpacing()), checksum, image.GetOrigin(), image.GetDirection()
