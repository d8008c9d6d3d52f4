"""Confirm the small enhancing foci that the first network only hints at."""

from itertools import islice

from neurospine.brain.outlining.outliner import Outliner
from neurospine.brain.outlining.refine import MIN_SIDE_VOXELS, View
from neurospine.brain.outlining.specks import enhances
from neurospine.images import Grid, Mask

_MAGNIFIED_SPACING_MM = 0.65
"""The fine network learnt from large tumours. Magnified, it finds more small ones, and fewer false ones."""

_HINTS, _THOROUGH_HINTS = 6, 16
_CLEARANCE_MM = 8
_MIN_ENHANCEMENT_ML = 0.08


def small_foci(outliner: Outliner, known: Mask) -> list[dict[str, Mask]]:
    """WT, TC and ET of each enhancing focus apart from the `known` tumour.

    A hint that does not enhance is dropped: at this level most are plaques or ageing white matter.
    """
    foci = []
    apart = (
        hint
        for hint in outliner.located.hints
        if not known.within(known.grid.box_around(hint, _CLEARANCE_MM)).any()
    )
    for hint in islice(apart, _THOROUGH_HINTS if outliner.thorough else _HINTS):
        view = View.of(outliner, Grid.around(hint, _MAGNIFIED_SPACING_MM, multiple=MIN_SIDE_VOXELS))
        if view.likelier_than(0.5, "ET").volume_ml < _MIN_ENHANCEMENT_ML:
            continue
        masks = view.grown().outlines().masks
        for lesion in masks["WT"].parts():
            if not lesion & known and enhances(lesion, masks["ET"]):
                foci.append({name: mask & lesion for name, mask in masks.items()})
                known |= lesion
    return foci
