"""Name the vertebrae by counting from a landmark: the atlas, the axis or the sacrum."""

import itertools
import statistics

import numpy as np

from neurospine.images import Mask
from neurospine.spine.levels import C1, C2, L1, L5, L6, SACRUM_NAME, Numbering, name_of
from neurospine.spine.outlining.bones import Bone, Column, voted_first_level

_FRAGMENT_SHARE = 0.2
"""A bone this small between two others may be no vertebra, which would shift the count."""
_MIN_SACRUM_ML = 5.0
_MAX_DISAGREEMENT_LEVELS = 0.6
_ATLAS_WIDER, _AXIS_TALLER = 1.2, 1.4
_DENS_RADIUS_MM, _DENS_BASE_MM = 6.5, 3.0


def numbered(column: Column) -> tuple[dict[str, Mask], Numbering]:
    """The bones by name, from the head down."""
    bones, sacrum = column.vertebrae, {SACRUM_NAME: column.sacrum} if column.sacrum else {}
    anchors = [SACRUM_NAME] if column.sacral_ml >= _MIN_SACRUM_ML else []
    if not bones:
        return sacrum, Numbering(tuple(anchors), estimated=False)
    if landmark := _top_landmark(bones):
        index, level = landmark
        bones = bones[max(index - (level - C1), 0) :]  # Nothing above the atlas is a vertebra.
        first = min(max(level - index, C1), L6 + 1 - len(bones))
        doubtful = bool(anchors) and first + len(bones) - 1 != L5
        anchors.insert(0, name_of(level))
    else:
        voted, lowest = voted_first_level(bones), L5 + 1 - len(bones)
        first = max(C1, lowest if sacrum else min(round(voted), lowest))
        doubtful = _looks_disagree(bones, first)
    counts = [bone.mask.count for bone in bones]
    doubtful |= any(
        own < _FRAGMENT_SHARE * min(counts[n], counts[n + 2]) for n, own in enumerate(counts[1:-1])
    )
    masks = {name_of(first + index): bone.mask for index, bone in enumerate(bones)}
    if "C1" in anchors:
        dens = _dens_within(masks["C1"], masks["C2"])
        if ring := masks["C1"] - dens:
            masks |= {"C1": ring, "C2": masks["C2"] | dens}
    return masks | sacrum, Numbering(tuple(anchors), doubtful or not anchors)


def _looks_disagree(bones: list[Bone], first: int) -> bool:
    """Whether the network's levels are out overall, or at the last ribs, as with six lumbar vertebrae."""
    errors = {level: bone.voted_level - level for level, bone in enumerate(bones, first)}
    at_last_ribs = [errors[level] for level in range(L1 - 2, L1 + 1) if level in errors]
    if len(at_last_ribs) > 1 and abs(statistics.fmean(at_last_ribs)) > _MAX_DISAGREEMENT_LEVELS:
        return True
    return abs(voted_first_level(bones) - first) > _MAX_DISAGREEMENT_LEVELS + statistics.pstdev(
        errors.values()
    )


def _top_landmark(bones: list[Bone]) -> tuple[int, int] | None:
    """The index and level of the atlas, which is far wider than the axis, or of the axis, which is tall."""
    for level, has_its_shape in (C1, _is_atlas), (C2, _is_axis):
        for index, (bone, below) in enumerate(itertools.pairwise(bones[:4])):
            if bone.voted_level < level + 1.5 and has_its_shape(bone.mask, below.mask):
                return index, level
    return None


def _is_atlas(mask: Mask, below: Mask) -> bool:
    """The atlas has no body: its bulk lies out to the sides."""
    return bool(mask.points_ras[:, 0].std() > _ATLAS_WIDER * below.points_ras[:, 0].std())


def _is_axis(mask: Mask, below: Mask) -> bool:
    """With its dens, the axis is far taller than the vertebra below."""
    return bool(np.ptp(mask.points_ras[:, 2]) > _AXIS_TALLER * np.ptp(below.points_ras[:, 2]))


def _dens_within(atlas: Mask, axis: Mask) -> Mask:
    """The part of `atlas` that is really the dens, which rises through it and so can vote with it."""
    ring, body = atlas.points_ras, axis.points_ras
    midline, middle = body[:, 0].mean(), body[:, 1].mean()
    front = body[(np.abs(body[:, 0] - midline) < _DENS_RADIUS_MM) & (body[:, 1] > middle)]
    arch = ring[(np.abs(ring[:, 0] - midline) < _DENS_RADIUS_MM) & (ring[:, 1] > middle)]
    if not len(front) or not len(arch) or front[:, 2].max() > np.median(arch[:, 2]) + _DENS_BASE_MM:
        return Mask.empty(atlas.grid)
    base = front[front[:, 2] > front[:, 2].max() - 2 * _DENS_BASE_MM].mean(0)
    # The dens stands at the back of what crosses the midline in front of the cord.
    behind = arch[arch[:, 1] < np.percentile(arch[:, 1], 5) + 2 * _DENS_RADIUS_MM].mean(0)
    upwards = (behind - base) / np.linalg.norm(behind - base)
    voxels = np.zeros_like(atlas.voxels)
    voxels[atlas.voxels] = np.linalg.norm(np.cross(ring - base, upwards), axis=1) < _DENS_RADIUS_MM
    return Mask.from_array(voxels, atlas.grid, atlas.box)
