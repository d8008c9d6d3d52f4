"""The result for one or more aneurysms, and how it reads."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import SimpleITK as sitk

from neurospine.aneurysm.figures import aneurysm_figure, click_figure
from neurospine.aneurysm.findings import aneurysm_finding
from neurospine.aneurysm.gather import Gathered
from neurospine.aneurysm.measurements import WIDE_DOME_TO_NECK, WIDE_NECK_MM, Aneurysm, Measurements, measure
from neurospine.aneurysm.neck import Neck
from neurospine.aneurysm.structures import VESSEL, kind_of, sac_number, separated
from neurospine.aneurysm.surface import Surface
from neurospine.aneurysm.voxels import on_edge, touching
from neurospine.images import Grid, Mask, format_point
from neurospine.reports import Figure, Table, number
from neurospine.results import Provenance, Result, Segment
from neurospine.results.findings import Finding
from neurospine.results.folder import Writer

IMAGE = "image"
"""The angiogram's role in `images` and in the provenance."""

_MIN_VOXELS_ACROSS = 5
_NECK_WORDS = {True: "wide", False: "narrow", None: "none"}

_OUTLINING = (
    "A network outlines the lumen and the sac in a box around each click. It was trained on angiograms "
    "simulated from real vessel shapes. The neck is the lowest plane that cuts the sac clear of the artery. "
    "Only the lumen is seen: thrombus and the wall are not measured."
)
_SIZES = (
    "Sizes are taken on a sub-voxel marching-cubes surface. The maximum diameter joins the sac's two "
    "farthest points; the box is the longest side of its bounding box along the patient's axes. Height is "
    "perpendicular to the neck. Neck and width are hydraulic diameters (4 × area / perimeter) of the "
    "section at the neck and of the largest one parallel to it. The area leaves out the opening."
)
_RATIOS = (
    "Aspect ratio is height / neck, and dome-to-neck is width / neck. Size ratio is the distance from the "
    "neck's centre to the farthest point of the dome, over the mean diameter of the widest adjoining artery "
    "at the neck's edge and 1.5 diameters further on. Non-sphericity is 0 for a hemisphere and 0.21 for a "
    f"sphere. A neck is wide from {WIDE_NECK_MM:g} mm, or with dome-to-neck under {WIDE_DOME_TO_NECK:g}."
)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class AneurysmResult(Result[Measurements]):
    """Its segments are "Aneurysm 1", "Aneurysm 2" and so on, then "Vessel", which leaves the sacs out."""

    task = "aneurysm"
    title = "Aneurysm"
    user_guided = True

    @classmethod
    def from_masks(
        cls,
        masks: Mapping[str, Mask],
        necks: Mapping[str, Neck] | None = None,
        *,
        run_notes: Iterable[str] = (),
        provenance: Provenance | None = None,
        images: Mapping[str, sitk.Image] | None = None,
    ) -> Self:
        """Measure masks, such as those that a reader has edited. See `measure`."""
        sacs, vessel = separated(masks)
        named = {**sacs, VESSEL.name: vessel}
        return cls(
            grid=vessel.grid,
            segments=tuple(Segment(kind_of(name), mask) for name, mask in named.items()),
            measurements=measure(named, necks),
            run_notes=tuple(run_notes),
            provenance=provenance or Provenance(),
            images=images or {},
        )

    @property
    def necks(self) -> dict[str, Neck]:
        return {sac.name: sac.neck for sac in self.measurements.aneurysms if sac.neck}

    def on_grid(self, grid: Grid) -> Self:
        """The result for a box of a scan, as one for the whole scan."""
        segments = tuple(replace(segment, mask=segment.mask.onto(grid)) for segment in self.segments)
        return replace(self, grid=grid, segments=segments)

    def with_added(self, later: "AneurysmResult") -> Self:
        """With the sacs of further clicks in the same scan. An edited outline stays as it is."""
        sacs, vessel = separated(self.masks)
        new_sacs, new_vessel = separated(later.on_grid(self.grid).masks)
        gathered = Gathered(sacs, self.necks, vessel)
        for name, sac in new_sacs.items():
            twin = gathered.twin_of(sac)
            if not twin or not (self.provenance.edited or (sac - sacs.get(twin, sac)).count < sac.count / 4):
                gathered = gathered.with_sac(sac, later.necks.get(name), twin)
        if self.provenance.edited and all(touching(sac, vessel) for sac in new_sacs.values()):
            new_vessel -= Mask(self.grid, vessel.box, np.ones_like(vessel.voxels))  # Keeps what was erased.
        seeds = [seed for each in (self, later) for seed in each.provenance.settings.get("seeds_ras", [])]
        return self.from_masks(
            gathered.with_lumen(new_vessel).masks,
            gathered.necks,
            run_notes=dict.fromkeys([*self.run_notes, *later.run_notes]),
            provenance=replace(
                later.provenance, settings={"seeds_ras": seeds}, edited=self.provenance.edited
            ),
            images=self.images,
        )

    def headline(self) -> str:
        aneurysms = self.measurements.aneurysms
        if not aneurysms:
            return "No aneurysm was found."
        return (
            f"{len(aneurysms)} aneurysm{'s' * (len(aneurysms) > 1)}: {'; '.join(map(_summary, aneurysms))}."
        )

    def measurement_notes(self) -> list[str]:
        if not self.measurements.aneurysms:
            return ["A tiny, shallow or fusiform aneurysm can be missed: read the images."]
        return [note for sac in self.measurements.aneurysms for note in _notes(sac, self.masks[sac.name])]

    def tables(self) -> list[Table]:
        aneurysms = self.measurements.aneurysms
        if not aneurysms:
            return []
        return [
            Table(
                title,
                ["Aneurysm", *columns],
                [[str(sac_number(sac.name)), *(cell(sac) for cell in columns.values())] for sac in aneurysms],
                text_columns,
            )
            for title, text_columns, columns in _TABLES
        ]

    def figures(self) -> list[Figure]:
        if IMAGE not in self.images:
            return []
        image, vessel = self.images[IMAGE], self.masks[VESSEL.name]
        if not self.measurements.aneurysms:
            return [
                click_figure(image, vessel, seed) for seed in self.provenance.settings.get("seeds_ras", [])
            ]
        return [aneurysm_figure(image, self.masks, sac) for sac in self.measurements.aneurysms]

    def method(self) -> list[str]:
        return [*([_OUTLINING] if self.provenance.models else []), _SIZES, _RATIOS]

    def findings(self) -> list[Finding]:
        return [aneurysm_finding(sac) for sac in self.measurements.aneurysms]

    def attachments(self) -> dict[str, Writer]:
        """Closed surfaces: each sac, the vessel without them, and the whole lumen in one piece."""
        masks = {**self.masks, "Lumen": Mask.union(list(self.masks.values()), self.grid)}
        return {f"{name.lower().replace(' ', '-')}.stl": _stl(mask) for name, mask in masks.items() if mask}


