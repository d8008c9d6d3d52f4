"""Align scans of one head rigidly, whatever their contrasts, and know when that has failed."""

import functools
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from neurospine.images.grid import Floats, Grid
from neurospine.images.motion import moved, rigid, rotation_degrees
from neurospine.images.registration import COARSE, FINE, INTERIOR, Pyramid, Target
from neurospine.images.similarity import Fit, Probe, tissue_points

# Sequences of one head agree by 0.2 to 0.8, less with artefacts; those of two heads mostly by under 0.17.
_SURE_AGREEMENT, _MIN_AGREEMENT, _MIN_AGREEMENT_IN_ONE_MASK = 0.17, 0.12, 0.07
_BEYOND_STRANGERS_AGREEMENT = 0.25
_MIN_GAIN_OVER_MIRROR = 1.45  # Another patient's scan gains 1.0 to 1.4, and this head's 1.5 or more.
_PEAK_WITHIN_MM = 2.5
_CLEAR_GAIN = 1.15
_IN_PLACE_MM, _ONE_GRID_MM, _ONE_MASK_PEAK_MM = 0.5, 1.0, 4.0
_STRIPPED_TISSUE_SHARE, _MASK_MISFIT_SHARE = 0.8, 0.01
_START_DEGREES = 30


@dataclass(frozen=True, eq=False)
class Alignment:
    """`motion` carries the image's RAS points onto the reference's: `moved(image, motion)` applies it.

    It is exactly the identity for an image that was in place. `travel_mm` is how far it carries the
    tissue on average. If it has not `succeeded`, the images do not show the same anatomy there.
    """

    motion: Floats
    travel_mm: float
    fit: Fit
    in_one_mask: bool = False

    @property
    def rotation_degrees(self) -> float:
        return rotation_degrees(self.motion)

    @property
    def succeeded(self) -> bool:
        peaked = self.fit.agreement >= _MIN_AGREEMENT and self.fit.offset_mm < _PEAK_WITHIN_MM
        vouched = self.in_one_mask and self.fit.agreement >= _MIN_AGREEMENT_IN_ONE_MASK
        return peaked or vouched or not self.doubtful

    @property
    def doubtful(self) -> bool:
        return self.fit.agreement < _SURE_AGREEMENT


class Aligner:
    """Aligns any number of images with one reference, also from several threads at once."""

    def __init__(self, reference: sitk.Image) -> None:
        self._reference = reference
        self._probe = Probe.of(reference)

    def align(self, image: sitk.Image) -> Alignment:
        """All heads agree a little, and so do a head's two sides.

        So a weak fit counts only if the mirror image, which stands for a stranger, fits clearly worse.
        """
        found = self._search(image)
        if not found.succeeded or found.in_one_mask or found.fit.agreement >= _BEYOND_STRANGERS_AGREEMENT:
            return found
        mirror = np.diag([-1.0, 1, 1, 1])
        mirror[0, 3] = 2 * self._probe.centre_ras[0]
        by_chance = self._search(moved(image, mirror @ found.motion)).fit.agreement
        return found if found.fit.agreement > _MIN_GAIN_OVER_MIRROR * by_chance else replace(found, fit=Fit())

    def _search(self, image: sitk.Image) -> Alignment:
        one_grid = Grid.of(image).matches(Grid.of(self._reference))
        one_mask = one_grid and _cut_by_one_mask(image, self._reference)
        if one_grid:
            as_given = replace(self._judged(image, np.eye(4)), in_one_mask=one_mask)
            within_mm = _ONE_MASK_PEAK_MM if one_mask else _ONE_GRID_MM
            if as_given.succeeded and as_given.fit.offset_mm < within_mm:
                return as_given
        moving = Pyramid(image)
        best = self._refined(image, moving, self._target.register(moving, np.eye(4), COARSE))
        if best.doubtful:
            best = _better(best, self._refined(image, moving, self._start_from_afar(image, moving)))
        if one_mask and best.doubtful:
            return as_given
        in_place = best.travel_mm < (_ONE_GRID_MM if one_grid else _IN_PLACE_MM)
        return Alignment(np.eye(4), 0.0, best.fit) if in_place else best

    @functools.cached_property
    def _target(self) -> Target:
        return Target(self._reference)

    def _refined(self, image: sitk.Image, moving: Pyramid, start: Floats) -> Alignment:
        whole = self._judged(image, self._target.register(moving, start, FINE))
        if not whole.doubtful and whole.fit.offset_mm < _PEAK_WITHIN_MM:
            return whole
        return _better(whole, self._judged(image, self._target.register(moving, whole.motion, INTERIOR)))

    def _start_from_afar(self, image: sitk.Image, moving: Pyramid) -> Floats:
        """Put centre on centre, and try a turn each way about each axis."""
        centre = self._probe.centre_ras
        centred = rigid((0, 0, 0), centre - tissue_points(image).mean(0))
        turns = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]) * _START_DEGREES
        rough = [
            self._target.register(moving, rigid(turn, (0, 0, 0), centre) @ centred, COARSE) for turn in turns
        ]
        return max(rough, key=lambda motion: self._probe.fit(image, motion).agreement)

    def _judged(self, image: sitk.Image, motion: Floats) -> Alignment:
        return Alignment(motion, self._probe.travel_mm(motion), self._probe.fit(image, motion))


def align(image: sitk.Image, reference: sitk.Image) -> Alignment:
    """Find the rigid motion that carries `image` onto `reference`. Check that it has `succeeded`."""
    return Aligner(reference).align(image)


def _better(first: Alignment, second: Alignment) -> Alignment:
    return second if second.fit.agreement > first.fit.agreement * _CLEAR_GAIN else first


def _cut_by_one_mask(first: sitk.Image, second: sitk.Image) -> bool:
    """Then they were aligned before, and only a plain misfit is a reason to look again."""
    values, others = (sitk.GetArrayViewFromImage(image)[::5, ::5, ::5] for image in (first, second))
    inside = np.count_nonzero(values)
    stripped = np.count_nonzero(values > values.mean()) > _STRIPPED_TISSUE_SHARE * inside
    return bool(stripped and np.count_nonzero((values != 0) != (others != 0)) < _MASK_MISFIT_SHARE * inside)
