"""Confirm the small enhancing foci that the first network only hints at."""

from itertools import islice

from scipy import ndimage

from neurospine.brain.outlining.outliner import Outliner
from neurospine.brain.outlining.refine import MIN_SIDE_VOXELS, View, sides_reached
from neurospine.brain.outlining.specks import enhances
from neurospine.images import Grid, Mask, resample

_MAGNIFIED_SPACING_MM = 0.65
"""The fine network learnt from large tumours. Magnified, it finds more small ones, and fewer false ones."""

_HINTS, _THOROUGH_HINTS = 10, 24
_CLEARANCE_MM = 8
_MIN_CORE_ML = 0.09
_MIN_CONTRAST_DEVIATIONS = 0.5
_RIM_WIDTHS_VOXELS = 3, 9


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
        if not _shows_a_small_focus(view):
            continue
        view = view.grown(times=1)
        masks = view.outlines().masks
        for lesion in masks["WT"].parts():
            # What outgrows its view, yet was no suspect, is cortex or a sinus.
            compact = not sides_reached(lesion.onto(view.grid)).any()
            if compact and not lesion & known and enhances(lesion, masks["ET"]):
                foci.append({name: mask & lesion for name, mask in masks.items()})
                known |= lesion
    return foci


def _shows_a_small_focus(view: View) -> bool:
    """It must stand out from the brain around it, which a patch of diffusely bright cortex does not."""
    core, enhancing = view.likelier_than(0.5, "TC"), view.likelier_than(0.5, "ET")
    if not enhancing or core.volume_ml < _MIN_CORE_ML:
        return False
    scans, box = view.outliner.scans, view.grid.box
    sequence = next(name for name in ("flair", "t2", "t1c") if name in scans)
    values = resample(scans[sequence].image, view.grid)
    near, far = (ndimage.maximum_filter(core.within(box), width) for width in _RIM_WIDTHS_VOXELS)
    rim = far & ~near & (values != 0)
    _, deviation = view.outliner.statistics.by_sequence[sequence]
    return bool(
        rim.any()
        and values[enhancing.within(box)].mean() - values[rim].mean() > _MIN_CONTRAST_DEVIATIONS * deviation
    )