_TABLES: list[tuple[str, int, dict[str, Callable[[Aneurysm], str]]]] = [
    (
        "Size (mm)",
        1,
        {
            "Maximum diameter": lambda sac: number(sac.max_diameter_mm),
            "Height": lambda sac: number(sac.height_mm),
            "Width": lambda sac: number(sac.width_mm),
            "Neck": lambda sac: number(sac.neck_diameter_mm),
            "Bounding box": lambda sac: number(sac.bounding_box_mm),
            "Parent artery": lambda sac: number(sac.parent_diameter_mm),
        },
    ),
    (
        "Shape",
        2,
        {
            "Neck": lambda sac: _NECK_WORDS[sac.wide_neck],
            "Aspect ratio": lambda sac: number(sac.aspect_ratio, 2),
            "Dome to neck": lambda sac: number(sac.dome_to_neck_ratio, 2),
            "Size ratio": lambda sac: number(sac.size_ratio, 2),
            "Non-sphericity": lambda sac: number(sac.non_sphericity, 2),
        },
    ),
    (
        "Volume and area",
        2,
        {
            "Centre": lambda sac: format_point(sac.centre_ras),
            "Volume (mm³)": lambda sac: number(sac.volume_mm3),
            "Area (mm²)": lambda sac: number(sac.area_mm2),
        },
    ),
]


def _stl(mask: Mask) -> Writer:
    def write(path: Path) -> None:
        path.write_bytes(Surface.of(mask).stl())

    return write


def _summary(sac: Aneurysm) -> str:
    size = f"{sac.max_diameter_mm:.1f} mm"
    if sac.neck_diameter_mm is None:
        return size
    why = " for its dome" if sac.wide_neck and sac.neck_diameter_mm < WIDE_NECK_MM else ""
    return f"{size} with a neck of {sac.neck_diameter_mm:.1f} mm ({_NECK_WORDS[sac.wide_neck]}{why})"


def _notes(sac: Aneurysm, mask: Mask) -> Iterator[str]:
    if on_edge(mask):
        yield f"{sac.name} reaches the edge of the scan, and may be larger than measured."
    if sac.max_diameter_mm < _MIN_VOXELS_ACROSS * (voxel_mm := max(mask.grid.spacing)):
        yield f"{sac.name} is only a few voxels of {voxel_mm:.2g} mm across, so its measurements are rough."
    if len(pieces := mask.parts()) > 1:
        yield f"{sac.name} is in {len(pieces)} pieces, and only the largest is measured."
    if not sac.neck:
        yield f"{sac.name} has no neck to measure, as it does not open into the {VESSEL.name} segment."
    elif sac.neck.manual:
        yield f"The neck of {sac.name} was placed by hand."
    if sac.neck and sac.size_ratio is None:
        yield f"{sac.name} has no size ratio, as too little of its parent artery is outlined."
