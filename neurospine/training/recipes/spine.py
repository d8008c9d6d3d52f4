"""Samples for the network that finds spinal bone, each vertebra's centre and its level."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from neurospine.images import Grid, Mask, resample
from neurospine.parallel import in_threads
from neurospine.spine.inputs import (
    AIR_HU,
    DENSEST_HU,
    LEVEL_UNIT,
    MIDDLE_LEVEL,
    OFFSET_UNIT_VOXELS,
    SURVEY_SPACING_MM,
)
from neurospine.spine.levels import C1, C2, C7, SACRUM
from neurospine.training.augment import View, blur, coordinates, pose, ramp
from neurospine.training.chance import Chance
from neurospine.training.losses import region_loss
from neurospine.training.recipes.base import Batch, Loader, Recipe, Sample, Scans
from neurospine.training.simulate.ct import Scanner
from neurospine.training.tensors import as_tensor

SOURCE_MM, CONTEXT_MM = 1.0, 130
T13, UNNAMED, OTHER_BONE = 28, 99, 100
USUAL_VERTEBRA_MM3 = 35_000


@dataclass(frozen=True)
class Column:
    """A case on an isotropic grid. `names` holds each voxel's vertebra, and any organ map.

    `volume` holds the spine's share of each voxel, then with a real scan its HU above air and where its
    labels are not to be trusted; without one, how deep in any bone the voxel is.
    """

    volume: Tensor
    names: Tensor
    real: bool
    centres: dict[int, np.ndarray]
    volumes_mm3: dict[int, float]

    @classmethod
    def read(cls, scans: Scans, device: torch.device) -> Self:
        labels, native = sitk.GetArrayViewFromImage(scans["labels"]), Grid.of(scans["labels"])
        boxes = ndimage.find_objects(labels)
        bones = {n: Mask.from_array(labels[box] == n, native, box) for n, box in enumerate(boxes, 1) if box}
        column = Mask.union([mask for value, mask in bones.items() if value != OTHER_BONE], native)
        grid = Grid.around(
            native.corners_ras(native.box_around(native.corners_ras(column.box), CONTEXT_MM)), SOURCE_MM
        )
        depth, names, spine = _softened(bones, grid)
        if "ct" in scans:
            ct = resample(scans["ct"], grid, outside=AIR_HU).clip(AIR_HU, 3000) - AIR_HU
            doubt = resample(scans["ignore"] != 0, grid) if "ignore" in scans else np.zeros_like(ct)
            channels = [resample(column.image(), grid), ct, doubt]
        else:
            channels = [(2 * spine - 0.5).clip(0, 1), depth]
        organs = [resample(scans["organs"], grid, "nearest")] if "organs" in scans else []
        named = {value: mask for value, mask in bones.items() if value != OTHER_BONE}
        return cls(
            volume=as_tensor(np.stack(channels), device).half(),
            names=as_tensor(np.stack([names, *organs]), device).to(torch.uint8),
            real="ct" in scans,
            centres={value: grid.to_index(mask.centre_ras) for value, mask in named.items()},
            volumes_mm3={value: mask.volume_mm3 for value, mask in named.items()},
        )

    def anchor(self, chance: Chance) -> int:
        """A vertebra to look at. The first two are unlike the rest, so they are chosen more often."""
        values = list(self.centres)
        return chance.pick(values, [4 if value <= C2 else 1 for value in values])


class SpineRecipe(Recipe):
    regions = "spine", "sacrum"
    gpu_batches = (Batch(96, 4),)
    cpu_batches = (Batch(64, 2),)

    def __init__(self, cases: Sequence[Loader], device: torch.device) -> None:
        self._columns = in_threads(lambda load: Column.read(load(), device), cases)
        real = [column for column in self._columns if column.real]
        self._whole = [column for column in self._columns if not column.real and len(column.names) > 1]
        bare = [column for column in self._columns if not column.real and len(column.names) == 1]
        groups = [(real, 5), (self._whole, 2.5), (bare, 3.5)]
        self._groups, self._odds = zip(*[group for group in groups if group[0]], strict=True)
        self._device = device

    def draw(self, chance: Chance, side: int) -> Sample:
        group = chance.pick(self._groups, self._odds)
        column = chance.pick(
            group, [0.5 if UNNAMED in c.centres else 2 if C1 in c.centres else 1 for c in group]
        )
        step_mm = chance.factor(1.05, 1.5) if chance.happens(0.76) else chance.factor(2.5, 3.4)
        anchor, shape = column.anchor(chance), np.array(column.volume.shape[1:])
        centre = column.centres[anchor] + chance.offset(side / 4.4 * step_mm / SOURCE_MM)
        if anchor == UNNAMED:
            centre[0] = chance.uniform(0, shape[0])
        if chance.happens(0.1):
            centre = chance.numbers.uniform(0, shape)
        matrix = pose(chance, step_mm / SOURCE_MM, chance.pick([6, 12, 25]), flips=(2,), stretch=0.13)
        view = View(side, centre, matrix).warped(chance, 0.07)
        scanner, patch, names = (
            Scanner(chance, side, step_mm),
            view.read(column.volume),
            view.read(column.names, "nearest"),
        )
        hu = (
            scanner.vary(patch[1:2] + AIR_HU, patch[:1])
            if column.real
            else self._simulate(scanner, patch, names)
        )
        fixed = [
            column.centres[n]
            for n in range(anchor - 1, anchor + 2)
            if n in column.centres and C7 < n < SACRUM
        ]
        if fixed and chance.happens(0.1):
            hu = scanner.implant(hu, view.to_patch(np.stack(fixed)))
        seen = scanner.field_of_view()
        patch[:1] *= seen
        return _sample(column, view, torch.where(seen, scanner.acquire(hu), AIR_HU), patch, names)

    def examples(self, side: int) -> Iterator[Sample]:
        for index, column in enumerate(self._columns):
            scanner = Scanner(Chance(index, self._device), side, SURVEY_SPACING_MM)
            for centre in list(column.centres.values())[::4]:
                view = View(side, centre, np.eye(3) * SURVEY_SPACING_MM / SOURCE_MM)
                patch, names = view.read(column.volume), view.read(column.names, "nearest")
                hu = patch[1:2] + AIR_HU if column.real else self._simulate(scanner, patch, names)
                yield _sample(column, view, hu, patch, names)

    @staticmethod
    def loss(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
        error = functional.smooth_l1_loss(logits[:, 2:], target[:, 2:], reduction="none", beta=0.05)
        # The offset from head to foot is what separates neighbours.
        error = error[:, :1] + 0.3 * error[:, 1:3].sum(1, keepdim=True) + 0.5 * error[:, 3:]
        placing = (error * weight[:, 2:3]).sum() / (weight[:, 2:3].sum() + 100)
        return region_loss(logits[:, :2], target[:, :2], weight[:, :2]) + 0.8 * placing

    def _simulate(self, scanner: Scanner, patch: Tensor, names: Tensor) -> Tensor:
        spine, depth = patch.split(1)
        if len(names) > 1:
            return scanner.simulate(depth, names[1:])
        if self._whole:  # borrow ribs and hips
            donor, chance = scanner.chance.pick(self._whole), scanner.chance
            view = View(
                scanner.side,
                donor.centres[donor.anchor(chance)],
                pose(chance, scanner.step_mm / SOURCE_MM, 15),
            )
            other_spine, other_depth = view.read(donor.volume).split(1)
            depth = torch.maximum(
                depth, other_depth * (blur(other_spine, 2) < 0.02) * (blur(spine, 1.5) < 0.1)
            )
        return scanner.simulate(depth, None)


def _softened(bones: dict[int, Mask], grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Blur each bone alone, so that joints stay open: the strongest, its label, and the spine's sum."""
    strongest, names, spine = np.zeros((3, *grid.shape), np.float32)
    for value, mask in bones.items():
        box = grid.box_around(mask.grid.corners_ras(mask.box), 4 * SOURCE_MM)
        share = ndimage.gaussian_filter(resample(mask.image(), grid.cropped(box)), 0.85)
        names[box][share > np.maximum(strongest[box], 0.02)] = value if value <= T13 else 0
        strongest[box] = np.maximum(strongest[box], share)
        spine[box] += share * (value != OTHER_BONE)
    return strongest, names, spine


