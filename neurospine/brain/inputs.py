"""Open the sequences of one study, align them, and refuse a study that cannot be segmented."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np

from neurospine.brain.sequences import SEQUENCES
from neurospine.brain.study.choice import choose_sources, series_among
from neurospine.brain.study.intensities import as_scanned
from neurospine.errors import InputError
from neurospine.images import Aligner, Alignment, ImageSource, Scan, bounding_box, moved, open_scan
from neurospine.images.similarity import tissue_points, values_at_points
from neurospine.parallel import in_threads

_HEAD_WIDTH_RANGE_MM = 40, 1000
_SAME_IMAGE_CORRELATION = 0.995
_COMPARED_POINTS = 1500


@dataclass(frozen=True)
class StudyScan(Scan):
    """Its image lies in the reference's space. The reference itself has no `alignment`."""

    alignment: Alignment | None = None


def open_study(
    folder: str | PathLike[str] | None,
    given: Mapping[str, ImageSource | None],
    *,
    channels: str | Sequence[str] = (),
    align: bool = True,
) -> dict[str, StudyScan]:
    """The study's scans by sequence. The first is the reference: T1c, or else the first there is."""
    sources = choose_sources(folder, given, channels)
    scans = dict(zip(sources, in_threads(lambda name: _opened(sources[name], name), sources), strict=True))
    reference, *others = scans.values()
    _refuse_apart_or_alike(reference, others)
    if align and others:
        found = zip(list(scans)[1:], _alignments(reference, others), strict=True)
        others = in_threads(lambda pair: _aligned(scans[pair[0]], *pair, reference), found)
    notes = *_choice_notes(sources), *_movement_notes(reference, others), *reference.notes
    return dict(zip(scans, (replace(reference, notes=notes), *others), strict=True))


def head_corners_ras(scan: Scan) -> np.ndarray:
    """The corners of the box around what is brighter than the scan's mean: the head, without the air."""
    return scan.grid.corners_ras(bounding_box(scan.voxels > scan.voxels.mean()))


def _opened(source: ImageSource, sequence: str) -> StudyScan:
    scan = open_scan(source, SEQUENCES[sequence])
    width_mm = np.multiply(scan.grid.size, scan.grid.spacing).max()
    if not _HEAD_WIDTH_RANGE_MM[0] <= width_mm <= _HEAD_WIDTH_RANGE_MM[1]:
        raise InputError(f"{scan.name} spans {width_mm:.3g} mm, which is no head. Check its voxel spacing.")
    return StudyScan(**vars(as_scanned(scan)))


def _choice_notes(sources: Mapping[str, ImageSource]) -> list[str]:
    chosen = [f"{SEQUENCES[name]} is {series.title}" for name, series in series_among(sources).items()]
    return [f"{'; '.join(chosen)}."] * bool(chosen)


def _movement_notes(reference: Scan, others: Sequence[StudyScan]) -> list[str]:
    moves = [
        f"{scan.role} by {scan.alignment.travel_mm:.1f} mm ({scan.alignment.rotation_degrees:.1f}°)"
        for scan in others
        if scan.alignment and scan.alignment.travel_mm
    ]
    return [f"Moved into alignment with {reference.role}: {', '.join(moves)}."] * bool(moves)


def _refuse_apart_or_alike(reference: Scan, others: Sequence[Scan]) -> None:
    """Values are compared, not paths, so that a copy that was renamed, rescaled or reordered is caught."""
    tissue = tissue_points(reference.image)
    for scan in others:
        if not scan.grid.contains(tissue.mean(0)) and not reference.grid.contains(
            tissue_points(scan.image).mean(0)
        ):
            raise InputError(
                f"{scan.name} does not overlap {reference.name}. Give sequences of one examination."
            )
    points = tissue[:: 1 + len(tissue) // _COMPARED_POINTS]
    sampled = [(scan, values_at_points(scan.image, points)) for scan in (reference, *others)]
    for (first, its), (second, theirs) in itertools.combinations(sampled, 2):
        if _correlation(its, theirs) > _SAME_IMAGE_CORRELATION or _same_voxels(first, second):
            raise InputError(f"{first.name} and {second.name} are the same image. Give each sequence once.")


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    seen = np.isfinite(first + second)
    varied = seen.sum() > 2 and np.ptp(first[seen]) > 0 and np.ptp(second[seen]) > 0
    return float(np.corrcoef(first[seen], second[seen])[0, 1]) if varied else 0.0


def _same_voxels(first: Scan, second: Scan) -> bool:
    parts = len(first.voxels) // 2, ...
    return first.grid.size == second.grid.size and all(
        np.array_equal(first.voxels[part], second.voxels[part]) for part in parts
    )


def _alignments(reference: Scan, others: Sequence[Scan]) -> list[Alignment]:
    """A reference with artefacts agrees poorly with everything, so a doubtful scan gets a second witness."""
    aligner = Aligner(reference.image)
    found = in_threads(lambda scan: aligner.align(scan.image), others)
    best = int(np.argmax([each.fit.agreement for each in found]))
    doubtful = [index for index, each in enumerate(found) if each.doubtful and index != best]
    if doubtful and found[best].succeeded:
        witness = Aligner(moved(others[best].image, found[best].motion))
        for index in doubtful:
            if not (second := witness.align(others[index].image)).doubtful:
                found[index] = second
    return found


def _aligned(scan: StudyScan, sequence: str, alignment: Alignment, reference: Scan) -> StudyScan:
    if not alignment.succeeded:
        raise InputError(
            f"{scan.name} could not be aligned with {reference.name}: their anatomy does not agree. "
            "Check that they are one patient's. "
            f"To leave it out use --{sequence} none; to trust its header, --no-align."
        )
    doubt = f"{scan.role} agrees poorly with {reference.role}. Check the alignment and the patient."
    notes = *scan.notes, *[doubt] * alignment.doubtful
    return replace(scan, image=moved(scan.image, alignment.motion), alignment=alignment, notes=notes)
