"""From the located brain to the final regions, with the notes on how they came about."""

from collections.abc import Mapping
from dataclasses import replace

from neurospine.brain.outlining.doubts import disagreement_notes
from neurospine.brain.outlining.outliner import Outliner
from neurospine.brain.outlining.pose import Pose
from neurospine.brain.outlining.refine import joined, refine
from neurospine.brain.outlining.satellites import small_foci
from neurospine.brain.outlining.specks import listed, without_specks
from neurospine.brain.regions import assessable_regions
from neurospine.images import Mask
from neurospine.progress import Progress, between


def outline_regions(outliner: Outliner, pose: Pose, progress: Progress) -> tuple[dict[str, Mask], list[str]]:
    """The assessable regions, turned back onto the reference's own grid."""
    regions = assessable_regions(outliner.scans)

    def reported(masks: Mapping[str, Mask]) -> dict[str, Mask]:
        return {name: pose.turned_back(masks[name]) for name in regions}

    coarse = outliner.located.brain.grid
    suspected = pose.turned_back(Mask.union([each.onto(coarse) for each in outliner.suspects], coarse))
    outlines = refine(outliner, between(progress, 0, 0.7))
    progress(0.7, "Looking for small foci")
    masks, notes = without_specks(reported(outlines.masks), suspected)
    foci = small_foci(outliner, replace(next(iter(masks.values())), grid=outliner.reference))
    if foci and "WT" in masks and not masks["ET"]:
        # With no enhancing tumour beside it, such a spot is more often an active plaque or a vessel.
        spots = listed([reported(focus)["ET"] for focus in foci])
        notes.insert(0, f"Enhancement that may be a small lesion was not outlined: {spots}. Look there.")
    elif foci:
        masks, notes = without_specks(
            reported(joined([outlines.masks, *foci], outliner.reference)), suspected
        )
    if any(masks.values()):
        first_outlines = {name: outlines.masks[name] for name in regions}
        notes += disagreement_notes(first_outlines, outliner.located.suspects, outlines.passes)
    return masks, notes
