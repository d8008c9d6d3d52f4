"""The size and shape of each sac, on its sub-voxel surface. No network is involved."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from neurospine.aneurysm.geometry.neck import Neck, fit_neck
from neurospine.aneurysm.geometry.parent import parent_diameter_mm
from neurospine.aneurysm.geometry.surface import Section, Surface, farthest_pair
from neurospine.aneurysm.geometry.voxels import chosen, distances_mm, near, touching
from neurospine.aneurysm.structures import HEIGHT, MAX_DIAMETER, NECK, WIDTH, separated
from neurospine.images import Ends, Mask, Point, as_point

WIDE_NECK_MM, WIDE_DOME_TO_NECK = 4.0, 2.0

_SKIRT_DEPTH_VOXELS, _SKIRT_FLARE_VOXELS = 3, 1.3
_WIDTH_SECTIONS = 24


@dataclass(frozen=True, kw_only=True)
class Aneurysm:
    """One sac. Whatever needs a neck is None if the sac touches no vessel.

    `lines` has the RAS ends of the maximum diameter, height, width and neck diameter, by those names.
    """

    name: str
    centre_ras: Point
    max_diameter_mm: float
    bounding_box_mm: float
    volume_mm3: float
    area_mm2: float
    non_sphericity: float
    height_mm: float | None = None
    max_height_mm: float | None = None
    width_mm: float | None = None
    neck_diameter_mm: float | None = None
    neck_longest_mm: float | None = None
    parent_diameter_mm: float | None = None
    aspect_ratio: float | None = None
    dome_to_neck_ratio: float | None = None
    size_ratio: float | None = None
    wide_neck: bool | None = None
    neck: Neck | None = None
    lines: dict[str, Ends] = field(default_factory=dict)


@dataclass(frozen=True)
class Measurements:
    aneurysms: tuple[Aneurysm, ...]


def measure(masks: Mapping[str, Mask], necks: Mapping[str, Neck] | None = None) -> Measurements:
    """Measure masks named "Aneurysm 1", "Aneurysm 2" and so on, beside one named "Vessel".

    A sac keeps its plane in `necks` as long as that fits it. Otherwise one is fitted to its base.
    """
    sacs, vessel = separated(masks)
    return Measurements(
        tuple(measure_sac(name, sac, vessel, (necks or {}).get(name)) for name, sac in sacs.items())
    )


def measure_sac(name: str, sac: Mask, vessel: Mask, neck: Neck | None) -> Aneurysm:
    """Measure the largest piece of a sac."""
    sac = sac.parts()[0]
    if neck is None or not _still_fits(neck, sac):
        neck = fit_neck(sac, vessel)
    if neck:
        wall = Surface.of(with_skirt(sac, vessel, neck))
        opening = wall.section(neck)
        if opening.area_mm2 > min(sac.grid.spacing) ** 2 / 4:
            return _with_neck(name, sac, vessel, wall, opening)
    whole = Surface.of(sac)
    return _sized(name, sac, whole, whole.volume_mm3(), whole.area_mm2)


def _still_fits(neck: Neck, sac: Mask) -> bool:
    """A reader's plane stands while it meets the sac at all, and a fitted one while it is the sac's base."""
    heights_mm, voxel_mm = neck.heights_mm(sac.points_ras), neck.voxel_height_mm(sac.grid)
    meets = heights_mm.min() < voxel_mm and heights_mm.max() > 0
    return bool(meets and (neck.manual or neck.bounds(sac)))


def with_skirt(sac: Mask, vessel: Mask, neck: Neck) -> Mask:
    """The sac with the vessel just below its neck, so that the wall crosses the plane as it really runs."""
    contact, voxel_mm = touching(sac, vessel), max(sac.grid.spacing)
    beside = near(vessel, contact, (_SKIRT_DEPTH_VOXELS + 1) * voxel_mm)
    points = beside.points_ras
    heights_mm = neck.heights_mm(points)
    aside_mm = distances_mm(points - np.outer(heights_mm, neck.normal_ras), contact)
    return sac | chosen(beside, (heights_mm <= 0) & (aside_mm <= _SKIRT_FLARE_VOXELS * voxel_mm))


def _sized(name: str, sac: Mask, surface: Surface, volume_mm3: float, area_mm2: float) -> Aneurysm:
    ends = farthest_pair(surface.points)
    return Aneurysm(
        name=name,
        centre_ras=sac.centre_ras,
        max_diameter_mm=math.dist(*ends),
        bounding_box_mm=float(np.ptp(surface.points, axis=0).max()),
        volume_mm3=volume_mm3,
        area_mm2=area_mm2,
        non_sphericity=1 - (18 * math.pi) ** (1 / 3) * volume_mm3 ** (2 / 3) / area_mm2,
        lines={MAX_DIAMETER: ends},
    )


def _with_neck(name: str, sac: Mask, vessel: Mask, wall: Surface, opening: Section) -> Aneurysm:
    centre, neck_mm = opening.centre_ras, opening.diameter_mm
    neck = replace(opening.plane, origin_ras=as_point(centre))
    dome = wall.above(neck)
    if neck.bounds(sac):
        sized = _sized(name, sac, dome, dome.volume_mm3(neck), dome.area_mm2)
    else:  # Painted past the plane: all that the reader marked counts.
        whole = Surface.of(sac)
        sized = _sized(
            name, sac, whole, whole.volume_mm3(), max(whole.area_mm2 - opening.area_mm2, dome.area_mm2)
        )
    top = dome.points[neck.heights_mm(dome.points).argmax()]
    height_mm = float(neck.heights_mm(top))
    max_height_mm = float(np.linalg.norm(dome.points - centre, axis=1).max())
    levels_mm = np.linspace(0, height_mm, _WIDTH_SECTIONS, endpoint=False)
    widest = max((wall.section(neck.raised(level)) for level in levels_mm), key=lambda cut: cut.diameter_mm)
    low, high = sized.lines[MAX_DIAMETER]
    parent_mm = parent_diameter_mm(sac, vessel, centre, neck_mm / 2)
    return replace(
        sized,
        height_mm=height_mm,
        max_height_mm=max_height_mm,
        width_mm=widest.diameter_mm,
        neck_diameter_mm=neck_mm,
        neck_longest_mm=math.dist(*farthest_pair(opening.edges[:, 0])),
        parent_diameter_mm=parent_mm,
        aspect_ratio=height_mm / neck_mm,
        dome_to_neck_ratio=widest.diameter_mm / neck_mm,
        size_ratio=max_height_mm / parent_mm if parent_mm else None,
        wide_neck=neck_mm >= WIDE_NECK_MM or widest.diameter_mm / neck_mm < WIDE_DOME_TO_NECK,
        neck=neck,
        lines={
            MAX_DIAMETER: (low, high) if neck.heights_mm(low) < neck.heights_mm(high) else (high, low),
            HEIGHT: (as_point(top - height_mm * np.array(neck.normal_ras)), as_point(top)),
            WIDTH: widest.diameter_ends(),
            NECK: opening.diameter_ends(),
        },
    )
