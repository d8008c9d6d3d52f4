"""Reopen a spine's result folder as it is now, with whatever a reader has corrected."""

from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from neurospine.errors import InputError
from neurospine.images import Grid, Mask, open_scan, read_image
from neurospine.results import read_segmentation
from neurospine.results.corrections import reading_result
from neurospine.results.folder import LABELS_FILE
from neurospine.spine.levels import BONE, LEVELS, by_level
from neurospine.spine.result import ROLE, SpineResult


def open_result(folder: str | PathLike[str]) -> SpineResult:
    """Measured afresh from its outlines. Attenuation needs the scan to be where the run read it."""
    with reading_result(folder, SpineResult.task) as saved:
        path, provenance = saved.outlines, saved.provenance
    if path.name == LABELS_FILE:
        grid, named = _from_labels(path, provenance.settings.get("prior", True))
    else:
        grid, segments = read_segmentation(path)
        named = [(segment.name, segment.mask) for segment in segments]
    masks, strays = by_level(named)
    if strays:
        raise InputError(f'{path} has a segment "{strays[0]}". Name it C1 to L6 or Sacrum, or delete it.')
    images = {}
    with suppress(InputError):
        if source := provenance.inputs.get(ROLE):
            images[ROLE] = open_scan(source, "CT", allow_slice=True).cleaned().image
    return SpineResult.from_masks(
        masks,
        run_notes=saved.run_notes,
        provenance=saved.provenance,
        images=images,
        grid=grid,
    )


def _from_labels(path: Path, prior: bool) -> tuple[Grid, list[tuple[str, Mask]]]:
    image = read_image(path)
    names = {kind.label_value: kind.name for kind in (LEVELS.values() if prior else [BONE])}
    labelled = Mask.from_image(image)
    labels = sitk.GetArrayViewFromImage(image)[labelled.box]
    return labelled.grid, [
        (names.get(value, f"{value:g}"), Mask.from_array(labels == value, labelled.grid, labelled.box))
        for value in np.unique(labels[labelled.voxels]).tolist()
    ]
