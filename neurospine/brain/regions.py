"""The three regions of a glioma, and the sequences without which each cannot be told."""

from collections.abc import Collection, Mapping

from neurospine.images import Mask
from neurospine.results import Code, SegmentKind, Terminology
from neurospine.results.terminology import ALTERED_STRUCTURE, BRAIN


def _kind(name: str, title: str, label_value: int, colour: str, code: Code) -> SegmentKind:
    return SegmentKind(name, title, label_value, colour, Terminology(ALTERED_STRUCTURE, code, BRAIN))


REGIONS = {
    "WT": _kind("WT", "Whole tumour", 2, "#3fc1a5", Code("SCT", "108369006", "Neoplasm")),
    "TC": _kind("TC", "Tumour core", 1, "#f0527a", Code("SCT", "4147007", "Mass")),
    "ET": _kind("ET", "Enhancing tumour", 3, "#ffc933", Code("NCIt", "C113842", "Enhancing Lesion")),
}
"""From the outermost in, which is also the order in which their label values are painted."""

NEEDED_SEQUENCES = {"WT": ("t2", "flair"), "TC": ("t1c",), "ET": ("t1c",)}
"""A region is assessable with any one of its sequences."""


def assessable_regions(sequences: Collection[str]) -> list[str]:
    return [name for name, needed in NEEDED_SEQUENCES.items() if any(one in sequences for one in needed)]


def nested(masks: Mapping[str, Mask]) -> dict[str, Mask]:
    """The regions from the outermost in, each grown to hold those inside it."""
    if not masks or not masks.keys() <= REGIONS.keys():
        raise ValueError(f"Expected masks named WT, TC or ET, but got {list(masks)}")
    names = [name for name in REGIONS if name in masks]
    grid = masks[names[0]].grid
    return {
        name: Mask.union([masks[inner].onto(grid) for inner in names[depth:]], grid)
        for depth, name in enumerate(names)
    }
