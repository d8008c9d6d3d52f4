"""A spine's result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from neurospine.classic.hmrf import METHOD_TITLES
from neurospine.images import Grid, Mask
from neurospine.reports import Figure, Table, number
from neurospine.results import Provenance, Result, Segment
from neurospine.results.findings import Finding
from neurospine.spine import wording
from neurospine.spine.figures import SpineFigures
from neurospine.spine.findings import spine_findings
from neurospine.spine.geometry.trabecular import trabecular_region
from neurospine.spine.levels import BONE, BY_READER, KINDS, Numbering, in_order
from neurospine.spine.measurements import Measurements, measure
from neurospine.spine.renaming import Pointer, new_names, renamed_masks

ROLE = "ct"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SpineResult(Result[Measurements]):
    """Its segments are the vertebrae from the head down and then the sacrum, or without the prior, Bone."""

    task = "spine"
    title = "Spine"

    @classmethod
    def from_masks(
        cls,
        masks: Mapping[str, Mask],
        *,
        run_notes: Iterable[str] = (),
        provenance: Provenance | None = None,
        images: Mapping[str, sitk.Image] | None = None,
        grid: Grid | None = None,
        voxels: NDArray[np.generic] | None = None,
    ) -> Self:
        """Measure masks named C1 to L6, Sacrum or Bone, such as those that a reader has edited.

        Attenuation needs `images["ct"]` or, to spare copying a scan, its `voxels` on the masks' `grid`.
        """
        provenance, image = provenance or Provenance(), (images or {}).get(ROLE)
        if image is not None:
            grid, voxels = Grid.of(image), sitk.GetArrayViewFromImage(image)
        grid = grid or next(iter(masks.values())).grid
        masks = in_order({name: mask.onto(grid) for name, mask in masks.items()})
        return cls(
            grid=grid,
            segments=tuple(Segment(KINDS[name], mask) for name, mask in masks.items()),
            measurements=measure(masks, voxels, Numbering.from_settings(provenance.settings)),
            run_notes=tuple(run_notes),
            provenance=provenance,
            images=images or {},
        )

    def renumbered(self, pointer: Pointer, level: str) -> Self:
        """This result with one vertebra named `level`, and all others counted from it.

        `pointer` is that vertebra's present name, "top" or "bottom", or a RAS point on it.
        """
        return self.from_masks(
            renamed_masks(self.masks, new_names(self.masks, pointer, level)),
            run_notes=self.run_notes,
            provenance=replace(
                self.provenance, settings={**self.provenance.settings, **BY_READER.as_settings()}
            ),
            images=self.images,
            grid=self.grid,
        )

    @cached_property
    def trabecular_regions(self) -> dict[str, Mask]:
        """Where each attenuation was read, by level."""
        return {
            vertebra.level: trabecular_region(self.masks[vertebra.level], vertebra.body)
            for vertebra in self.measurements.vertebrae
            if vertebra.body and vertebra.trabecular_hu is not None
        }

    def headline(self) -> str:
        return wording.headline(self.measurements, self._prior, self._slice_mm)

    def measurement_notes(self) -> list[str]:
        return wording.notes(self.measurements, self._prior, self._slice_mm)

    def tables(self) -> list[Table]:
        if self.measurements.vertebrae:
            return [wording.vertebra_table(self.measurements)]
        rows = [[segment.name, number(segment.mask.volume_ml)] for segment in self.segments]
        return [Table("Volumes", ["Segment", "Volume (mL)"], rows)] if rows else []

    def figures(self) -> list[Figure]:
        if ROLE not in self.images:
            return []
        return SpineFigures(self.segments, self.trabecular_regions, self.images[ROLE]).of(self.measurements)

    def findings(self) -> list[Finding]:
        return spine_findings(self.measurements)

    def method(self) -> list[str]:
        title = METHOD_TITLES.get(self.provenance.settings.get("method", ""))
        outlining = (wording.WITH_PRIOR if self._prior else wording.WITHOUT_PRIOR).format(method=title)
        measuring = [wording.HEIGHTS, wording.ATTENUATION] if self.measurements.vertebrae else []
        return [outlining, *measuring] if title else measuring

    @property
    def _slice_mm(self) -> float:
        return float(self.grid.voxel_mm[self.grid.axial_axis])

    @property
    def _prior(self) -> bool:
        return self.provenance.settings.get("prior", BONE.name not in self.masks)
