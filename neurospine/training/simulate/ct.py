"""Simulate CT, in Hounsfield units, from a soft map of bone."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from neurospine.spine.inputs import AIR_HU
from neurospine.training.augment import blur, coordinates, grain, ramp, thick_slices, waves
from neurospine.training.chance import Chance
from neurospine.training.tensors import as_tensor

METAL_HU = 3000.0
LUNG = 1
# The range of each value of an organ map.
ORGAN_HU = [(0, 0), (-920, -650), (30, 190), (-150, 120), (30, 450), (20, 75), (0, 30), (10, 50), (60, 250)]


@dataclass(frozen=True)
class Scanner:
    """Draws one cube of CT, `side` voxels of `step_mm` across."""

    chance: Chance
    side: int
    step_mm: float

    def simulate(self, membership: Tensor, organs: Tensor | None) -> Tensor:
        """Bone where `membership` passes one half, deeper inside as it nears 1, among soft tissues."""
        chance, bone = self.chance, ramp(membership, 0.38, 0.62)
        bulk = self._spread(bone, 4)
        hu = torch.lerp(
            self._soft_tissue(bone, ramp(bulk, 0.03, 0.25), organs), self._bone(membership, bulk), bone
        )
        _, backwards, _ = self._millimetres([self.side / 2] * 3)
        behind = backwards + 12 * self._texture(80) > chance.uniform(60, 160)
        hu = torch.where(behind & (bulk < 0.02), -1000, hu)
        return blur(hu, max(0.45, chance.factor(0.4, 1.1) / self.step_mm))

    def vary(self, hu: Tensor, spine: Tensor) -> Tensor:
        """A real scan with denser or thinner bone, and sometimes a softer kernel."""
        chance = self.chance
        density = chance.factor(0.6, 1.6) * (0.2 * self._texture(30)).exp()
        hu = hu + (hu - 50).clamp(min=0) * (density - 1)
        if chance.happens(0.5):
            hu += ramp(self._spread(spine, 2), 0.6, 0.95) * chance.uniform(-70, 160)
        return blur(hu, chance.uniform(0.4, 1.3)) if chance.happens(0.4) else hu

    def implant(self, hu: Tensor, centres: np.ndarray) -> Tensor:
        """Pedicle screws in the vertebrae at these voxels, two rods behind them, and their streaks."""
        chance = self.chance
        apart_mm, behind_mm, radius_mm = chance.uniform(9, 16), chance.uniform(25, 40), chance.uniform(2, 3.5)
        metal, streaks = torch.zeros_like(hu), torch.zeros_like(hu)
        for centre in centres:
            z, y, x = self._millimetres(centre)
            across = x.abs() - apart_mm - 0.2 * y
            shaft = (y > -chance.uniform(10, 25)) & (y < behind_mm)
            screw = ramp(radius_mm - (z * z + across * across).sqrt(), -0.6, 0.6) * shaft
            rod = ramp(3 - torch.hypot(across, y - behind_mm), -0.6, 0.6) * (z.abs() < 20)
            metal = torch.maximum(metal, torch.maximum(screw, rod))
            angle = torch.atan2(y - chance.uniform(0, behind_mm), x.abs() - apart_mm)
            rays = torch.sin(
                angle * chance.pick([6, 10, 16]) + 3 * torch.sin(5 * angle + chance.uniform(0, 6))
            )
            streaks += (
                rays * (-torch.hypot(across, y - 10) / 35).exp() * (-((z / (2 * radius_mm)) ** 2)).exp()
            )
        hu = torch.lerp(hu + streaks * chance.factor(100, 700), hu.new_full((), METAL_HU), blur(metal, 0.6))
        return hu.clamp(min=AIR_HU)

    def acquire(self, hu: Tensor) -> Tensor:
        """Noise, a calibration error and often thick slices."""
        chance = self.chance
        noise = grain(chance, self.side, chance.factor(0.3, 0.9)) * chance.factor(3, 70)
        hu = hu + noise * (hu > -1010) + chance.numbers.normal(0, 12)
        if chance.happens(0.5):
            thickness_mm = chance.pick([chance.uniform(1.5, 3.2), chance.uniform(3, 5.5)], [3, 2])
            hu = thick_slices(hu, chance.pick([0, 1, 2], [6, 1, 2]), thickness_mm / self.step_mm)
        return hu

    def field_of_view(self) -> Tensor:
        """Which voxels the scan covers: it often ends inside the cube, cutting a vertebra."""
        chance = self.chance
        z, _, x = self._millimetres(self.side / 2 + chance.offset(12))
        half_length_mm = chance.uniform(25, 100) if chance.happens(0.35) else np.inf
        half_width_mm = chance.uniform(35, 110) if chance.happens(0.25) else np.inf
        return (z.abs() < half_length_mm) & (x.abs() < half_width_mm)

    def _soft_tissue(self, bone: Tensor, near_bone: Tensor, organs: Tensor | None) -> Tensor:
        chance, texture = self.chance, self._texture
        fat, muscle = chance.uniform(-125, -70), chance.uniform(25, 70) + 12 * texture(10)
        hu = fat + (muscle - fat) * ramp(
            texture(chance.factor(6, 25), 3) + chance.uniform(-0.4, 0.6), 0, 0.15
        )
        if organs is None:
            lung = ramp(texture(70, 2) - 3 * near_bone - chance.uniform(0, 1.5), 0, 0.04)
            hu = torch.lerp(hu, chance.uniform(-900, -700) + 60 * texture(4), lung)
        else:
            table = as_tensor([chance.uniform(*span) for span in ORGAN_HU], chance.device)
            hu = blur(
                torch.where(organs > 0, table[organs.long()] + 70 * (organs == LUNG) * texture(4), hu), 0.6
            )
        discs = ramp(self._spread(bone, 3), 0.15, 0.4) * (hu > -300)
        hu = torch.lerp(hu, chance.uniform(20, 100) + 20 * texture(8), discs)
        vessels = ramp(texture(chance.factor(8, 25), 6) - 2 * near_bone - chance.uniform(0.8, 1.6), 0, 0.1)
        hu += vessels * chance.factor(80, 500)
        if chance.happens(0.5):
            calcifications = ramp(texture(4) + texture(30), 2.1, 2.3)
            hu += calcifications * chance.factor(100, 900)
        return hu

    def _bone(self, membership: Tensor, bulk: Tensor) -> Tensor:
        chance, texture = self.chance, self._texture
        marrow = chance.factor(55, 380) * (0.25 * texture(20) + 0.15 * texture(4)).exp()
        if chance.happens(0.4):
            marrow += ramp(texture(15), 1, 1.6) * chance.uniform(-80, 500)
        slender = 1 - ramp(bulk, 0.45, 0.75)  # the posterior elements, whose cortex is densest
        shell = ramp(chance.uniform(0.66, 0.93) + 0.07 * texture(15) - membership, -0.1, 0.1)
        cortex = chance.factor(120, 750) * (0.45 * texture(14)).exp() * (1 + slender * chance.uniform(0, 1.2))
        return marrow + shell * cortex + slender * chance.uniform(0, 200)

    def _texture(self, feature_mm: float, stretch: int = 1) -> Tensor:
        return waves(self.chance, self.side, self.side * self.step_mm / feature_mm, stretch=stretch)

    def _spread(self, volume: Tensor, sigma_mm: float) -> Tensor:
        return blur(volume, sigma_mm / self.step_mm)

    def _millimetres(self, origin: np.ndarray | list[float]) -> list[Tensor]:
        return [axis * self.step_mm for axis in coordinates(self.side, origin, self.chance.device)]
