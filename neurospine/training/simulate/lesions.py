"""Lesions to add to a brain: small enhancing foci, which are tumour, and plaques, which are not.

Images are T1, T1c, T2 and FLAIR, z-scored within the brain. Regions are WT, TC and ET.
"""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from neurospine.training.augment import ANY_ANGLE, View, blur, coordinates, grain, pose, ramp, waves
from neurospine.training.chance import Chance
from neurospine.training.tensors import as_array

T1, T1C, T2, FLAIR = range(4)
DONOR_SIDE, DONOR_CORE_VOXELS = 56, 24
LEAST_ENHANCING_SHARE = 0.3


def miniature(images: Tensor, regions: Tensor) -> Tensor | None:
    """A study's largest core at a standard size, with its regions; None unless it clearly enhances."""
    core, enhancing = as_array(regions[1:] > 0.5)
    parts, count = ndimage.label(core)
    if not count:
        return None
    core = parts == np.bincount(parts[core]).argmax()
    if enhancing[core].mean() < LEAST_ENHANCING_SHARE:
        return None
    points = np.argwhere(core)
    step = (np.ptp(points, axis=0).max() + 1) / DONOR_CORE_VOXELS
    view = View(DONOR_SIDE, (points.min(0) + points.max(0)) / 2, step * np.eye(3))
    return view.read(blur(torch.cat([images, regions]), max(0.1, 0.3 * step)))


def _varied_focus(chance: Chance, donor: Tensor) -> tuple[Tensor, Tensor]:
    """A ring or a solid nodule, with none, some or all of its oedema."""
    images, (whole, core, enhancing) = donor[:4].clone(), donor[4:].split(1)
    rim = (images * enhancing).sum((1, 2, 3), keepdim=True) / enhancing.sum()
    if chance.happens(0.4):
        images = torch.lerp(images, rim + 0.3 * (images - rim), core)
        enhancing = core
    images[T1C] += (
        (rim[T1C] * chance.factor(0.8, 1.5)).clamp(min=chance.uniform(1.2, 2.5)) - rim[T1C]
    ) * enhancing[0]
    z, y, x = coordinates(DONOR_SIDE, [(DONOR_SIDE - 1) / 2] * 3, chance.device)
    reach = 1 - ramp((z * z + y * y + x * x).sqrt(), 0.4 * DONOR_SIDE, 0.48 * DONOR_SIDE)
    oedema = chance.pick(["none", "some", "all"], [1, 2, 2])
    if oedema != "all":
        whole = whole * ramp(blur(core, chance.uniform(1.5, 5)), 0.03, 0.1) * (oedema == "some")
    return images, torch.cat([torch.maximum(whole, core), core, enhancing]) * reach


def graft_focus(
    chance: Chance, images: Tensor, regions: Tensor, room: Tensor, donor: Tensor, at: np.ndarray, core: float
) -> Tensor:
    """Blend in a focus whose core is `core` voxels across, where `room` allows. Returns where it went."""
    side, step = images.shape[-1], DONOR_CORE_VOXELS / core
    box_side = min(side, int(DONOR_SIDE / step) + 4)
    corner = np.round(at - box_side / 2).clip(0, side - box_side).astype(int)
    box = (slice(None), *map(slice, corner, corner + box_side))
    matrix = pose(chance, step, ANY_ANGLE, flips=(0,), stretch=0.15)
    centre = (DONOR_SIDE - 1) / 2 + matrix @ (corner + (box_side - 1) / 2 - at)
    softened = blur(torch.cat(_varied_focus(chance, donor)), chance.uniform(0.1, 0.55) * step)
    focus = View(box_side, centre, matrix).read(softened)
    opacity = ramp(blur(focus[4:5], chance.uniform(0.3, 1)), 0.05, chance.uniform(0.4, 0.9)) * room[box]
    images[box] = torch.lerp(images[box], focus[:4], opacity)
    regions[box] = torch.maximum(regions[box], (focus[4:] * room[box])[: len(regions)])
    place = torch.zeros_like(room)
    place[box] = ramp(blur(focus[5:6], 1.5), 0.02, 0.15) * room[box]
    return place


def white_matter(images: Tensor, brain: Tensor, tumour: Tensor, step_mm: float) -> Tensor:
    """Where plaques may lie: 0.4 in healthy white matter, rising to 1 beside the ventricles."""
    tissue = blur((images[T1] - images[T2]).clamp(-3, 3)[None] * brain, 1 / step_mm)
    surroundings = blur(tissue, 10 / step_mm) / blur(brain, 10 / step_mm).clamp(min=0.1)
    depth = blur(brain, 8 / step_mm)
    ventricles = ((tissue < -2) & (depth > 0.995)).float()
    white = ramp(tissue - surroundings, 0, 0.4) * ramp(depth, 0.85, 0.95)
    healthy = 1 - ramp(blur(tumour, 5 / step_mm), 0.005, 0.03)
    return white * healthy * (0.4 + 0.6 * ramp(blur(ventricles, 5 / step_mm), 0.005, 0.1))


def add_plaques(chance: Chance, images: Tensor, white: Tensor, step_mm: float) -> Tensor:
    """Scatter bright, non-enhancing lesions like those of multiple sclerosis. Returns where they went."""
    side = images.shape[-1]
    tendency = grain(chance, side, chance.factor(2, 6) / step_mm)
    tendency += 0.4 * waves(chance, side, side * step_mm / 5) + chance.uniform(0.3, 2.4) * ramp(white, 0.4, 1)
    plaques = ramp(tendency - chance.uniform(1.2, 2.3), 0, chance.uniform(0.2, 0.9)) * ramp(white, 0.05, 0.3)
    plaques = blur(plaques, chance.uniform(0.5, 1.1) / step_mm)
    strength = (1 + 0.35 * waves(chance, side, side * step_mm / 15)) * plaques
    darkening = chance.factor(0.4, 2.4)
    change = [-darkening, -darkening * chance.uniform(0.4, 1), chance.uniform(1, 2.8), chance.uniform(1.3, 4)]
    images += strength * chance.channels(change)
    return ramp(plaques, 0.05, 0.4)


def vary_tumour(chance: Chance, images: Tensor, regions: Tensor) -> None:
    """Change how a tumour looks: its enhancement weaker, patchy or gone, and its oedema fainter."""
    side = images.shape[-1]
    if chance.happens(0.12):
        lost = ramp(waves(chance, side, side / 16) + chance.uniform(0, 2), 0, 0.25)
        plain = chance.uniform(0.5, 0.9) * images[T1] + chance.uniform(-0.4, 0)
        within = lost * ramp(blur(regions[1:2], 1.5), 0.03, 0.25)
        images[T1C] = torch.lerp(images[T1C], torch.minimum(images[T1C], plain), within[0])
        regions[2:] *= 1 - lost
    elif chance.happens(0.3):
        images[T1C] = torch.lerp(images[T1], images[T1C], chance.uniform(0.55, 1.25))
    if chance.happens(0.3):
        fading = chance.uniform(0, 0.5) * (1 + 0.6 * waves(chance, side, side / 24))
        images[T2:] -= fading.clamp(0, 0.7) * blur(regions[:1] - regions[1:2], 1.5) * images[T2:].clamp(min=0)
    if chance.happens(0.3):
        images += blur(regions[1:2], 1) * chance.channels(chance.numbers.normal(0, [0.3, 0.1, 0.4, 0.4]))
