"""Confirm the small enhancing foci that the first network only hints at."""

from collections.abc import Mapping

from neurospine.brain.inputs import REFINE_SPACING_MM
from neurospine.brain.outliner import Outliner
from neurospine.brain.refine import outline
from neurospine.brain.specks import enhances
from neurospine.images import Grid, Mask
from neurospine.networks import SIDE_MULTIPLE

_HINTS, _THOROUGH_HINTS = 4, 12
_CLEARANCE_MM = 8


def small_foci(outliner: Outliner, known: Mapping[str, Mask]) -> list[dict[str, Mask]]:
    """WT, TC and ET of each enhancing focus apart from the `known` tumour.

    A hint that does not enhance is dropped: at this level most are plaques or ageing white matter.
    """
    if "t1c" not in outliner.scans:
        return []
    settled, foci = known["WT"], []
    for hint in outliner.located.hints[: _THOROUGH_HINTS if outliner.thorough else _HINTS]:
        if settled.within(settled.grid.box_around(hint, _CLEARANCE_MM)).any():
            continue
        view = Grid.around(hint, REFINE_SPACING_MM, multiple=2 * SIDE_MULTIPLE).through_voxel_of(settled.grid)
        if not any((each[2] > 0.5).any() for each in outliner.passes(view)):
            continue
        masks = outline(outliner, view, view.box).masks
        for lesion in masks["WT"].parts():
            if not lesion & settled and enhances(lesion, masks["ET"]):
                foci.append({name: mask & lesion for name, mask in masks.items()})
                settled |= lesion
    return foci
