"""The result for one or more aneurysms."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import SimpleITK as sitk

from neurospine.aneurysm import wording
from neurospine.aneurysm.figures import aneurysm_figure, click_figure
from neurospine.aneurysm.findings import aneurysm_finding
from neurospine.aneurysm.geometry.neck import Neck
from neurospine.aneurysm.geometry.surface import Surface
from neurospine.aneurysm.geometry.voxels import touching
from neurospine.aneurysm.measurements import Measurements, measure
from neurospine.aneurysm.structures import VESSEL, Gathered, kind_of, separated
from neurospine.images import Grid, Mask
from neurospine.reports import Figure, Table
from neurospine.results import Provenance, Result, Segment
from neurospine.results.findings import Finding
from neurospine.results.folder import Writer

IMAGE = "image"
"""The angiogram's role in `images` and in the provenance."""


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
        return wording.headline(self.measurements)

    def measurement_notes(self) -> list[str]:
        return wording.notes(self.measurements, self.masks)

    def tables(self) -> list[Table]:
        return wording.tables(self.measurements)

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
        return [*([wording.OUTLINING] if self.provenance.models else []), wording.SIZES, wording.RATIOS]

    def findings(self) -> list[Finding]:
        return [aneurysm_finding(sac) for sac in self.measurements.aneurysms]

    def attachments(self) -> dict[str, Writer]:
        """Closed surfaces: each sac, the vessel without them, and the whole lumen in one piece."""
        masks = {**self.masks, "Lumen": Mask.union(list(self.masks.values()), self.grid)}
        return {f"{name.lower().replace(' ', '-')}.stl": _stl(mask) for name, mask in masks.items() if mask}


def _stl(mask: Mask) -> Writer:
    def write(path: Path) -> None:
        path.write_bytes(Surface.of(mask).stl())

    return write
