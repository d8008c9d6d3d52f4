"""The plane that parts a sac from its artery: finding it, and cutting along it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from neurospine.aneurysm.geometry.voxels import chosen, distances_mm, near, parts_meeting, touching
from neurospine.errors import InputError
from neurospine.images import Grid, Mask, Point, as_point
from neurospine.images.grid import Floats

_FIT_REACH_RADII = 0.9
_LOG_ODDS_LIMITS = -6, 2
"""Artery left above the plane costs more than sac left below it: the neck is the lowest clean cut."""
_SOFTNESS_VOXELS = 0.35
_BASE_MM = 0.55
_FLARE = 1.4
"""Towards the artery, a sac's base may reach this many times as far as it descends."""


@dataclass(frozen=True)
class Neck:
    """A plane whose unit normal points into the sac. `manual` says that a reader placed it."""

    origin_ras: Point
    normal_ras: Point
    manual: bool = False

    @classmethod
    def through(cls, origin_ras: ArrayLike, normal_ras: ArrayLike, *, manual: bool = False) -> Self:
        normal = np.asarray(normal_ras, float)
        return cls(as_point(origin_ras), as_point(normal / np.linalg.norm(normal)), manual)

    @property
    def axes(self) -> Floats:
        """Rows of a right-handed frame: two directions in the plane, then the normal."""
        first = np.cross(self.normal_ras, np.eye(3)[np.abs(self.normal_ras).argmin()])
        first /= np.linalg.norm(first)
        return np.array([first, np.cross(self.normal_ras, first), self.normal_ras])

    def heights_mm(self, points_ras: ArrayLike) -> Floats:
        return (np.asarray(points_ras, float) - self.origin_ras) @ np.array(self.normal_ras)

    def voxel_height_mm(self, grid: Grid) -> float:
        """How far one voxel extends along the normal."""
        return float(np.abs(np.array(self.normal_ras) @ grid.ijk_to_ras[:3, :3]).sum())

    def raised(self, height_mm: float) -> Self:
        origin = self.origin_ras + height_mm * np.array(self.normal_ras)
        return self.through(origin, self.normal_ras, manual=self.manual)

    def bounds(self, sac: Mask) -> bool:
        """Whether no voxel lies wholly below the plane."""
        return bool(self.heights_mm(sac.points_ras).min() > -self.voxel_height_mm(sac.grid))

    def above(self, mask: Mask) -> Mask:
        return chosen(mask, self.heights_mm(mask.points_ras) > 0)


class Disc(NamedTuple):
    """Where a sac meets the vessel, and the plane and radius of a disc like that."""

    contact: Mask
    plane: Neck
    radius_mm: float


def contact_disc(sac: Mask, vessel: Mask) -> Disc | None:
    """The largest contact, if there is any."""
    contacts = touching(sac, vessel)
    if not contacts:
        return None
    contact = contacts.parts()[0]
    points, beyond = contact.points_ras, touching(vessel, contact).points_ras
    both = np.vstack([points, beyond])
    centre, radius_mm = both.mean(0), float(np.sqrt(2 * both.var(0).sum()))
    normal = np.linalg.eigh(np.cov(both.T))[1][:, 0]
    inwards = points.mean(0) - beyond.mean(0)
    if radius_mm < 2 * max(sac.grid.spacing) and inwards.any():  # So few voxels are hardly flat.
        normal = inwards
    return Disc(contact, Neck.through(centre, normal if normal @ inwards >= 0 else -normal), radius_mm)


def fit_neck(sac: Mask, vessel: Mask, sac_log_odds: Floats | None = None) -> Neck | None:
    """The plane that best parts a sac from the vessel, or None if the two do not touch.

    `sac_log_odds` covers the grid, and lets the plane give way where the outline is unsure.
    """
    if not (disc := contact_disc(sac, vessel)):
        return None
    contact, start, radius_mm = disc
    voxel_mm = float(np.mean(sac.grid.spacing))
    lumen = near(sac | vessel, contact, max(_FIT_REACH_RADII * radius_mm, 2 * voxel_mm))
    if sac_log_odds is None:
        costs = 1.0 - 2 * sac.within(lumen.box)[lumen.voxels]
    else:
        costs = -sac_log_odds[lumen.box][lumen.voxels].clip(*_LOG_ODDS_LIMITS)
    local = (lumen.points_ras - start.origin_ras) @ start.axes.T
    offset_mm, *slopes = _cheapest_cut(local, costs, radius_mm, _SOFTNESS_VOXELS * voxel_mm)
    return Neck.through(start.raised(offset_mm).origin_ras, np.array([*slopes, 1]) @ start.axes)


def cut_at(neck: Neck, sac: Mask, vessel: Mask) -> Mask:
    """The sac with a flat base. It may flare, but takes no sliver that the plane shaves off an artery."""
    base_mm = max(_BASE_MM, *sac.grid.spacing)
    above = neck.above(sac | near(vessel, touching(sac, vessel), base_mm))
    body = _largest(neck.raised(base_mm).above(sac))
    if not body:
        return _largest(neck.above(sac))
    return _largest(body | near(above - neck.raised(base_mm).above(above), body, _FLARE * base_mm))


def move_neck(sac: Mask, vessel: Mask, old: Neck, new: Neck) -> Mask:
    """The sac once its neck has moved. Only voxels that the plane passes over change sides."""
    points = sac.points_ras
    plunge_mm = max(float((new.heights_mm(points) - old.heights_mm(points)).max()), 0)
    voxel_mm = max(sac.grid.spacing)
    width_mm = float(np.ptp(sac.grid.corners_ras(sac.box), axis=0).max())
    base = chosen(sac, old.heights_mm(points) < 2 * voxel_mm)
    swept = near(vessel, base, min(2 * _FLARE * plunge_mm + voxel_mm, width_mm))
    points = swept.points_ras
    depths_mm = -old.heights_mm(points)
    claimed = (depths_mm >= 0) & (distances_mm(points, base) <= _FLARE * depths_mm + voxel_mm)
    moved = parts_meeting(new.above(sac | chosen(swept, claimed)), sac)
    if not moved:
        raise InputError("The neck plane is past the dome, and leaves no sac. Move it back.")
    if not touching(moved, (sac | vessel) - moved) or new.heights_mm(moved.points_ras).min() > voxel_mm:
        raise InputError("The neck plane does not cross the sac or its artery. Move it back.")
    return moved


def _largest(mask: Mask) -> Mask:
    return mask.parts()[0] if mask else mask


def _cheapest_cut(local_mm: Floats, costs: Floats, radius_mm: float, softness_mm: float) -> list[float]:
    """The offset and two slopes of the plane that has the least cost above it."""
    levers = np.column_stack([-np.ones(len(costs)), local_mm[:, :2] / radius_mm])

    def cost_and_gradient(shifts_mm: Floats) -> tuple[float, Floats]:
        above = special.expit((local_mm[:, 2] + levers @ shifts_mm) / softness_mm)
        return costs @ above / len(costs), costs * above * (1 - above) @ levers / softness_mm / len(costs)

    bounds = [(-radius_mm, radius_mm)] * 3
    shifts_mm = optimize.minimize(cost_and_gradient, np.zeros(3), jac=True, bounds=bounds, method="SLSQP").x
    return (shifts_mm / (1, radius_mm, radius_mm)).tolist()
