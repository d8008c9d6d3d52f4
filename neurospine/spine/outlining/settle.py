"""Settle each bone's edge at the scan's own resolution, with the network as the field's spatial prior."""

from collections.abc import Mapping

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from neurospine.classic import hmrf
from neurospine.images import Grid, Mask, resample
from neurospine.images.boxes import is_empty, overlap, widened
from neurospine.parallel import in_threads
from neurospine.spine.inputs import Calibration, network_input
from neurospine.spine.outlining.survey import CERTAIN_LOGIT, Survey

_REACH_VOXELS = 2
_DOUBTFUL_LOGIT = 8.0
_PRIOR_WEIGHT, _SMOOTHING = 5.0, 0.3
"""The network has already seen these intensities, so it weighs far more than they do."""
_MIN_DOUBTFUL_VOXELS = 50
_MAX_SPECK_MM3 = 50


def outline(
    bones: Mapping[str, Mask],
    survey: Survey,
    image: sitk.Image,
    calibration: Calibration,
    method: str | None,
    edges: sitk.Image | None = None,
) -> dict[str, Mask]:
    """Masks on the survey's grid, carried to the scan's. With no `method`, the prior alone decides."""
    grid, territories = Grid.of(image), _territories(bones, survey.grid)

    def carried(territory: Mask) -> Mask:
        source = survey.grid.cropped(around := overlap(widened(territory.box, 1), survey.grid.box))
        box = grid.box_around(survey.grid.corners_ras(territory.box))
        if is_empty(box):
            return Mask.empty(grid)
        own = resample(source.image(territory.within(around)), grid.cropped(box)) >= 0.5
        logits = resample(source.image(survey.bone[around]), grid.cropped(box), outside=-CERTAIN_LOGIT)
        doubtful = own & (np.abs(logits) < _DOUBTFUL_LOGIT)
        if method is None or np.count_nonzero(doubtful) < _MIN_DOUBTFUL_VOXELS:
            return Mask.from_array(own & (logits > 0), grid, box)
        # Two classes, estimated along this bone's own edge: what lies just outside it, and just inside.
        half = logits * np.float32(_PRIOR_WEIGHT / 2)
        labelling = hmrf.fit(
            network_input(calibration.to_hu(sitk.GetArrayViewFromImage(image)[box])),
            grid.voxel_mm,
            2,
            method=method,
            smoothing=_SMOOTHING,
            where=doubtful,
            log_prior=np.stack([-half, half]),
            edges=None if edges is None else resample(edges, grid.cropped(box)),
            rounds=1,
        )
        return Mask.from_array(own & (labelling.labels == 1), grid, box)

    settled = in_threads(lambda territory: _without_specks(carried(territory)), territories)
    outlined, above = {}, Mask.empty(grid)
    for name, mask in zip(bones, settled, strict=True):
        if mask := mask - above:  # Where two territories tie.
            outlined[name] = above = mask
    return outlined


def _without_specks(bone: Mask) -> Mask:
    pieces = bone.parts()
    return Mask.union(
        pieces[:1] + [each for each in pieces[1:] if each.volume_mm3 > _MAX_SPECK_MM3], bone.grid
    )


def _territories(bones: Mapping[str, Mask], grid: Grid) -> list[Mask]:
    """Each bone, with its share of the voxels around it."""
    owners = np.zeros(grid.shape, np.uint8)
    for owner, mask in enumerate(bones.values(), 1):
        owners[mask.box][mask.voxels] = owner
    for _ in range(_REACH_VOXELS):
        for axis in range(3):
            along = np.moveaxis(owners, axis, 0)
            np.copyto(along[1:], along[:-1].copy(), where=along[1:] == 0)
            np.copyto(along[:-1], along[1:].copy(), where=along[:-1] == 0)
    boxes = ndimage.find_objects(owners)
    return [Mask.from_array(owners[box] == owner, grid, box) for owner, box in enumerate(boxes, 1)]
