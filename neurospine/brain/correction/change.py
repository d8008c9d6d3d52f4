"""A correction as the voxels that it changes, so that it can be applied and undone beside other edits."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neurospine.brain.geometry.rano import Diameters
from neurospine.brain.measurements import Measurements
from neurospine.brain.regions import REGIONS
from neurospine.brain.result import BrainResult
from neurospine.classic.seeded import Seeds
from neurospine.classic.seeded.seeds import touching
from neurospine.images import Mask

Masks = Mapping[str, Mask]


def outer_regions(region: str, among: Iterable[str]) -> list[str]:
    """The region and those that hold it."""
    return [name for name in among if list(REGIONS).index(name) <= list(REGIONS).index(region)]


def inner_regions(region: str, among: Iterable[str]) -> list[str]:
    """The region and those that it holds."""
    return [name for name in among if region in outer_regions(name, REGIONS)]


@dataclass(frozen=True)
class Change:
    """`added` and `removed` have a mask for each region. `seeds` is what the reader marked, in `region`."""

    description: str
    region: str
    seeds: Seeds
    added: Masks
    removed: Masks

    def __bool__(self) -> bool:
        return any(self.added.values()) or any(self.removed.values())

    def apply(self, masks: Masks) -> dict[str, Mask]:
        return {name: (mask - self.removed[name]) | self.added[name] for name, mask in masks.items()}

    def reversed(self) -> Self:
        """The change that undoes this one, and nothing that was done since."""
        return replace(self, description=f"undid: {self.description}", added=self.removed, removed=self.added)

    def sparing(self, masks: Masks, unedited: Masks) -> Self:
        """Without the voxels in which `masks` were edited by hand, unless the seeds lie on that very edit."""

        def edits(first: Masks, second: Masks, regions: list[str], seeds: Mask) -> Mask:
            edited = Mask.union([first[name] - second[name] for name in regions], seeds.grid)
            return edited - touching(edited, seeds)

        added, removed = {}, {}
        for name, mask in masks.items():
            erased = edits(unedited, masks, outer_regions(name, masks), self.seeds.inside)
            painted = edits(masks, unedited, inner_regions(name, masks), self.seeds.outside)
            added[name] = self.added[name] - mask - erased
            removed[name] = (self.removed[name] & mask) - painted
        return replace(self, added=added, removed=removed)

    def unedited_after(self, unedited: Masks) -> dict[str, Mask]:
        """The next `unedited` for `sparing`. It contradicts the seeds, so that they count as edits."""
        masks = self.apply(unedited)
        return masks | {self.region: (masks[self.region] - self.seeds.inside) | self.seeds.outside}

    def applied_to(self, result: BrainResult) -> BrainResult:
        """The corrected result, measured afresh. Diameters placed by hand stay while their lesion does."""
        corrected = BrainResult.from_masks(
            self.apply(result.masks),
            run_notes=(*result.run_notes, note_on([self.description])),
            provenance=replace(result.provenance, edited=True),
            images=result.images,
        )
        measurements = corrected.measurements
        for pair in result.measurements.diameters:
            if pair.manual:
                measurements = _with_manual(measurements, pair, corrected.segments[0].mask.parts())
        return replace(corrected, measurements=measurements)


def _with_manual(measurements: Measurements, manual: Diameters, lesions: list[Mask]) -> Measurements:
    along = np.linspace(*manual.longest_ends_ras, 9)
    rivals = [
        pair
        for lesion, mask in zip(measurements.lesions, lesions, strict=True)
        for pair in lesion.diameters
        if pair.region == manual.region and any(map(mask.contains, along))
    ]
    if not rivals:
        return measurements
    nearest = min(rivals, key=lambda pair: math.dist(np.mean(pair.longest_ends_ras, 0), along.mean(0)))
    return measurements.with_diameters(replace(manual, name=nearest.name))


def note_on(descriptions: Iterable[str]) -> str:
    return f"The reader {'; '.join(dict.fromkeys(descriptions))}."
