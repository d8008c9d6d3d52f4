"""Find a vertebra's body in its own mid-sagittal plane, and the three lines that give its heights."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.images import Ends, Grid, Mask, Point, as_point
from neurospine.images.boxes import box_start
from neurospine.images.grid import Floats
from neurospine.spine.geometry.memory import remembered

_SEARCH_MM, _BODY_SCALE_MM = 2.0, (3.0, 6.0, 6.0)
_PIXEL_MM, _REACH_MM, _SLAB_MM = 0.4, 44, (-2.0, 0.0, 2.0)
_STEPS_MM = np.arange(-_REACH_MM, _REACH_MM, _PIXEL_MM)
_MIN_DEPTH_MM, _MIN_HEIGHT_MM = 8.0, 2.0
_CORE_SIZES = 0.27
_MAX_TURN_COSINE = np.cos(np.radians(50))
_WINDOWS = {1.0: (0.7, 0.86), 0.5: (0.43, 0.57), 0.0: (0.14, 0.3)}
"""Where each height stands, and where the endplates are read for it, in depths from the back wall."""


@dataclass(frozen=True)
class Body:
    """Unit vectors `forwards` along the endplates and `upwards` along the walls span the mid-sagittal plane.

    The lines run from the lower endplate to the upper: anterior, middle, posterior.
    """

    centre_ras: Point
    forwards: Point
    upwards: Point
    depth_mm: float
    height_lines_ras: tuple[Ends, ...]

    @property
    def heights_mm(self) -> list[float]:
        return [float(np.linalg.norm(np.subtract(*ends))) for ends in self.height_lines_ras]

    @property
    def axes(self) -> Floats:
        """Rightwards, forwards and upwards, as rows."""
        right = np.cross(self.forwards, self.upwards)
        return np.array([right / np.linalg.norm(right), self.forwards, self.upwards])

    def local(self, points_ras: Floats) -> Floats:
        """Positions in mm from the centre, along `axes`."""
        return (points_ras - self.centre_ras) @ np.linalg.inv(self.axes)


def rough_body_centre(mask: Mask) -> Floats:
    """The middle of the bulkiest part. A flat kernel finds even a collapsed body."""
    grid = Grid.around(mask.grid.corners_ras(mask.box), _SEARCH_MM)
    solid = mask.onto(grid).within(grid.box).astype(np.float32)
    bulk = ndimage.gaussian_filter(
        solid, np.divide(_BODY_SCALE_MM, _SEARCH_MM), mode="constant", truncate=2.5
    )
    cores, _ = ndimage.label(bulk >= 0.8 * bulk.max())
    return grid.to_ras(np.argwhere(cores == cores.flat[bulk.argmax()]).mean(0))


@remembered
def find_body(mask: Mask) -> Body | None:
    """None if there is no body to measure."""
    centre_ras = rough_body_centre(mask)
    upwards = _endplate_normal(mask, centre_ras)
    plane = np.array([_forwards(mask, centre_ras, upwards), upwards])
    section = _body_section(mask, centre_ras, plane)
    origin, frame = np.zeros(2), np.eye(2)
    for _ in range(4):
        if (sides := _sides(section, origin, frame)) is None:
            return None
        origin, frame = sides.squared_up(origin, frame)
    if (sides := _sides(section, origin, frame)) is None:
        return None

    def in_patient(point: Floats) -> Point:
        return as_point(centre_ras + (origin + point @ frame) @ plane)

    lines = tuple((in_patient(foot), in_patient(head)) for foot, head in sides.height_lines())
    forwards, upwards = frame @ plane
    return Body(in_patient(np.zeros(2)), as_point(forwards), as_point(upwards), sides.depth_mm, lines)


@dataclass(frozen=True)
class _Sides:
    """A body's outline in mm: the walls at heights `rows`, and the endplates at depths `columns`."""

    rows: Floats
    walls: Floats
    columns: Floats
    plates: Floats

    @property
    def depth_mm(self) -> float:
        return float(np.ptp(np.median(self.walls, axis=1)))

    def squared_up(self, origin: Floats, frame: Floats) -> tuple[Floats, Floats]:
        """A frame centred on the body, whose axes run between the endplates and between the walls."""
        tilt, up = np.polyfit(self.columns, self.plates.mean(0), 1)
        lean, ahead = np.polyfit(self.rows, self.walls.mean(0), 1)
        forwards, upwards = (_unit(axis) for axis in np.array([[1, tilt], [lean, 1]]) @ frame)
        if abs(forwards @ upwards) > 0.4:  # Walls this far from square have been misread.
            upwards = np.array([-forwards[1], forwards[0]])
        return origin + np.array([ahead, up]) @ frame, np.array([forwards, upwards])

    def height_lines(self) -> list[Floats]:
        """Corners are rounded or lipped, so the endplates are read further in and carried outwards."""
        back = np.median(self.walls[0])
        slopes = np.polyfit(self.columns, self.plates.T, 1)[0]
        lines = []
        for place, window in _WINDOWS.items():
            at, read = back + place * self.depth_mm, back + np.linspace(*window, 9) * self.depth_mm
            levels = np.array([np.interp(read, self.columns, plate).mean() for plate in self.plates])
            lines.append(np.column_stack([[at, at], levels + slopes * (at - read.mean())]))
        return lines


