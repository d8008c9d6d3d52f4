"""Samples for the network that outlines the sac under a click, and the vessels around it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk
import torch
from scipy import ndimage
from torch import Tensor

from neurospine.aneurysm.inputs import CLICK_SIGMA_VOXELS, Levels
from neurospine.errors import InputError
from neurospine.images import Grid, Mask, Scan, resample
from neurospine.parallel import in_threads
from neurospine.training.augment import ANY_ANGLE, View, blur, coordinates, pose, ramp, some_points
from neurospine.training.chance import Chance
from neurospine.training.recipes.base import Batch, Loader, Recipe, Sample, Scans
from neurospine.training.simulate.angiogram import angiogram, degrade
from neurospine.training.tensors import as_tensor

SOURCE_MM, SOURCE_VOXELS = 0.3, 128
VIEW_MM = 9, 56
HEALTHY_MM = 3
FLAT_NECK_MM, FLAT_NECK_ODDS = 0.1, 6
"""Sacs are measured above a plane, so those labelled that way are drawn more often than the rest."""
SAC, VESSEL = 1, 2


@dataclass(frozen=True)
class Shape:
    """`volume` holds the share of each voxel in the lumen and in the sac, then any real image."""

    volume: Tensor
    size_mm: float
    flat_neck: bool
    centre: np.ndarray
    clicks: np.ndarray
    dome: np.ndarray
    healthy: np.ndarray

    @classmethod
    def read(cls, scans: Scans, sac_mask: Mask, device: torch.device) -> Self:
        width_mm = np.ptp(sac_mask.grid.corners_ras(sac_mask.box), axis=0).max()
        reach_mm = max(SOURCE_MM * SOURCE_VOXELS / 2, width_mm)
        grid = Grid.around(sac_mask.centre_ras, SOURCE_MM, reach_mm)
        if "labels" in scans:
            lumen, sac = resample(scans["labels"] != 0, grid), resample(scans["labels"] == SAC, grid)
        else:
            lumen, sac = resample(scans["lumen"], grid), resample(scans["sac"], grid)
        own = resample(sac_mask.image(), grid)
        sac *= ndimage.maximum_filter(own > 0.1, 3)
        inside, vessel = own >= own.max() / 2, lumen - sac > 0.5
        box = ndimage.find_objects(ndimage.maximum_filter(inside, 5).view(np.uint8))[0]
        corner = [side.start for side in box]
        depth = ndimage.distance_transform_edt(inside[box])
        from_vessel = ndimage.distance_transform_edt(~vessel[box]) * inside[box]
        neck_mm = np.argwhere(inside[box] & ndimage.binary_dilation(vessel[box])) * SOURCE_MM
        channels = [np.maximum(lumen, sac), sac]
        if "image" in scans:
            levels = Levels.around(Scan(scans["image"], "the scan"), sac_mask.centre_ras)
            image = resample(scans["image"], grid, outside=levels.dark)
            levels = levels.inside(Mask.from_array(inside, grid), image)
            if levels.contrast <= 0:
                raise InputError(
                    "A labelled sac is no brighter than its surroundings. Give a bright-blood angiogram."
                )
            channels.append((image - levels.dark) / levels.contrast)
        return cls(
            volume=as_tensor(np.stack(channels), device).half(),
            size_mm=width_mm,
            flat_neck=len(neck_mm) > 3 and np.linalg.eigvalsh(np.cov(neck_mm.T))[0] < FLAT_NECK_MM**2,
            centre=np.argwhere(inside).mean(0),
            clicks=some_points(depth >= 0.2 * depth.max()) + corner,
            dome=some_points((depth < 2) & (from_vessel >= 0.5 * from_vessel.max())) + corner,
            healthy=some_points((lumen > 0.9) & ~_near_any_sac(scans, grid)),
        )


class AneurysmRecipe(Recipe):
    regions = "lumen", "sac"
    gpu_batches = (Batch(64, 8),)
    cpu_batches = (Batch(64, 2),)

    def __init__(self, cases: Sequence[Loader], device: torch.device) -> None:
        self._shapes = [
            shape for found in in_threads(lambda load: _read(load(), device), cases) for shape in found
        ]
        self._odds = [
            shape.size_mm**-0.3 * (FLAT_NECK_ODDS if shape.flat_neck else 1) for shape in self._shapes
        ]
        self._device = device

    def draw(self, chance: Chance, side: int) -> Sample:
        shape = chance.pick(self._shapes, self._odds)
        real = len(shape.volume) > 2 and chance.happens(0.7)
        healthy = chance.happens(0.09) and len(shape.healthy) > 0
        # The first pass knows nothing of the sac's size; later ones take about three times it.
        first_pass = chance.happens(0.6 if healthy else 0.25)
        view_mm = chance.factor(14, 36) if first_pass else shape.size_mm * chance.factor(1.7, 4.2)
        step_mm = float(np.clip(view_mm, *VIEW_MM)) / side
        click = chance.row(shape.healthy if healthy else shape.clicks)
        matrix = pose(chance, step_mm / SOURCE_MM, ANY_ANGLE, flips=(0,), stretch=0.2)
        centre = click if first_pass or healthy or chance.happens(0.3) else shape.centre
        centre = centre + matrix @ chance.offset(side / 10) * chance.happens(0.6)
        view = View(side, centre, matrix).warped(chance, 0.07)
        patch = view.read(blur(shape.volume.float(), 0.8) if step_mm > 0.5 else shape.volume)
        lumen, sac, click = patch[:1], patch[1:2], view.to_patch(click)[0]
        if real:
            image = patch[2:]
        else:
            if chance.happens(0.2):
                lobe, middle = _lobe(chance, shape, view, step_mm)
                lobe *= 1 - ramp(blur(lumen - sac, 1), 0.02, 0.2)
                lumen, sac = torch.maximum(lumen, lobe), torch.maximum(sac, lobe)
                click = middle if chance.happens(0.3) and not healthy else click
            lumen = self._with_passing_vessels(chance, lumen, sac, step_mm)
            image = angiogram(chance, lumen, sac, step_mm)
        return _sample(degrade(chance, image, step_mm), click, lumen, sac * (not healthy))

    def examples(self, side: int) -> Iterator[Sample]:
        for index, shape in enumerate(self._shapes):
            step_mm = float(np.clip(3 * shape.size_mm, *VIEW_MM)) / side
            view = View(side, shape.centre, np.eye(3) * step_mm / SOURCE_MM)
            lumen, sac, *real = view.read(shape.volume).split(1)
            image = real[0] if real else angiogram(Chance(index, self._device), lumen, sac, step_mm)
            yield _sample(image, view.to_patch(shape.clicks[0])[0], lumen, sac)

    def _with_passing_vessels(self, chance: Chance, lumen: Tensor, sac: Tensor, step_mm: float) -> Tensor:
        """Other patients' vessels, without their sacs, pass by and sometimes touch this one."""
        for _ in range(chance.pick([0, 1, 2], [2, 2, 1])):
            donor = chance.pick(self._shapes)
            matrix = pose(chance, step_mm / SOURCE_MM * chance.factor(1, 3), ANY_ANGLE)
            view = View(lumen.shape[-1], donor.centre + chance.offset(34), matrix)
            other = blur(view.read(donor.volume[:2]), 0.5)
            room = 1 - ramp(blur(sac, 1.5), 0, chance.pick([0.5, 0.1]))
            lumen = torch.maximum(lumen, (other[:1] - 2 * blur(other[1:], 1)) * room)
        return lumen


