"""The bones of the spine: their names, label values, colours and usual sizes, and how they were counted."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from neurospine.errors import InputError
from neurospine.images import Mask
from neurospine.results import Code, SegmentKind, Terminology
from neurospine.results.terminology import ANATOMICAL_STRUCTURE

C1, C2, C7, L1, L5, L6, SACRUM = 1, 2, 7, 20, 24, 25, 26
"""VerSe's label values, which count from the head down."""

SACRUM_NAME = "Sacrum"
NAMES = (
    *(f"{letter}{n}" for letter, count in (("C", 7), ("T", 12), ("L", 6)) for n in range(1, count + 1)),
    SACRUM_NAME,
)

USUAL_GAP_MM = np.array(
    [15, 18, 19, 16, 16.5, 17, 18, 19.5,
     21.5, 22.5, 22.5, 23, 24, 24.5, 25, 25, 26, 28, 30, 31, 32, 33.5, 33.5, 31, 32, 32]
)  # fmt: skip
"""By label value: from a vertebra's centre of mass to the next one's. Medians of 42 adult spines."""

USUAL_VOLUME_ML = np.array(
    [15, 15, 20, 13, 13, 13, 15, 19, 23, 24, 24, 24, 26, 28, 30, 33, 35, 39, 43, 47, 50, 57, 63, 66, 66, 70]
)  # fmt: skip

_SNOMED = [
    14806007, 39976000, 113205007, 5329002, 36978003, 36054005, 87391001,
    64864005, 53733008, 1626008, 73071006, 56401006, 45296009, 62487009, 11068009, 82687006, 7610001,
    12989004, 23215003,
    66794005, 14293000, 36470004, 11994002, 49668003,
]  # fmt: skip
_COLOURS = "#f2a541", "#4fb8e8", "#ef6f8e", "#6fcf7f", "#b392f0", "#e8dd5a"


def _kind(value: int, name: str) -> SegmentKind:
    if value == SACRUM:
        title, colour, code = name, "#d9c7a7", Code("SCT", "54735007", "Sacrum")
    else:
        title, colour = f"{name} vertebra", _COLOURS[value % len(_COLOURS)]
        code = (
            Code("SCT", "51282000", "Vertebra")
            if value == L6
            else Code("SCT", str(_SNOMED[value - 1]), title)
        )
    return SegmentKind(name, title, value, colour, Terminology(ANATOMICAL_STRUCTURE, code))


LEVELS = {name: _kind(value, name) for value, name in enumerate(NAMES, 1)}
"""From the head down."""

BONE = SegmentKind(
    "Bone",
    "Bone",
    1,
    "#f1d691",
    Terminology(Code("SCT", "85756007", "Tissue"), Code("SCT", "272673000", "Bone")),
)
"""The one segment that the field gives without its prior."""

KINDS = {BONE.name: BONE} | LEVELS


READER = "reader"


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


def in_order(masks: Mapping[str, Mask]) -> dict[str, Mask]:
    """The masks that hold anything, from the head down."""
    if unknown := masks.keys() - KINDS.keys():
        raise InputError(f"{min(unknown)!r} is not a level. Name segments C1 to L6, Sacrum or Bone.")
    return {name: masks[name] for name in KINDS if masks.get(name)}


def value_of(name: str) -> int:
    return LEVELS[name].label_value


def name_of(value: int) -> str:
    return NAMES[value - 1]


def recognise_level(text: str) -> str | None:
    """The level that a name such as "l 4", "Th12", "L3 vertebra" or "S1" stands for."""
    name = re.sub(r"VERTEBRAE?|[\s_-]", "", text.upper())
    name = re.sub(r"^(TH|D)(?=\d)", "T", name)
    if name in ("SACRUM", "S1"):
        return SACRUM_NAME
    return name if name in LEVELS else None


def by_level(named: Iterable[tuple[str, Mask]]) -> tuple[dict[str, Mask], list[str]]:
    """Masks under names as a reader may have typed them, by level or Bone; and the names that are neither."""
    masks: dict[str, Mask] = {}
    strays = []
    for text, mask in named:
        name = BONE.name if text.strip().lower() == BONE.name.lower() else recognise_level(text)
        if mask and name in masks:
            raise InputError(f"Two segments are named {name}. Rename one, or join them.")
        if mask and name:
            masks[name] = mask
        elif mask:
            strays.append(text)
    return in_order(masks), strays


def check_level(text: str) -> str:
    if name := recognise_level(text):
        return name
    raise InputError(f"{text!r} is not a level. Give C1 to C7, T1 to T12, L1 to L6 or Sacrum.")
