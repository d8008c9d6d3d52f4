"""Find small enhancing foci, which the networks overlook at their own scale.

The places that both enhance and are bright on FLAIR are shown to the fine network magnified, so that
a focus of 10 mm looks like the tumours that it knows. So do the choroid plexus and some veins, but
those lie in fluid, or have a twin across the midline.
"""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.brain.outliner import Outliner
from neurospine.brain.refine import joined
from neurospine.brain.regions import REGIONS
from neurospine.images import Grid, Mask
from neurospine.images.boxes import box_between, overlap, widened
from neurospine.images.grid import Floats

MAGNIFIED_SPACING_MM = 0.55

_CANDIDATES, _THOROUGH_CANDIDATES = 12, 36
_CANDIDATE_GAP_VOXELS = 5
_MAX_TWIN_SHARE = 0.4
_GLANCE_VOXELS, _VIEW_VOXELS = 32, 64
_MIN_GLIMPSED_VOXELS = 60
_MIN_CONFIDENCE = 0.77
_FLUID_T1_Z, _MAX_FLUID_SHARE = -1.2, 0.17
_MIN_FLAIR_Z = 0.3
_RIM_VOXELS = 3
_MIN_SETTLED_OEDEMA_ML = 5


def small_foci(outliner: Outliner, known: Mapping[str, Mask]) -> list[dict[str, Mask]]:
    """WT, TC and ET of each enhancing focus apart from the `known` lesions."""
    if "t1c" not in outliner.scans or not outliner.networks:
        return []
    grid = known["WT"].grid
    lesions = [
        each for each in known["WT"].parts() if each & known["TC"] or each.volume_ml > _MIN_SETTLED_OEDEMA_ML
    ]
    settled, foci = Mask.union(lesions, grid), []
    for point in _candidates(outliner, settled):
        if not settled.contains(point) and _glimpsed(outliner, point):
            focus = _focus_at(outliner, point, grid)
            if focus["ET"] and not focus["TC"] & settled:
                foci.append(focus)
                settled |= focus["WT"]
    return foci


def _candidates(outliner: Outliner, settled: Mask) -> Iterator[Floats]:
    """The most lesion-like places outside what is settled, the likeliest first."""
    brain = outliner.located.brain
    grid = brain.grid.cropped(brain.box)
    channels = outliner.statistics.refine_input(outliner.located.channels[:, *brain.box].copy(), brain.voxels)
    # Vessels and dura enhance too, and lie mostly at the brain's surface.
    depth = ndimage.uniform_filter(brain.voxels.astype(np.float32), 5, mode="constant")
    score = ndimage.uniform_filter(_lesion_likeness(channels, outliner.scans.keys()), 3) * depth**2
    score[ndimage.maximum_filter(settled.onto(grid).within(grid.box), 5)] = 0
    mirrored_columns = round(2 * grid.to_index(brain.centre_ras)[2]) - np.arange(grid.shape[2])
    twin = ndimage.maximum_filter(score, 5).take(mirrored_columns, axis=2, mode="clip")
    score = np.where(twin < _MAX_TWIN_SHARE * score, score - twin, 0)
    for _ in range(_THOROUGH_CANDIDATES if outliner.thorough else _CANDIDATES):
        if score.max() <= 0:
            return
        peak = np.array(np.unravel_index(score.argmax(), score.shape))
        yield grid.to_ras(peak)
        score[overlap(widened(box_between(peak, peak + 1), _CANDIDATE_GAP_VOXELS), grid.box)] = 0


def _lesion_likeness(z_scores: NDArray[np.float32], sequences: Collection[str]) -> NDArray[np.float32]:
    t1, t1c, t2, flair = z_scores
    enhancement = np.minimum(t1c - t1, t1c + 0.5).clip(0, 2)
    brightness = flair.clip(0, 2) if "flair" in sequences else t2.clip(0, 1) if "t2" in sequences else 1
    return enhancement * brightness


def _glimpsed(outliner: Outliner, point_ras: Floats) -> bool:
    """A cheap first look, in the smallest box that the network takes."""
    view = Grid.around(point_ras, MAGNIFIED_SPACING_MM, multiple=_GLANCE_VOXELS)
    enhancing = outliner.glance(view)[2][widened(view.box, -_GLANCE_VOXELS // 4)] > 0.5
    return bool(enhancing.sum() >= _MIN_GLIMPSED_VOXELS)


def _focus_at(outliner: Outliner, point_ras: Floats, grid: Grid) -> dict[str, Mask]:
    """The focus on `grid`, or empty masks if what is there is not convincing."""
    view = Grid.around(point_ras, MAGNIFIED_SPACING_MM, multiple=_VIEW_VOXELS)
    probabilities = np.mean(outliner.passes(view), 0)
    middle = Mask.from_array(
        np.ones((_GLANCE_VOXELS // 2,) * 3), view, widened(view.box, _GLANCE_VOXELS // 4 - _VIEW_VOXELS // 2)
    )
    cores = Mask.from_array(probabilities[1] > 0.5, view).parts()
    core = max(cores, key=lambda part: (part & middle).count, default=Mask.empty(view)).within(view.box)
    # Magnified, healthy tissue passes for oedema, so the lesion ends close to its core.
    lesion = ndimage.binary_dilation(core, iterations=_RIM_VOXELS + 1)
    enhancing = probabilities[2][core & (probabilities[2] > 0.5)]
    if (
        not enhancing.size
        or enhancing.mean() < _MIN_CONFIDENCE
        or _lies_in_fluid(outliner, view, core, lesion)
    ):
        return joined([], grid)
    masks = (Mask.from_probability(region * lesion, view, grid) for region in probabilities)
    return dict(zip(REGIONS, masks, strict=True))


def _lies_in_fluid(
    outliner: Outliner, view: Grid, core: NDArray[np.bool_], lesion: NDArray[np.bool_]
) -> bool:
    (t1, t1c, _, flair), _ = outliner.network_input(view)
    rim = (t1 if "t1" in outliner.scans else t1c)[lesion & ~ndimage.binary_dilation(core)]
    dark_on_flair = "flair" in outliner.scans and np.percentile(flair[core], 15) < _MIN_FLAIR_Z
    return bool(dark_on_flair or np.count_nonzero(rim < _FLUID_T1_Z) > _MAX_FLUID_SHARE * rim.size)
