"""Named regions, and the label map that they flatten into."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from neurospine.images import Grid, Mask
from neurospine.results.terminology import Terminology


def as_rgb(colour: str) -> tuple[float, ...]:
    """Three fractions, for "#rrggbb"."""
    return tuple(channel / 255 for channel in bytes.fromhex(colour[1:]))


@dataclass(frozen=True)
class SegmentKind:
    """What a segment is: `name` is short ("WT"), `title` is for readers, and `colour` is "#rrggbb"."""

    name: str
    title: str
    label_value: int
    colour: str
    terminology: Terminology

    @property
    def rgb(self) -> tuple[float, ...]:
        return as_rgb(self.colour)


@dataclass(frozen=True)
class Segment:
    kind: SegmentKind
    mask: Mask

    @property
    def name(self) -> str:
        return self.kind.name


def label_map(segments: Iterable[Segment], grid: Grid) -> NDArray[np.uint8]:
    """Each voxel's label value. Where segments overlap, the later one wins."""
    labels = np.zeros(grid.shape, np.uint8)
    for segment in segments:
        labels[segment.mask.box][segment.mask.voxels] = segment.kind.label_value
    return labels
