"""Reopen a glioma's result folder as it is now, with whatever a reader has corrected."""

from collections.abc import Mapping
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import SimpleITK as sitk

from neurospine.brain.geometry.rano import Diameters
from neurospine.brain.regions import REGIONS, nested
from neurospine.brain.result import BrainResult
from neurospine.errors import InputError
from neurospine.images import Grid, Mask, as_point, read_image
from neurospine.results import read_segmentation
from neurospine.results.corrections import reading_result
from neurospine.results.folder import LABELS_FILE

_REMEASURED = "The outlines were edited after diameters were placed by hand, so all were measured afresh."


def open_result(folder: str | PathLike[str]) -> BrainResult:
    """Measured afresh from its outlines. It has no images."""
    with reading_result(folder, BrainResult.task) as saved:
        record, path, saved_over = saved.record, saved.outlines, saved.saved_over
        assessed = [name for name in REGIONS if record["regions"][name]["volume_ml"] is not None]
        manual = [
            _diameters(pair) for lesion in record["lesions"] for pair in lesion["diameters"] if pair["manual"]
        ]
    masks = _from_labels(path, assessed) if path.name == LABELS_FILE else _from_segments(path, assessed)
    notes = [*[_REMEASURED] * bool(saved_over and manual), *saved.run_notes]
    result = BrainResult.from_masks(masks, run_notes=notes, provenance=saved.provenance)
    for pair in () if saved_over else manual:
        result = replace(result, measurements=result.measurements.with_diameters(pair))
    return replace(result, run_notes=tuple(dict.fromkeys(result.run_notes)))


def _from_segments(path: Path, assessed: list[str]) -> dict[str, Mask]:
    grid, segments = read_segmentation(path)
    names = {text.lower(): name for name, kind in REGIONS.items() for text in (name, kind.title)}
    regions = [names.get(segment.name.strip().lower()) for segment in segments]
    if strays := [
        each.name for each, region in zip(segments, regions, strict=True) if each.mask and not region
    ]:
        raise InputError(f'{path} has a segment named "{strays[0]}". Name it WT, TC or ET, or delete it.')
    masks = {
        name: Mask.union(
            [each.mask for each, region in zip(segments, regions, strict=True) if region == name], grid
        )
        for name in REGIONS
    }
    return {name: mask for name, mask in masks.items() if mask or name in assessed}


def _from_labels(path: Path, assessed: list[str]) -> dict[str, Mask]:
    image = read_image(path)
    labels, grid = sitk.GetArrayViewFromImage(image), Grid.of(image)
    masks = nested(
        {name: Mask.from_array(labels == kind.label_value, grid) for name, kind in REGIONS.items()}
    )
    if Mask.from_image(image) != masks["WT"]:
        raise InputError(
            f"{path} has labels other than 1 (core), 2 (oedema) and 3 (enhancing). Use only those."
        )
    return {name: masks[name] for name in assessed}


def _diameters(stored: Mapping[str, Any]) -> Diameters:
    given = {field.name: stored[field.name] for field in fields(Diameters) if field.init}
    ends: dict[str, Any] = {
        name: tuple(map(as_point, value)) for name, value in given.items() if name.endswith("_ends_ras")
    }
    return Diameters(**(given | ends))
