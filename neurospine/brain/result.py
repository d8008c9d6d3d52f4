"""A glioma's result, and how it reads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import SimpleITK as sitk

from neurospine.brain import wording
from neurospine.brain.figures import GliomaFigures
from neurospine.brain.findings import glioma_findings
from neurospine.brain.measurements import Measurements, measure
from neurospine.brain.regions import REGIONS, nested
from neurospine.brain.sequences import SEQUENCES
from neurospine.brain.study.preparation import Preparation
from neurospine.images import Mask
from neurospine.reports import Figure, Table
from neurospine.results import Provenance, Result, Segment
from neurospine.results.findings import Finding


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class BrainResult(Result[Measurements]):
    """Its segments are those of WT, TC and ET that are assessable. They always nest."""

    task = "brain"
    title = "Glioma"

    @classmethod
    def from_masks(
        cls,
        masks: Mapping[str, Mask],
        *,
        run_notes: Iterable[str] = (),
        provenance: Provenance | None = None,
        images: Mapping[str, sitk.Image] | None = None,
    ) -> Self:
        """Measure masks named WT, TC and ET, such as those that a reader has edited."""
        regions = nested(masks)
        grown = [name for name, mask in regions.items() if mask.count > masks[name].onto(mask.grid).count]
        return cls(
            grid=next(iter(regions.values())).grid,
            segments=tuple(Segment(REGIONS[name], mask) for name, mask in regions.items()),
            measurements=measure(regions),
            run_notes=(
                *(f"{name} was extended to hold the regions inside it." for name in grown),
                *run_notes,
            ),
            provenance=provenance or Provenance(),
            images=images or {},
        )

    @property
    def preparation(self) -> Preparation:
        """How the sequences were aligned, and the brain mask."""
        return Preparation.of(self.provenance.settings)

    def aligned_images(self) -> dict[str, sitk.Image]:
        """`images` in the segments' space, also if they were handed back as they were scanned."""
        return self.preparation.aligned(self.images)

    def headline(self) -> str:
        return wording.headline(self.measurements)

    def measurement_notes(self) -> list[str]:
        return wording.notes(self.measurements)

    def tables(self) -> list[Table]:
        return wording.tables(self.measurements)

    def figures(self) -> list[Figure]:
        if not self.images:
            return []
        images = self.aligned_images()
        lesions = GliomaFigures(self.masks, images).of(self.measurements)
        return [*lesions, *self.preparation.figures(images, self.grid)]

    def findings(self) -> list[Finding]:
        return glioma_findings(self.measurements)

    def method(self) -> list[str]:
        used = ", ".join(title for sequence, title in SEQUENCES.items() if sequence in self.provenance.inputs)
        outlining = [f"Sequences: {used}. {wording.OUTLINING}"] if self.provenance.models else []
        return [*outlining, *self.preparation.method(), wording.VOLUMES, wording.DIAMETERS]
