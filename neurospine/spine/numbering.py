"""Name the vertebrae by counting from a landmark."""

import itertools
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from neurospine.images import Mask
from neurospine.spine.atlas import dens_within, is_atlas, is_axis
from neurospine.spine.bones import Bone, Column, voted_first_level
from neurospine.spine.levels import C1, C2, L1, L5, L6, SACRUM_NAME, name_of

READER = "reader"

_FRAGMENT_SHARE = 0.2
"""A bone this small between two others may be no vertebra, which would shift the count."""
_MIN_SACRUM_ML = 5.0
_MAX_DISAGREEMENT_LEVELS = 0.6


@dataclass(frozen=True)
class Numbering:
    """`anchors` are what the levels were counted from: "C1", "C2", "Sacrum" or "reader".

    Levels are `estimated` if there is none, or if the count and the vertebrae's own looks disagree.
    """

    anchors: tuple[str, ...] = ()
    estimated: bool = True

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        return cls(tuple(settings.get("level_anchors", ())), bool(settings.get("levels_estimated", True)))

    def as_settings(self) -> dict[str, Any]:
        """For a result's provenance, so that measuring it again does not lose them."""
        return {"level_anchors": list(self.anchors), "levels_estimated": self.estimated}


BY_READER = Numbering((READER,), estimated=False)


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
        dens = dens_within(masks["C1"], masks["C2"])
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
    for level, has_its_shape in (C1, is_atlas), (C2, is_axis):
        for index, (bone, below) in enumerate(itertools.pairwise(bones[:4])):
            if bone.voted_level < level + 1.5 and has_its_shape(bone.mask, below.mask):
                return index, level
    return None
