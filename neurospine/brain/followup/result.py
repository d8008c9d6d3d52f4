"""The comparison of two dates, and how it reads."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from neurospine.brain.followup.changes import Changes
from neurospine.brain.followup.figures import MAX_PICTURED_LESIONS, ChangeFigures
from neurospine.brain.followup.matching import Status
from neurospine.brain.followup.tables import change_tables, lesion_name, percent, volume_decimals
from neurospine.brain.regions import REGIONS
from neurospine.brain.result import BrainResult
from neurospine.errors import InputError
from neurospine.reports import Figure, Table
from neurospine.results import Result, check_destination

DATES = "baseline", "follow-up"

_HEADLINED: dict[Status, str] = {
    "new": "new",
    "gone": "gone",
    "seen on both": "seen on both dates but outlined on one, and left out",
}

_METHOD = (
    "The two dates are aligned rigidly. Lesions that then overlap belong together, as do those that overlap "
    "nothing and lie within 3 mm of each other. Every size is measured on its own date's slices, so the "
    "alignment cannot change it. Lesions keep the numbers of each date's own report. A lesion with an "
    "outline on one date only is new or gone unless it stands out about as much on the other date's scan.",
    "A lesion that is measurable on either date counts in the sum of products on both, new ones included. "
    "Enhancing foci are matched one by one. A lesion without measurable enhancement is followed on its "
    "T2/FLAIR extent (WT). The maps leave out differences of about 1 mm, or half a slice, and less.",
    "The thresholds are those of RANO 2.0 (Wen 2023), for measurable disease: volume up 40% or down 65%, "
    "the sum of products up 25% or down 50% (also down 25% if nothing measurable enhances), and a new "
    "measurable lesion. A product counts only if the volume or the scans bear it out. They are no response "
    "category: that also takes the right reference scan, confirmation, steroids and the clinical state.",
)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(Result[Changes]):
    """Its segments are the growth and shrinkage of WT and ET, on the follow-up's grid.

    Its `images` are named like "baseline/t1c". `segmented` holds the results of the dates that were given
    as studies, by the folders they are saved in.
    """

    task = "compare"
    title = "Glioma follow-up"

    baseline: BrainResult
    followup: BrainResult
    segmented: Mapping[str, BrainResult] = field(default_factory=dict)

    def headline(self) -> str:
        changes = self.measurements
        volumes = [
            f"{REGIONS[name].title.lower()} {change.baseline:.{volume_decimals(change)}f} to "
            f"{change.followup:.{volume_decimals(change)}f} mL ({percent(change)})"
            for name in ("WT", "ET")
            if (change := changes.regions[name].volume_ml) and (change.baseline or change.followup)
        ]
        sizes = ", ".join(volumes) or (
            "no lesion has an outline to compare"
            if changes.lesions
            else "no tumour is outlined on either date"
        )
        interval = f"in {abs(changes.interval_days)} days: " if changes.interval_days else ""
        sentences = [interval + sizes]
        counts = Counter(lesion.status for lesion in changes.lesions)
        sentences += [
            f"{counts[status]} {'lesions are' if counts[status] > 1 else 'lesion is'} {words}"
            for status, words in _HEADLINED.items()
            if counts[status]
        ]
        if not counts["new"] and any(each.status == "new" for each in changes.diameters):
            sentences.append("there is new enhancement")
        if changes.baseline_to_followup_ras is None:
            sentences.insert(0, "not aligned, so only totals are compared")
        return " ".join(f"{text[0].upper()}{text[1:]}." for text in sentences)

    def tables(self) -> list[Table]:
        changes = self.measurements
        measurable = any(region.product_sum_mm2 for region in changes.regions.values())
        none = "None" if measurable else "None applies: no lesion is measurable on either date"
        rows = [[crossing.text] for crossing in changes.thresholds_crossed] or [[none]]
        totals, *details = change_tables(changes)
        return [totals, Table("Size thresholds of RANO 2.0", ["Crossed"], rows), *details]

    def figures(self) -> list[Figure]:
        motion = self.measurements.baseline_to_followup_ras
        if motion is None or not self.images:
            return []
        baseline, followup = (
            replace(own, images=self._images_of(name))
            for name, own in zip(DATES, (self.baseline, self.followup), strict=True)
        )
        figures = ChangeFigures(baseline, followup, np.array(motion), self.masks)
        largest, others = self.measurements.lesions[:1], self.measurements.lesions[1:]
        pictured = [*largest, *sorted(others, key=lambda each: each.status != "new")][:MAX_PICTURED_LESIONS]
        lesions = [figures.lesion(f"Lesion {lesion_name(each)} ({each.status})", each) for each in pictured]
        return [*(figure for figure in lesions if figure.pictures), figures.alignment()]

    def _images_of(self, date: str) -> dict[str, Any]:
        return {key.partition("/")[2]: image for key, image in self.images.items() if key.startswith(date)}

    def method(self) -> list[str]:
        return list(_METHOD)

    def save(
        self, folder: str | PathLike[str], *, label: str = "", overwrite: bool = False, **options: Any
    ) -> Path:
        """Write the comparison and, inside its folder, the result of each study that was segmented for it."""
        check_output(Path(folder), list(self.provenance.inputs.values()), overwrite=overwrite)
        for name, result in self.segmented.items():
            result.save(Path(folder, name), label=f"{label} ({name})" if label else name, overwrite=overwrite)
        return super().save(folder, label=label, overwrite=overwrite or bool(self.segmented), **options)


def check_output(folder: Path, inputs: list[Any], *, overwrite: bool) -> None:
    """Refuse a folder where saving could replace one of the two dates."""
    for source in filter(None, inputs):
        if Path(source).resolve().is_relative_to(folder.expanduser().resolve()):
            raise InputError(
                f"{folder} holds {source}, which is being compared. Choose another output folder."
            )
    check_destination(folder, overwrite=overwrite)
