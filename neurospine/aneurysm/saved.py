"""Reopen an aneurysm's result folder as it is now, with whatever a reader has corrected."""

import math
from os import PathLike
from pathlib import Path

from neurospine.aneurysm.geometry.neck import Neck
from neurospine.aneurysm.result import AneurysmResult
from neurospine.aneurysm.structures import SAC_LABEL, VESSEL, recognise_name, sac_name
from neurospine.errors import InputError
from neurospine.images import Mask, Point, read_image
from neurospine.results import read_segmentation
from neurospine.results.corrections import reading_result
from neurospine.results.folder import LABELS_FILE


def open_result(folder: str | PathLike[str]) -> AneurysmResult:
    """Measured afresh from its outlines and necks. It has no images."""
    with reading_result(folder, AneurysmResult.task) as saved:
        record, path = saved.record, saved.outlines
        centres = [sac["centre_ras"] for sac in record["aneurysms"]]
        necks = {sac["name"]: Neck.through(**sac["neck"]) for sac in record["aneurysms"] if sac["neck"]}
    return AneurysmResult.from_masks(
        _from_labels(path, centres) if path.name == LABELS_FILE else _from_segments(path),
        necks,
        run_notes=saved.run_notes,
        provenance=saved.provenance,
    )


def _from_segments(path: Path) -> dict[str, Mask]:
    grid, segments = read_segmentation(path)
    masks = {VESSEL.name: Mask.empty(grid)}
    for segment in (segment for segment in segments if segment.mask):
        if not (name := recognise_name(segment.name)):
            raise InputError(
                f'{path} has a segment named "{segment.name}". '
                f"Name it {VESSEL.name} or like {sac_name(1)}, or delete it."
            )
        masks[name] = masks.get(name, Mask.empty(grid)) | segment.mask
    return masks


def _from_labels(path: Path, centres: list[Point]) -> dict[str, Mask]:
    """A label map does not number its sacs, so they take the order of the stored ones."""
    image = read_image(path)
    sacs, vessel = Mask.from_image(image == SAC_LABEL), Mask.from_image(image == VESSEL.label_value)
    if Mask.from_image(image) != sacs | vessel:
        raise InputError(f"{path} has labels other than 1 (sac) and 2 (vessel). Use only those.")

    def place(sac: Mask) -> int:
        return min(range(len(centres)), key=lambda n: math.dist(centres[n], sac.centre_ras), default=0)

    numbered = enumerate(sorted(sacs.parts(), key=place), 1)
    return {**{sac_name(number): sac for number, sac in numbered}, VESSEL.name: vessel}
