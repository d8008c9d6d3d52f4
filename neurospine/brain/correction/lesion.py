"""One lesion from seeds alone, with no network, as a measured result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from neurospine.brain.geometry.rano import Diameters, measure_diameters
from neurospine.brain.inputs import open_study
from neurospine.brain.regions import REGIONS
from neurospine.classic.seeded import AUTOMATIC, Seeds, outline
from neurospine.classic.seeded.interface import check_bounded
from neurospine.classic.seeded.methods import choose_method, is_automatic
from neurospine.classic.seeded.seeds import Marks
from neurospine.errors import InputError
from neurospine.images import ImageSource, Mask, Point, Scan, format_point, open_scan
from neurospine.images.boxes import is_empty, widened
from neurospine.progress import Progress, silent
from neurospine.reports import Figure, Picture, SliceView, Table, number
from neurospine.reports.slices import Orientation
from neurospine.results import Provenance, Result, Segment, SegmentKind

LESION = SegmentKind(
    "Lesion", "Lesion", 1, REGIONS["WT"].colour, replace(REGIONS["TC"].terminology, region=None)
)

_MIN_STRIPPED_BRAIN_ML = 500
_FRAME_MARGIN_MM = 20


@dataclass(frozen=True)
class LesionMeasurements:
    volume_ml: float
    centre_ras: Point
    diameters: Diameters


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LesionResult(Result[LesionMeasurements]):
    """It has one segment, which is never empty."""

    task = "classic"
    title = "Seeded outline"
    user_guided = True

    def headline(self) -> str:
        measured = self.measurements
        return f"A lesion of {number(measured.volume_ml, 2)} mL at {format_point(measured.centre_ras)}."

    def tables(self) -> list[Table]:
        pair = self.measurements.diameters
        row = [number(self.measurements.volume_ml, 2), number(pair.longest_mm), number(pair.perpendicular_mm)]
        columns = "Method", "Volume (mL)", "Longest (mm)", "Perpendicular (mm)"
        return [Table("Lesion", columns, [[self.provenance.settings["method"], *row]])]

    def figures(self) -> list[Figure]:
        mask, pair = self.segments[0].mask, self.measurements.diameters
        frame = self.grid.corners_ras(widened(mask.box, np.ceil(_FRAME_MARGIN_MM / self.grid.voxel_mm)))
        roles = list(self.images)
        views: list[tuple[str, Orientation]] = [(role, "axial") for role in roles]
        views += [(role, across) for role in roles[:1] for across in ("coronal", "sagittal")]
        pictures: list[Picture] = []
        for role, orientation in views:
            view = SliceView.through(np.mean(pair.longest_ends_ras, 0), orientation, self.grid, frame)
            lines = [view.line(pair.longest_ends_ras), view.line(pair.perpendicular_ends_ras)]
            pictures.append(
                view.picture(
                    self.images[role],
                    f"{role}, {orientation}",
                    outlines=[(mask, LESION.colour)],
                    lines=[] if pictures else lines,
                )
            )
        return [Figure("Outline", pictures, {LESION.title: LESION.colour}, 3)] if pictures else []

    def method(self) -> list[str]:
        return [
            f"{self.provenance.settings['method']}, from the reader's seeds or box, with no trained model. "
            "It outlines whatever it is pointed at, and does not tell a lesion from normal tissue.",
            "The volume counts voxels. The diameters are the longest line on any axial slice, and the "
            "longest that crosses it at a right angle.",
        ]


def outline_lesion(
    *sources: ImageSource,
    inside: Marks = (),
    outside: Marks = (),
    box_ras: ArrayLike | None = None,
    method: str = AUTOMATIC,
    progress: Progress = silent,
) -> LesionResult:
    """Outline and measure a lesion on aligned images, or on a folder that `brain.segment` would take."""
    progress(0, "Reading the scans")
    scans = _opened(sources)
    reference = next(iter(scans.values()))
    seeds = Seeds.on(reference.grid, inside, outside)
    chosen = choose_method(method, seeds)
    progress(0.5, "Outlining the lesion")
    mask = outline(
        [scan.image for scan in scans.values()],
        inside=seeds.inside,
        outside=seeds.outside,
        box_ras=box_ras,
        within=_stripped_brain(reference),
        method=chosen,
    )
    if not mask - seeds.inside:
        raise InputError(f"{chosen.title} found no lesion there. Add seeds, or choose another method.")
    if is_automatic(method) and box_ras is None and seeds.inside.count == 1:
        check_bounded(mask, seeds.inside)
    return LesionResult(
        grid=reference.grid,
        segments=(Segment(LESION, mask),),
        measurements=LesionMeasurements(
            mask.volume_ml, mask.centre_ras, measure_diameters(mask, "Lesion", "Lesion")
        ),
        run_notes=tuple(note for scan in scans.values() for note in scan.notes),
        provenance=Provenance.of(scans, method=chosen.title),
        images={scan.role: scan.image for scan in scans.values()},
    )


def _opened(sources: Sequence[ImageSource]) -> Mapping[str, Scan]:
    if not sources:
        raise InputError("There is no scan. Give one or more images, or a study's folder.")
    roles = [f"Image {place}" for place in range(1, len(sources) + 1)]
    try:
        scans = [
            open_scan(source, role, allow_slice=True) for source, role in zip(sources, roles, strict=True)
        ]
    except InputError:
        if len(sources) == 1 and isinstance(sources[0], str | PathLike) and Path(sources[0]).is_dir():
            return open_study(sources[0], {})
        raise
    for scan in scans[1:]:
        if is_empty(scan.grid.box_around(scans[0].grid.corners_ras())):
            raise InputError(f"{scan.name} does not overlap {scans[0].name}. Give aligned images.")
    return {scan.role: scan.cleaned() for scan in scans}


def _stripped_brain(scan: Scan) -> Mask | None:
    """The blank around a brain whose skull was stripped is no example of healthy tissue."""
    voxels = scan.voxels
    if voxels[np.ix_(*[(0, -1)] * 3)].any() or voxels.min() < 0:
        return None
    tissue = Mask.from_image(scan.image)
    return tissue if tissue.volume_ml > _MIN_STRIPPED_BRAIN_ML else None
