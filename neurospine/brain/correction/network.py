"""The fine network around a click, where the first network saw nothing."""

from collections.abc import Iterable, Mapping
from os import PathLike

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.brain.outlining.channels import REFINE_SPACING_MM
from neurospine.brain.outlining.locate import Located
from neurospine.brain.outlining.outliner import Outliner, Probabilities
from neurospine.brain.outlining.refine import View
from neurospine.brain.pipeline import MODELS
from neurospine.brain.sequences import SEQUENCES
from neurospine.brain.study.intensities import as_scanned
from neurospine.classic.seeded.seeds import touching, voxels_at
from neurospine.images import Grid, Mask, Scan
from neurospine.networks import Device, Runner, choose_models
from neurospine.parallel import in_threads

_MAGNIFIED_SPACING_MM = 0.55
_VIEWS = (REFINE_SPACING_MM, 80), (_MAGNIFIED_SPACING_MM, 64)
"""The spacing and the first side, in voxels, of the usual view and of the one for small lesions."""

_SMALL_LESION_ML = 2
_FAINT_PROBABILITY = 0.3
_MARGIN_VOXELS = 2


class _ClickOutliner(Outliner):
    """Sees only the clicked lesion, so that the box does not grow to hold its neighbours."""

    click: Mask
    outlined: Mask

    def passes(self, grid: Grid) -> list[Probabilities]:
        def widened(mask: Mask) -> NDArray[np.bool_]:
            return ndimage.maximum_filter(mask.onto(grid).within(grid.box), 2 * _MARGIN_VOXELS + 1)

        passes = super().passes(grid)
        likely = (np.mean([each[0] for each in passes], 0) > _FAINT_PROBABILITY) & ~widened(self.outlined)
        click = Mask.from_array(widened(voxels_at(self.click.points_ras, grid)), grid)
        own = widened(touching(Mask.from_array(likely, grid), click))
        return [each * own for each in passes]


def lesion_at(
    click: Mask,
    region: str,
    outlined: Mask,
    images: Mapping[str, sitk.Image],
    brain: Mask,
    device: Device = "auto",
    models: Iterable[str | PathLike[str]] = (),
) -> dict[str, Mask]:
    """WT, TC and ET of the lesion whose `region` holds the click, or nothing if the network sees none.

    `outlined` is what that region holds already.
    """
    scans = in_threads(lambda name: as_scanned(Scan(images[name], SEQUENCES[name])), images)
    membership = brain.grid.image(brain.within(brain.grid.box).astype(np.float32))
    located = Located(brain, membership, suspects=[])
    model = choose_models(MODELS, models)[1]
    outliner = _ClickOutliner(dict(zip(images, scans, strict=True)), located, model, Runner(device))
    outliner.click, outliner.outlined = click, outlined
    lesion: dict[str, Mask] = {}
    for spacing_mm, side in _VIEWS:
        view = Grid.around(click.centre_ras, spacing_mm, multiple=side).through_voxel_of(click.grid)
        masks = {
            name: mask.onto(click.grid)
            for name, mask in View.of(outliner, view).grown().outlines().masks.items()
        }
        if masks[region] & click:
            whole = touching(masks["WT"], click)
            lesion = {name: mask & whole for name, mask in masks.items()}
            if whole.volume_ml > _SMALL_LESION_ML:
                break
    return lesion