def _sides(section: NDArray[np.float32], origin: Floats, frame: Floats) -> _Sides | None:
    """Only the middle of each wall is read, which leaves out osteophytes."""
    places = origin + _STEPS_MM[:, None, None] * frame[0] + _STEPS_MM[:, None] * frame[1]
    inside = (
        ndimage.map_coordinates(section, np.moveaxis((places + _REACH_MM) / _PIXEL_MM, -1, 0), order=1) > 0.5
    )
    if not inside.any():
        return None
    middle = round(np.argwhere(inside)[:, 0].mean())
    low, high = _extents(inside[middle : middle + 1])[:, 0]
    rows = np.flatnonzero(np.abs(_STEPS_MM - (low + high) / 2) <= (high - low) / 4)
    if not inside[middle].any() or high - low < _MIN_HEIGHT_MM or not inside.T[rows].any(1).all():
        return None
    walls = _extents(inside.T[rows])
    back, front = np.median(walls, axis=1)
    columns = np.flatnonzero(inside.any(1) & (np.abs(_STEPS_MM - (back + front) / 2) <= 0.4 * (front - back)))
    if front - back < _MIN_DEPTH_MM or len(columns) < 3:
        return None
    return _Sides(_STEPS_MM[rows], walls, _STEPS_MM[columns], _extents(inside[columns]))


def _extents(lines: NDArray[np.bool_]) -> Floats:
    """Where each line enters and leaves the body: (2, line)."""
    first, last = lines.argmax(1), lines.shape[1] - 1 - lines[:, ::-1].argmax(1)
    return np.array([_STEPS_MM[first] - _PIXEL_MM / 2, _STEPS_MM[last] + _PIXEL_MM / 2])


def _body_section(mask: Mask, centre_ras: Floats, plane: Floats) -> NDArray[np.float32]:
    """The mask's share of a thin slab, indexed (forwards, upwards). Here the canal parts body from arch."""
    points = centre_ras + _STEPS_MM[:, None, None] * plane[0] + _STEPS_MM[:, None] * plane[1]
    slab = points + np.multiply.outer(_SLAB_MM, np.cross(*plane))[:, None, None]
    indices = np.moveaxis(mask.grid.to_index(slab) - box_start(mask.box) + 1, -1, 0)
    section = ndimage.map_coordinates(np.pad(mask.voxels, 1).view(np.uint8), indices, np.float32, 1).mean(0)
    pieces, count = ndimage.label(section > 0.5)
    nearness = np.exp(-(_STEPS_MM[:, None] ** 2 + _STEPS_MM**2) / 200)
    body = pieces == 1 + np.bincount(pieces.ravel(), nearness.ravel(), count + 2)[1:].argmax()
    return section * ndimage.maximum_filter(body, 5)


def _endplate_normal(mask: Mask, centre_ras: Floats) -> Floats:
    """Roughly: a core drilled through the body is turned until its ends are square."""
    radius_mm, upwards = _CORE_SIZES * mask.volume_mm3 ** (1 / 3), np.array([0, 0, 1.0])
    offsets = (mask.points_ras - centre_ras).T
    offsets = offsets.compress((offsets**2).sum(0) < (3 * radius_mm) ** 2, axis=1)
    for _ in range(3):
        right = _unit(np.cross((0, 1, 0), upwards))
        across = np.array([right, np.cross(upwards, right)])
        core = offsets.compress(((across @ offsets) ** 2).sum(0) < radius_mm**2, axis=1)
        terms = np.vstack([across @ core, np.ones(core.shape[1])])
        slopes = np.linalg.lstsq(terms @ terms.T, terms @ (upwards @ core), None)[0]
        upwards = _unit(upwards - slopes[:2].clip(-0.4, 0.4) @ across)
    return upwards


def _forwards(mask: Mask, centre_ras: Floats, upwards: Floats) -> Floats:
    """Away from the arch, which follows a scoliotic twist. Without an arch, the patient's own front."""
    anterior, from_arch = (
        v - (v @ upwards) * upwards for v in (np.array([0, 1.0, 0]), centre_ras - mask.centre_ras)
    )
    reach = np.linalg.norm(from_arch)
    return _unit(
        from_arch if reach > 3 and from_arch @ _unit(anterior) > _MAX_TURN_COSINE * reach else anterior
    )


def _unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)