def _all_sacs(scans: Scans) -> sitk.Image:
    return scans["labels"] == SAC if "labels" in scans else scans["sac"] > 0.5


def _read(scans: Scans, device: torch.device) -> list[Shape]:
    """Each aneurysm of a case, leaving out specks."""
    parts = Mask.from_image(_all_sacs(scans)).parts()
    return [Shape.read(scans, part, device) for part in parts if part is parts[0] or part.volume_mm3 > 2]


def _near_any_sac(scans: Scans, grid: Grid) -> np.ndarray:
    return ndimage.maximum_filter(
        resample(_all_sacs(scans), grid) > 0.3, 2 * round(HEALTHY_MM / SOURCE_MM) + 1
    )


def _lobe(chance: Chance, shape: Shape, view: View, step_mm: float) -> tuple[Tensor, np.ndarray]:
    """A second lobe that buds from the dome, and the voxel at its middle."""
    bud, centre = view.to_patch(np.stack([chance.row(shape.dome), shape.centre]))
    radius = shape.size_mm * chance.uniform(0.14, 0.34) / step_mm
    middle = bud + (bud - centre) / (np.linalg.norm(bud - centre) + 1e-6) * radius * chance.uniform(0.1, 0.7)
    z, y, x = (axis * chance.factor(0.85, 1.2) for axis in coordinates(view.side, middle, chance.device))
    edge = max(0.6, SOURCE_MM / step_mm * 0.7)
    return ramp(radius - (z * z + y * y + x * x).sqrt(), -edge, edge), middle


def click_channel(side: int, click: np.ndarray, device: torch.device) -> Tensor:
    """A bell around the clicked voxel, as at inference."""
    z, y, x = (
        (-axis * axis / (2 * CLICK_SIGMA_VOXELS**2)).exp() for axis in coordinates(side, click, device)
    )
    return z * y * x


def _sample(image: Tensor, click: np.ndarray, lumen: Tensor, sac: Tensor) -> Sample:
    """Voxels weigh more where a surface passes through them, and most at the neck."""
    target = torch.cat([lumen, sac])
    near = blur(torch.cat([sac, lumen - sac]), 2)
    weight = 1 + 8 * target * (1 - target) + 12 * near[:1] * near[1:] * lumen
    return Sample(torch.cat([image, click_channel(image.shape[-1], click, image.device)]), target, weight)
