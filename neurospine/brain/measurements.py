"""Volumes and RANO diameters, of the whole tumour and of each lesion. No network is involved."""

import string
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from neurospine.brain.geometry.rano import Diameters, measure_diameters
from neurospine.brain.outlining.specks import MIN_ENHANCEMENT_ML
from neurospine.brain.regions import REGIONS, nested
from neurospine.images import Mask, Point


@dataclass(frozen=True)
class Region:
    """`volume_ml` is None where the region is not assessable."""

    volume_ml: float | None


@dataclass(frozen=True)
class Lesion:
    """A connected piece of tumour.

    It has diameters for each separate enhancing focus and, if none of those is measurable, for its WT.
    """

    number: int
    centre_ras: Point
    regions: dict[str, Region]
    diameters: tuple[Diameters, ...]


@dataclass(frozen=True)
class Measurements:
    """Lesions come largest first. The sums are over measurable diameters, and None if not assessable."""

    regions: dict[str, Region]
    lesions: tuple[Lesion, ...]
    enhancing_product_sum_mm2: float | None = field(init=False)
    t2_flair_product_sum_mm2: float | None = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "enhancing_product_sum_mm2", self._product_sum_mm2("ET"))
        object.__setattr__(self, "t2_flair_product_sum_mm2", self._product_sum_mm2("WT"))

    @property
    def diameters(self) -> list[Diameters]:
        return [pair for lesion in self.lesions for pair in lesion.diameters]

    def with_diameters(self, changed: Diameters) -> Self:
        """These measurements, with the diameters of that name replaced."""
        lesions = [
            replace(
                lesion, diameters=tuple(changed if d.name == changed.name else d for d in lesion.diameters)
            )
            for lesion in self.lesions
        ]
        return replace(self, lesions=tuple(lesions))

    def _product_sum_mm2(self, region: str) -> float | None:
        if self.regions[region].volume_ml is None:
            return None
        return sum(
            (pair.product_mm2 for pair in self.diameters if pair.region == region and pair.measurable), 0.0
        )


def measure(masks: Mapping[str, Mask]) -> Measurements:
    """Measure masks named WT, TC and ET. Leave out a region that is not assessable."""
    masks = nested(masks)
    lesions = [
        _measure_lesion(number, {name: mask & lesion for name, mask in masks.items()})
        for number, lesion in enumerate(next(iter(masks.values())).parts(), 1)
    ]
    return Measurements(_volumes(masks), tuple(lesions))


def _volumes(masks: Mapping[str, Mask]) -> dict[str, Region]:
    return {name: Region(masks[name].volume_ml if name in masks else None) for name in REGIONS}


def _measure_lesion(number: int, masks: Mapping[str, Mask]) -> Lesion:
    foci = enhancing_foci(masks)
    suffixes = string.ascii_lowercase if len(foci) > 1 else [""]
    diameters = [
        measure_diameters(focus, f"{number}{suffix} ET", "ET")
        for focus, suffix in zip(foci, suffixes, strict=False)
    ]
    if "WT" in masks and not any(pair.measurable for pair in diameters):
        diameters.append(measure_diameters(masks["WT"], f"{number} WT", "WT"))
    return Lesion(number, next(iter(masks.values())).centre_ras, _volumes(masks), tuple(diameters))


def enhancing_foci(masks: Mapping[str, Mask]) -> list[Mask]:
    """The enhancement of each separate core, largest first: the pieces of one broken rim are one focus."""
    if not (enhancing := masks.get("ET")):
        return []
    cores = masks.get("TC", enhancing).parts()
    largest, *others = sorted((core & enhancing for core in cores), key=lambda focus: -focus.count)
    return [largest, *(focus for focus in others if focus.volume_ml >= MIN_ENHANCEMENT_ML)]
