"""Each lesion on both dates in one plane of the patient, beside a map of its growth and shrinkage."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from neurospine.brain.followup.changes import LesionChange
from neurospine.brain.followup.evidence import SHOWN_ON
from neurospine.brain.followup.growth import CHANGE_KINDS
from neurospine.brain.followup.matching import carried_mask
from neurospine.brain.regions import REGIONS
from neurospine.brain.result import BrainResult
from neurospine.brain.sequences import SEQUENCES
from neurospine.images import Mask
from neurospine.images.boxes import box_start
from neurospine.images.grid import Floats
from neurospine.images.motion import moved
from neurospine.images.similarity import tissue_points
from neurospine.reports import Figure, Picture, SliceView

MAX_PICTURED_LESIONS = 4

_TINT = 0.6
_MARGIN_MM, _MIN_REACH_MM = 12, 40
_TILE_PIXELS = 40


class ChangeFigures:
    """Everything is drawn in the follow-up's space. Both results have their images."""

    def __init__(
        self, baseline: BrainResult, followup: BrainResult, motion: Floats, change: Mapping[str, Mask]
    ) -> None:
        self._grid, self._change = followup.grid, change
        self._images = (
            {name: moved(image, motion) for name, image in baseline.images.items()},
            followup.images,
        )
        self._masks = (
            {name: carried_mask(mask, motion) for name, mask in baseline.masks.items()},
            followup.masks,
        )
        self._lesions = [next(iter(masks.values())).parts() for masks in self._masks]

    def lesion(self, title: str, lesion: LesionChange) -> Figure:
        numbers = lesion.baseline_lesions, lesion.followup_lesions
        extents = [
            own[n - 1].onto(self._grid)
            for own, chosen in zip(self._lesions, numbers, strict=True)
            for n in chosen
        ]
        extent = Mask.union(extents, self._grid)
        pictures = []
        legend: dict[str, str] = {}
        for region in SHOWN_ON:
            volume = lesion.volumes_ml.get(region)
            if extent and volume and (volume.baseline or volume.followup):
                pictures += self._row(region, extent)
                legend |= {kind.title: kind.colour for kind in (REGIONS[region], *CHANGE_KINDS[region])}
        return Figure(title, pictures, legend, per_row=3)

    def alignment(self) -> Figure:
        """Edges run on from tile to tile where the dates are aligned."""
        earlier, later = (next(iter(images.values())) for images in self._images)
        head = tissue_points(later)
        frame = head.min(0) - _MARGIN_MM, head.max(0) + _MARGIN_MM
        pictures = []
        for orientation in "axial", "coronal", "sagittal":
            view = SliceView.through(head.mean(0), orientation, self._grid, frame)
            first, second = (view.picture(image, orientation.capitalize()) for image in (earlier, later))
            tiles = (np.indices(first.pixels.shape) // _TILE_PIXELS).sum(0) % 2
            pictures.append(replace(first, pixels=np.where(tiles, first.pixels, second.pixels)))
        return Figure("Alignment: the two dates in alternate tiles", pictures, per_row=3)

    def _row(self, region: str, extent: Mask) -> list[Picture]:
        kinds = CHANGE_KINDS[region]
        changed = Mask.union([self._change[kind.name] for kind in kinds], self._grid) & extent
        present = [masks[region].onto(self._grid) & extent for masks in self._masks]
        corners = self._grid.corners_ras(extent.box)
        reach_mm = max(np.ptp(corners, axis=0).max() / 2 + _MARGIN_MM, _MIN_REACH_MM)
        frame = corners.mean(0) + np.array([[-1], [1]]) * reach_mm
        point = _on_fullest_slice(changed or present[1] or present[0] or extent)
        view = SliceView.through(point, "axial", self._grid, frame)
        pictures = []
        for date, images, masks in zip(("Baseline", "Follow-up"), self._images, self._masks, strict=True):
            sequence = next(name for name in (*SHOWN_ON[region], *images) if name in images)
            outlines = [(masks[region], REGIONS[region].colour)]
            pictures.append(
                view.picture(images[sequence], f"{date}, {SEQUENCES[sequence]}", outlines=outlines)
            )
        tints = [(self._change[kind.name], kind.rgb) for kind in kinds]
        return [*pictures, _tinted(pictures[1], view, tints, f"Change in {REGIONS[region].title.lower()}")]


def _on_fullest_slice(mask: Mask) -> Floats:
    axis = mask.grid.axial_axis
    index = box_start(mask.box)
    index[axis] += np.count_nonzero(np.moveaxis(mask.voxels, axis, 0), axis=(1, 2)).argmax()
    return mask.grid.to_ras(index)


def _tinted(
    picture: Picture, view: SliceView, tints: Sequence[tuple[Mask, Sequence[float]]], caption: str
) -> Picture:
    pixels = np.repeat(picture.pixels[..., None], 3, axis=2)
    for mask, rgb in tints:
        inside = mask.onto(view.grid).within(view.grid.box)[0]
        pixels[inside] = (1 - _TINT) * pixels[inside] + _TINT * 255 * np.array(rgb)
    return replace(picture, pixels=pixels, caption=caption, outlines=())
