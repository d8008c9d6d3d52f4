"""Align scans of one head rigidly, whatever their contrasts, and know when that has failed."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from neurospine.images.grid import Floats, Grid
from neurospine.images.motion import rigid, rotation_degrees
from neurospine.images.registration import COARSE, FINE, INTERIOR, Pyramid, Target
from neurospine.images.similarity import Fit, Probe, tissue_points

# Sequences of one head agree by 0.18 to 0.8, and those of two heads by at most 0.16.
_SURE_AGREEMENT, _MIN_AGREEMENT = 0.17, 0.12
_PEAK_WITHIN_MM = 2.5
_CLEAR_GAIN = 1.15
_IN_PLACE_MM, _IN_PLACE_ON_ONE_GRID_MM = 0.5, 1.0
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

    @property
    def rotation_degrees(self) -> float:
        return rotation_degrees(self.motion)

    @property
    def succeeded(self) -> bool:
        peaked = self.fit.agreement >= _MIN_AGREEMENT and self.fit.offset_mm < _PEAK_WITHIN_MM
        return peaked or not self.doubtful

    @property
    def doubtful(self) -> bool:
        return self.fit.agreement < _SURE_AGREEMENT


class Aligner:
    """Aligns any number of images with one reference, also from several threads at once."""

    def __init__(self, reference: sitk.Image) -> None:
        self._reference = reference
        self._probe = Probe.of(reference)

    def align(self, image: sitk.Image) -> Alignment:
        one_grid = Grid.of(image).matches(Grid.of(self._reference))
        if one_grid:
            as_given = self._judged(image, np.eye(4))
            if _is_sure(as_given) and as_given.fit.offset_mm < _IN_PLACE_ON_ONE_GRID_MM:
                return as_given
        best = None
        for motion in self._attempts(image):
            found = self._judged(image, motion)
            if best is None or found.fit.agreement > best.fit.agreement * _CLEAR_GAIN:
                best = found
            if _is_sure(best):
                break
        assert best is not None
        in_place = best.travel_mm < (_IN_PLACE_ON_ONE_GRID_MM if one_grid else _IN_PLACE_MM)
        return Alignment(np.eye(4), 0.0, best.fit) if in_place else best

    @functools.cached_property
    def _target(self) -> Target:
        return Target(self._reference)

    def _attempts(self, image: sitk.Image) -> Iterator[Floats]:
        """From where the header puts the image, which nearly always does; then from further afield."""
        moving, register = Pyramid(image), self._target.register
        from_header = register(moving, register(moving, np.eye(4), COARSE)[0], FINE)[0]
        yield from_header
        yield register(moving, from_header, INTERIOR)[0]
        centre = self._probe.centre_ras
        centred = rigid((0, 0, 0), centre - tissue_points(image).mean(0))
        turns = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]) * _START_DEGREES
        rough = [register(moving, rigid(turn, (0, 0, 0), centre) @ centred, COARSE)[0] for turn in turns]
        rough.sort(key=lambda motion: -self._probe.fit(image, motion).agreement)
        from_centre = register(moving, rough[0], FINE)[0]
        yield from_centre
        yield register(moving, from_centre, INTERIOR)[0]

    def _judged(self, image: sitk.Image, motion: Floats) -> Alignment:
        return Alignment(motion, self._probe.travel_mm(motion), self._probe.fit(image, motion))


def align(image: sitk.Image, reference: sitk.Image) -> Alignment:
    """Find the rigid motion that carries `image` onto `reference`. Check that it has `succeeded`."""
    return Aligner(reference).align(image)


def _is_sure(alignment: Alignment) -> bool:
    return not alignment.doubtful and alignment.fit.offset_mm < _PEAK_WITHIN_MM