def scaled_ct(hu: Tensor) -> Tensor:
    """The network's input, as at inference."""
    return torch.asinh(hu.clamp(AIR_HU, DENSEST_HU) / 250)


def _sample(column: Column, view: View, hu: Tensor, patch: Tensor, names: Tensor) -> Sample:
    """Small vertebrae weigh more in the loss on centres and levels, since they have fewer voxels."""
    table = np.zeros((5, T13 + 1))
    for value in column.centres.keys() - {SACRUM, UNNAMED}:
        level = 19.5 if value == T13 else value
        emphasis = np.clip(USUAL_VERTEBRA_MM3 / column.volumes_mm3[value], 0.5, 4) ** 0.5 * (
            2 if value <= C2 else 1
        )
        table[:, value] = (
            *view.to_patch(column.centres[value])[0],
            (level - MIDDLE_LEVEL) / LEVEL_UNIT,
            emphasis,
        )
    spine, placing = patch[:1], as_tensor(table, hu.device)[:, names[0].long()]
    for axis, position in enumerate(coordinates(view.side, [0, 0, 0], hu.device)):
        placing[axis] = (placing[axis] - position[0]) / OFFSET_UNIT_VOXELS
    trust = 1 - ramp(patch[2:], 0, 0.5) if column.real else torch.ones_like(spine)
    target = torch.cat([spine, spine * (names[:1] == SACRUM), placing[:4]])
    return Sample(scaled_ct(hu), target, torch.cat([trust, trust, placing[4:] * (spine > 0.5)]))
