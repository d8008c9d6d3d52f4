"""From two dates to their comparison."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike

import numpy as np

from neurospine.brain.followup.alignment import align_dates
from neurospine.brain.followup.changes import Changes
from neurospine.brain.followup.dates import DateSource, Folder, Visit, blaming
from neurospine.brain.followup.growth import change_segments
from neurospine.brain.followup.lesions import measure_changes, shared_regions
from neurospine.brain.followup.matching import share_outside
from neurospine.brain.followup.result import DATES, Comparison
from neurospine.brain.followup.thresholds import with_thresholds
from neurospine.brain.pipeline import segment
from neurospine.brain.regions import REGIONS
from neurospine.brain.result import BrainResult
from neurospine.brain.sequences import SEQUENCES
from neurospine.errors import InputError
from neurospine.images.grid import Floats
from neurospine.networks import Device
from neurospine.networks.choice import absolute_folders
from neurospine.parallel import in_threads
from neurospine.progress import Progress, between, silent
from neurospine.results import Provenance

_MAX_SHARE_OUTSIDE = 0.02
_MAX_THICKNESS_RATIO = 1.5


def compare(
    baseline: DateSource,
    followup: DateSource,
    *,
    baseline_scans: Folder | None = None,
    followup_scans: Folder | None = None,
    same_patient: bool = False,
    device: Device = "auto",
    models: Iterable[str | PathLike[str]] = (),
    progress: Progress = silent,
) -> Comparison:
    """Compare two dates of a glioma. Each is a result, a result's folder, or a study's folder to segment.

    A result's scans are needed for the alignment: give their folder if the result cannot find them.
    DICOM studies whose names and IDs both differ are refused, unless `same_patient` vouches for them.
    """
    progress(0, "Reading the two dates")
    given = zip(DATES, (baseline, followup), (baseline_scans, followup_scans), strict=True)
    visits = in_threads(lambda arguments: Visit.open(*arguments), given)
    identities = list(zip(visits[0].patient, visits[1].patient, strict=False))
    known = [(first, second) for first, second in identities if first and second]
    if known and all(first != second for first, second in known) and not same_patient:
        raise InputError(
            "The two dates' DICOM headers name different patients. Check them; if it is one patient under "
            "two names, say so (--same-patient)."
        )
    results, models = [], absolute_folders(models)
    for index, visit in enumerate(visits):
        share = between(progress, 0.1 + 0.35 * index, 0.45 + 0.35 * index)
        with blaming(visit.name):
            results.append(
                visit.result or segment(visit.folder, device=device, models=models, progress=share)
            )
    earlier, later = results
    if not shared_regions(earlier, later):
        raise InputError("No region is assessable on both dates. Give T1c for both, or T2 or FLAIR for both.")
    progress(0.8, "Aligning the two dates")
    motion = align_dates(earlier, later) if earlier.images and later.images else None
    progress(0.9, "Matching the lesions")
    days = (visits[1].day - visits[0].day).days if visits[0].day and visits[1].day else None
    changes = measure_changes(earlier, later, motion, days)
    segments = () if motion is None else tuple(change_segments(earlier, later, motion, changes))
    maps = {each.name: each.mask for each in segments}
    changes, notes = with_thresholds(changes, maps, earlier, later)
    notes += [*_alignment_notes(earlier, later, motion), *_comparability_notes(earlier, later, changes)]
    notes += [
        f"{name.capitalize()}: {note}" for name, own in zip(DATES, results, strict=True) for note in own.notes
    ]
    return Comparison(
        grid=later.grid,
        segments=segments,
        measurements=changes,
        run_notes=tuple(notes),
        provenance=Provenance(
            inputs={visit.name: str(visit.folder) if visit.folder else None for visit in visits},
            models={**earlier.provenance.models, **later.provenance.models},
            device=later.provenance.device,
            edited=earlier.provenance.edited or later.provenance.edited,
        ),
        images={
            f"{name}/{sequence}": image
            for name, own in zip(DATES, results, strict=True)
            for sequence, image in own.aligned_images().items()
        },
        baseline=replace(earlier, images={}),
        followup=replace(later, images={}),
        segmented={visit.name: own for visit, own in zip(visits, results, strict=True) if not visit.result},
    )


def _alignment_notes(earlier: BrainResult, later: BrainResult, motion: Floats | None) -> Iterator[str]:
    lost = [name for name, result in zip(DATES, (earlier, later), strict=True) if not result.images]
    unmatched = "Lesions are not matched, so a new one would not show."
    if lost:
        options = " and ".join(f"--{name.replace('-', '')}-scans" for name in lost)
        yield f"The scans of the {' and '.join(lost)} were not found: give them with {options}. {unmatched}"
    elif motion is None:
        yield f"The two dates' anatomy does not agree. Check that they are one patient's. {unmatched}"
    elif (
        max(
            share_outside(earlier.segments[0].mask, motion, later.grid),
            share_outside(later.segments[0].mask, np.linalg.inv(motion).astype(float), earlier.grid),
        )
        > _MAX_SHARE_OUTSIDE
    ):
        yield (
            "Part of the tumour lies where the other date was not scanned, which can look like change. "
            'Lesions that are "not covered" are left out of the totals.'
        )


def _comparability_notes(earlier: BrainResult, later: BrainResult, changes: Changes) -> Iterator[str]:
    """What can pass for change without being any."""
    if "seen on both" in {each.status for each in changes.lesions} | {
        each.status for each in changes.diameters
    }:
        yield (
            'What is "seen on both" was outlined on one date only, but looks the same on the other, so it is '
            "neither new nor gone. To measure its change, outline it on both dates."
        )
    if (changes.interval_days or 0) < 0:
        yield "The baseline was scanned after the follow-up. If that is a mistake, swap them."
    for name, kind in REGIONS.items():
        if (name in earlier.masks) != (name in later.masks):
            yield f"{kind.title} ({name}) is assessable on only one date, so it is not compared."
    used = [
        ", ".join(title for key, title in SEQUENCES.items() if key in result.provenance.inputs)
        for result in (earlier, later)
    ]
    if all(used) and used[0] != used[1]:
        yield f"The dates have different sequences ({used[0]}; then {used[1]}), which changes outlines."
    slices_mm = [result.grid.voxel_mm.max() for result in (earlier, later)]
    if max(slices_mm) > _MAX_THICKNESS_RATIO * min(slices_mm):
        yield "The slices differ in thickness ({:.1f}, then {:.1f} mm), which changes sizes.".format(
            *slices_mm
        )
    if earlier.provenance.models != later.provenance.models:
        yield "The dates were outlined by different models, which changes outlines."
    if earlier.provenance.edited != later.provenance.edited:
        yield f"Only the {DATES[later.provenance.edited]} was corrected by hand."
