"""How data sets code a glioma's tissues as label values, and which tissues make WT, TC and ET."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from neurospine.errors import InputError
from neurospine.images import Grid, Mask

GLIOMA_REGIONS = "WT", "TC", "ET"


@dataclass(frozen=True)
class Convention:
    name: str
    oedema: int
    necrosis: int
    enhancing: int
    cavity: int | None = None

    @property
    def values(self) -> set[int]:
        return {self.oedema, self.necrosis, self.enhancing, self.cavity or self.oedema}

    def value_of(self, region: str) -> int:
        """The value of the tissue that a region has and the next one in lacks."""
        return {"WT": self.oedema, "TC": self.necrosis, "ET": self.enhancing}[region]

    def regions(self, masks: Mapping[int, Mask], grid: Grid) -> dict[str, Mask]:
        tissues = [masks.get(self.value_of(region), Mask.empty(grid)) for region in GLIOMA_REGIONS]
        return {region: Mask.union(tissues[depth:], grid) for depth, region in enumerate(GLIOMA_REGIONS)}

    def __str__(self) -> str:
        tissues = {self.necrosis: "necrosis", self.oedema: "oedema", self.enhancing: "enhancing"}
        tissues |= {self.cavity: "cavity, not scored"} if self.cavity else {}
        return f"{self.name} ({', '.join(f'{value} {tissues[value]}' for value in sorted(tissues))})"


BRATS_2021 = Convention("brats2021", oedema=2, necrosis=1, enhancing=4)
BRATS_2023 = Convention("brats2023", oedema=2, necrosis=1, enhancing=3)
BRATS_2024 = Convention("brats2024", oedema=2, necrosis=1, enhancing=3, cavity=4)
DECATHLON = Convention("decathlon", oedema=1, necrosis=2, enhancing=3)
GLIOMA_CONVENTIONS = {each.name: each for each in (BRATS_2021, BRATS_2023, BRATS_2024, DECATHLON)}

CONVENTIONS = ("auto", "brats", *GLIOMA_CONVENTIONS, "labels", "binary")
"""`brats` tells the year from the values, `labels` never groups them, and `binary` merges them all."""


def check_convention(requested: str) -> str:
    """A convention's name, however it was typed."""
    name = re.sub(r"[\W_]", "", requested.lower())
    if name not in CONVENTIONS:
        raise InputError(f"There is no convention {requested!r}. Choose from {', '.join(CONVENTIONS)}.")
    return name


def choose_convention(masks: Mapping[int, Mask], requested: str, name: str) -> Convention:
    """The requested convention if it is a particular one, or else the one that the values point to."""
    values = {value for value, mask in masks.items() if mask}
    convention = GLIOMA_CONVENTIONS.get(requested) or _inferred(values, masks, name)
    if strays := sorted(values - convention.values):
        raise InputError(
            f"{name} has the label {strays[0]}, which {convention} lacks. Name another convention."
        )
    return convention


def _inferred(values: set[int], masks: Mapping[int, Mask], name: str) -> Convention:
    if {3, 4} <= values:
        return BRATS_2024
    if {1, 4} <= values:
        return BRATS_2021
    if 4 in values:
        raise InputError(
            f"Label 4 in {name} may be enhancing tumour or a resection cavity. "
            "Name the convention: brats2021 for tumour, brats2024 for a cavity."
        )
    if {1, 2, 3} == values and _exposed_fraction(masks, 2) < 0.05 and _exposed_fraction(masks, 1) > 0.5:
        raise InputError(
            f"Label 1 surrounds label 2 in {name}, so it may be the oedema. "
            "Name the convention: decathlon if it is, brats2023 if not."
        )
    return BRATS_2023


def _exposed_fraction(masks: Mapping[int, Mask], value: int) -> float:
    """The share of the whole tumour's outer surface that has this label."""
    whole = Mask.union(list(masks.values()), masks[value].grid)
    surface = whole.voxels & ~ndimage.binary_erosion(whole.voxels)
    return float(np.mean(masks[value].within(whole.box)[surface]))
