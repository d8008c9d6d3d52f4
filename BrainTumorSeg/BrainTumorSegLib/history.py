"""A result's corrections, kept in the scene by voxel index, so that they survive saving and transforms."""

import base64
import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurospine.brain.correction import Change
from neurospine.classic.seeded import Seeds
from neurospine.images import Grid, Mask
from neurospine.images.boxes import box_between, box_shape, box_start, box_stop, overlap
from NeuroSpineLib.scene.result_nodes import ResultNodes

Record = dict[str, Any]


def begin(nodes: ResultNodes, masks: Mapping[str, Mask], grid: Grid) -> None:
    """Keep the outlines as they were made, and where the scan was then."""
    nodes.store("unedited", _packed_all(masks))
    nodes.store("ijk_to_ras", grid.ijk_to_ras.tolist())


def motion_since_the_run(nodes: ResultNodes) -> Any:
    return nodes.grid.ijk_to_ras @ np.linalg.inv(nodes.stored("ijk_to_ras"))


def records(nodes: ResultNodes) -> list[Record]:
    return nodes.stored("corrections", [])


def keep(nodes: ResultNodes, corrections: list[Record]) -> None:
    nodes.store("corrections", corrections)


def unedited(nodes: ResultNodes) -> dict[str, Mask]:
    """The outlines without what the reader has done by hand."""
    grid = nodes.grid
    masks = _unpacked_all(nodes.stored("unedited"), grid)
    for record in records(nodes):
        masks = change_of(record, grid).unedited_after(masks)
    return masks


def record_of(change: Change) -> Record:
    return {
        "description": change.description,
        "region": change.region,
        "seeds": _packed_all(vars(change.seeds)),
        "added": _packed_all(change.added),
        "removed": _packed_all(change.removed),
    }


def change_of(record: Record, grid: Grid) -> Change:
    seeds, added, removed = (_unpacked_all(record[key], grid) for key in ("seeds", "added", "removed"))
    return Change(record["description"], record["region"], Seeds(**seeds), added, removed)


def _packed_all(masks: Mapping[str, Mask]) -> Record:
    return {
        name: [
            box_start(mask.box).tolist(),
            box_stop(mask.box).tolist(),
            base64.b64encode(zlib.compress(np.packbits(mask.voxels).tobytes())).decode(),
        ]
        for name, mask in masks.items()
    }


def _unpacked_all(packed: Record, grid: Grid) -> dict[str, Mask]:
    masks = {}
    for name, (start, stop, text) in packed.items():
        box = overlap(box_between(start, stop), grid.box)
        count = math.prod(box_shape(box))
        bits = zlib.decompressobj().decompress(base64.b64decode(text), count // 8 + 1)
        voxels = np.unpackbits(np.frombuffer(bits, np.uint8), count=count).reshape(box_shape(box))
        masks[name] = Mask.from_array(voxels, grid, box)
    return masks
