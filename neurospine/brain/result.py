"""A glioma's result, and how it reads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import SimpleITK as sitk

from neurospine.brain.figures import GliomaFigures
from neurospine.brain.findings import glioma_findings
from neurospine.brain.measurements import Measurements, Region, measure
from neurospine.brain.regions import NEEDED_SEQUENCES, REGIONS, nested
from neurospine.brain.sequences import SEQUENCES
from neurospine.brain.study.preparation import Preparation
from neurospine.images import Mask, format_point
from neurospine.reports import Figure, Table, number
from neurospine.results import Provenance, Result, Segment
from neurospine.results.findings import Finding

_OUTLINING = (
    "One network finds the brain and each suspect focus at 2 mm; a second outlines each focus at 1 mm. They "
    "were trained mostly on adult gliomas before surgery, and do not tell a glioma from other lesions."
)
_VOLUMES = (
    "The whole tumour (WT) includes oedema and holds the core (TC), which includes necrosis and holds the "
    "enhancing tumour (ET). Volumes count voxels. A lesion is a connected piece of tumour."
)
_DIAMETERS = (
    "Diameters follow RANO: the longest line on any axial slice, then the longest that crosses it at a "
    "right angle. Both stay inside enhancing tissue, so necrosis and cysts are left out. A lesion with no "
    "measurable enhancement is also measured on its T2/FLAIR extent (WT). Measurable means that both "
    "diameters reach 10 mm, or twice the thickness of slices over 5 mm, and that it is seen on two slices."
)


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
        count = len(self.measurements.lesions)
        if not count:
            return "No tumour was found." if "WT" in self.masks else "No tumour core was found."
        volumes = [f"{each.kind.title.lower()} {_volume(each.mask.volume_ml)} mL" for each in self.segments]
        return f"{count} lesion{'s' * (count > 1)}: {', '.join(volumes)}."

    def measurement_notes(self) -> list[str]:
        notes = [
            f"{kind.title} ({name}) is not assessable without "
            f"{' or '.join(SEQUENCES[sequence] for sequence in NEEDED_SEQUENCES[name])}."
            for name, kind in REGIONS.items()
            if name not in self.masks
        ]
        if not self.measurements.lesions:
            notes.insert(
                0, f"{self.headline()} A small, faint or unusual lesion can be missed: read the images."
            )
        if moved := [pair.name for pair in self.measurements.diameters if pair.manual]:
            notes.append(f"The diameters of {', '.join(moved)} were placed by hand.")
        return notes

    def tables(self) -> list[Table]:
        return [self._volume_table(), *([self._diameter_table()] if self.measurements.diameters else [])]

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
        outlining = [f"Sequences: {used}. {_OUTLINING}"] if self.provenance.models else []
        return [*outlining, *self.preparation.method(), _VOLUMES, _DIAMETERS]

    def _volume_table(self) -> Table:
        def cells(regions: Mapping[str, Region]) -> list[str]:
            return [_volume(region.volume_ml) for region in regions.values()]

        lesions = self.measurements.lesions
        rows = [[str(each.number), format_point(each.centre_ras), *cells(each.regions)] for each in lesions]
        if len(lesions) != 1:
            rows.append(["All", "", *cells(self.measurements.regions)])
        return Table(
            "Volumes", ["Lesion", "Centre", *(f"{kind.title} (mL)" for kind in REGIONS.values())], rows, 2
        )

    def _diameter_table(self) -> Table:
        measurements = self.measurements
        rows = [
            [
                pair.name,
                "yes" if pair.measurable else "no",
                number(pair.longest_mm),
                number(pair.perpendicular_mm),
                number(pair.product_mm2, 0),
            ]
            for pair in measurements.diameters
        ]
        for region, total in (
            ("ET", measurements.enhancing_product_sum_mm2),
            ("WT", measurements.t2_flair_product_sum_mm2),
        ):
            if sum(pair.region == region for pair in measurements.diameters) > 1:
                rows.append([f"Sum of measurable {region}", "", "", "", number(total, 0)])
        columns = "Lesion", "Measurable", "Longest (mm)", "Perpendicular (mm)", "Product (mm²)"
        return Table("RANO diameters", columns, rows, 2)


def _volume(volume_ml: float | None) -> str:
    return number(volume_ml, 2 if volume_ml and volume_ml < 1 else 1, "not assessable")
