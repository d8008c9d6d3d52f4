"""The fine network around a click, where the first network saw nothing."""

from collections.abc import Iterable, Mapping
from os import PathLike

import numpy as np
import SimpleITK as sitk

from neurospine.brain.inputs import REFINE_SPACING_MM
from neurospine.brain.intensities import as_scanned
from neurospine.brain.locate import Located
from neurospine.brain.outliner import Outliner
from neurospine.brain.pipeline import MODELS
from neurospine.brain.refine import outline
from neurospine.brain.satellites import MAGNIFIED_SPACING_MM
from neurospine.brain.sequences import SEQUENCES
from neurospine.classic.seeded.seeds import touching
from neurospine.images import Grid, Mask, Scan
from neurospine.networks import Device, Runner, choose_models
from neurospine.parallel import in_threads

_VIEWS = (REFINE_SPACING_MM, 80), (MAGNIFIED_SPACING_MM, 64)
"""The spacing and the first side, in voxels, of the usual view and of the one for small lesions."""

_SMALL_LESION_ML = 2


def lesion_at(
    click: Mask,
    region: str,
    images: Mapping[str, sitk.Image],
    brain: Mask,
    device: Device = "auto",
    models: Iterable[str | PathLike[str]] = (),
) -> dict[str, Mask]:
    """WT, TC and ET of the lesion whose `region` holds the click, or nothing if the network sees none."""
    scans = in_threads(lambda name: as_scanned(Scan(images[name], SEQUENCES[name])), images)
    membership = brain.grid.image(brain.within(brain.grid.box).astype(np.float32))
    located = Located(brain, membership, suspects=[], channels=np.empty(0, np.float32))
    model = choose_models(MODELS, models)[1]
    outliner = Outliner(dict(zip(images, scans, strict=True)), located, model, Runner(device))
    lesion: dict[str, Mask] = {}
    for spacing_mm, side in _VIEWS:
        view = Grid.around(click.centre_ras, spacing_mm, multiple=side).through_voxel_of(click.grid)
        masks = {
            name: mask.onto(click.grid) for name, mask in outline(outliner, view, view.box).masks.items()
        }
        if masks[region] & click:
            whole = touching(masks["WT"], click)
            lesion = {name: mask & whole for name, mask in masks.items()}
            if whole.volume_ml > _SMALL_LESION_ML:
                break
    return lesion
