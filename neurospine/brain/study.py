"""Gather the sequences of one study, and refuse one that cannot be segmented."""

import itertools
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np

from neurospine.brain.regions import assessable_regions
from neurospine.brain.sequences import SEQUENCES, find_sequences
from neurospine.errors import InputError
from neurospine.images import Grid, ImageSource, Scan, bounding_box, open_scan, resample
from neurospine.parallel import in_threads

_HEAD_WIDTH_RANGE_MM = 40, 1000
_MIN_SHARED_FRACTION = 0.25


def open_study(
    folder: str | PathLike[str] | None, given: Mapping[str, ImageSource | None]
) -> dict[str, Scan]:
    """The study's scans by sequence. The first is the reference: T1c, or else the first there is."""
    sources = {sequence: source for sequence, source in given.items() if source is not None}
    if folder is not None:
        sources |= find_sequences(Path(folder), [name for name in SEQUENCES if name not in sources])
    if not assessable_regions(sources):
        found = "Only a T1 without contrast was found" if sources else "No sequence was found"
        where = f" in {folder}" if folder else ""
        raise InputError(
            f"{found}{where}. Give a T1c, T2 or FLAIR, by its file's name or as --t1c, --t2, --flair."
        )
    order = sorted((name for name in SEQUENCES if name in sources), key=lambda name: name != "t1c")
    scans = in_threads(lambda name: _open_sequence(sources[name], name), order)
    for first, second in itertools.combinations(scans, 2):
        _refuse_duplicate(first, second)
    _refuse_disjoint(scans[0], scans[1:])
    return dict(zip(order, scans, strict=True))


def head_corners_ras(scan: Scan) -> np.ndarray:
    """The corners of the box around what is brighter than the scan's mean: the head, without the air."""
    return scan.grid.corners_ras(bounding_box(scan.voxels > scan.voxels.mean()))


def _open_sequence(source: ImageSource, sequence: str) -> Scan:
    scan = open_scan(source, SEQUENCES[sequence]).cleaned(background=0)
    width_mm = np.multiply(scan.grid.size, scan.grid.spacing).max()
    if not _HEAD_WIDTH_RANGE_MM[0] <= width_mm <= _HEAD_WIDTH_RANGE_MM[1]:
        raise InputError(f"{scan.name} spans {width_mm:.3g} mm, which is no head. Check its voxel spacing.")
    return scan


def _refuse_duplicate(first: Scan, second: Scan) -> None:
    """Compare voxels, not paths, so that a copy under another name or type is caught too."""
    if first.grid.size != second.grid.size:
        return
    middle = len(first.voxels) // 2
    if all(np.array_equal(first.voxels[part], second.voxels[part]) for part in (middle, ...)):
        raise InputError(f"{first.name} and {second.name} are the same image. Give each sequence once.")


def _refuse_disjoint(reference: Scan, others: list[Scan]) -> None:
    for scan in others:
        probe = Grid.around(reference.grid.corners_ras(), spacing_mm=8)
        tissue = [_tissue(each, probe) for each in (reference, scan)]
        if (tissue[0] & tissue[1]).sum() <= _MIN_SHARED_FRACTION * min(each.sum() for each in tissue):
            raise InputError(
                f"{scan.name} does not overlap {reference.name}. Give sequences of one examination."
            )


def _tissue(scan: Scan, probe: Grid) -> np.ndarray:
    return resample(scan.image, probe, "nearest", outside=-np.inf) > scan.voxels[::4, ::4, ::4].mean()
