"""What a result shows: a sac for each aneurysm and the vessels around them; and the lines on a sac."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from neurospine.aneurysm.geometry.neck import Neck
from neurospine.images import Mask
from neurospine.results import Code, SegmentKind, Terminology
from neurospine.results.terminology import ALTERED_STRUCTURE, ANATOMICAL_STRUCTURE, BRAIN

SAC_LABEL, SAC_COLOUR = 1, "#f0527a"
SAC_TERMINOLOGY = Terminology(ALTERED_STRUCTURE, Code("SCT", "128059003", "Cerebral aneurysm"), BRAIN)
VESSEL = SegmentKind(
    "Vessel",
    "Vessel",
    2,
    "#5fb0e6",
    Terminology(ANATOMICAL_STRUCTURE, Code("SCT", "88556005", "Cerebral artery"), BRAIN),
)

MAX_DIAMETER, HEIGHT, WIDTH, NECK = "Maximum diameter", "Height", "Width", "Neck"
LINE_COLOURS = {MAX_DIAMETER: "#ffffff", HEIGHT: "#8df59b", WIDTH: "#c9a7ff", NECK: "#ffc933"}

_SAC_PREFIX = "Aneurysm "
_SAME_SAC_SHARE = 0.5


def sac_name(number: int) -> str:
    return f"{_SAC_PREFIX}{number}"


def sac_number(name: str) -> int:
    digits = name.removeprefix(_SAC_PREFIX)
    if digits == name or not digits.isdecimal():
        raise ValueError(f"Expected masks named {VESSEL.name}, {sac_name(1)} and so on, but got {name!r}")
    return int(digits)


def recognise_name(text: str) -> str | None:
    """The segment that a reader means by "vessel", "aneurysm_2" and the like."""
    if numbered := re.fullmatch(r"aneurysm[\s_-]*(\d{1,4})", text.strip().lower()):
        return sac_name(int(numbered[1]))
    return VESSEL.name if text.strip().lower() == VESSEL.name.lower() else None


def kind_of(name: str) -> SegmentKind:
    return VESSEL if name == VESSEL.name else SegmentKind(name, name, SAC_LABEL, SAC_COLOUR, SAC_TERMINOLOGY)


def separated(masks: Mapping[str, Mask]) -> tuple[dict[str, Mask], Mask]:
    """The sacs that hold anything, in order, and the vessel without them."""
    if not masks:
        raise ValueError("Expected at least one mask")
    grid = next(iter(masks.values())).grid
    names = sorted(masks.keys() - {VESSEL.name}, key=sac_number)
    sacs = {name: masks[name].onto(grid) for name in names if masks[name]}
    vessel = masks.get(VESSEL.name, Mask.empty(grid)).onto(grid)
    return sacs, vessel - Mask.union(list(sacs.values()), grid)


@dataclass(frozen=True)
class Gathered:
    """The sacs of several clicks, each once, their necks, and the lumen, which may or may not hold them."""

    sacs: Mapping[str, Mask]
    necks: Mapping[str, Neck]
    lumen: Mask

    @property
    def masks(self) -> dict[str, Mask]:
        return {**self.sacs, VESSEL.name: self.lumen - self._all_sacs}

    def twin_of(self, sac: Mask) -> str | None:
        """The name of the sac that this one mostly is, or mostly holds."""
        twins = (
            name
            for name, other in self.sacs.items()
            if (sac & other).count > _SAME_SAC_SHARE * min(sac.count, other.count)
        )
        return next(twins, None)

    def with_sac(self, sac: Mask, neck: Neck | None, name: str | None = None) -> Self:
        """With a further sac, or with the named one grown to hold it. No other sac loses a voxel."""
        name = name or sac_name(max(map(sac_number, self.sacs), default=0) + 1)
        before = self.sacs.get(name, Mask.empty(sac.grid))
        necks = {**self.necks, name: neck} if neck and sac.count > before.count else self.necks
        return replace(self, sacs={**self.sacs, name: before | (sac - self._all_sacs)}, necks=necks)

    def with_lumen(self, lumen: Mask) -> Self:
        return replace(self, lumen=self.lumen | lumen)

    @property
    def _all_sacs(self) -> Mask:
        return Mask.union(list(self.sacs.values()), self.lumen.grid)
