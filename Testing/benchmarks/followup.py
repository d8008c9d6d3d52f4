"""The change that `compare` finds where there is none: each validation study against a moved copy."""

import numpy as np

from neurospine import brain
from neurospine.brain.followup import compare
from neurospine.images import Grid, moved, resample
from neurospine.images.motion import mean_travel_mm, rigid
from neurospine.reports import Table, number
from Testing.data import brain_names, brain_pack, sequences_of


def run():
    outcomes = {"Moved in the header": [], "Moved and resliced": []}
    for name in brain_names("validation"):
        images = sequences_of(brain_pack("validation", name))
        corners = Grid.of(images["t1c"]).corners_ras()
        motion = rigid((6, -4, 7), (7, -5, 5), corners.mean(0))
        turned = {sequence: moved(image, motion) for sequence, image in images.items()}
        upright = Grid.around(Grid.of(turned["t1c"]).corners_ras(), spacing_mm=1)
        resliced = {sequence: upright.image(resample(image, upright)) for sequence, image in turned.items()}
        original = brain.segment(**images)
        for found, copy in zip(outcomes.values(), (turned, resliced), strict=True):
            changes = compare(original, brain.segment(**copy)).measurements
            error_mm = mean_travel_mm(corners, np.linalg.inv(motion) @ changes.baseline_to_followup_ras)
            found.append((changes, error_mm))
    columns = (
        *("Copy (10°, 10 mm)", "Studies", "Alignment error, worst (mm)"),
        *(f"{measure}, median and worst (%)" for measure in ("WT volume", "ET volume", "ET product")),
        *("With a new or gone lesion", "With one seen on both", "With a threshold crossed"),
    )
    yield Table("Follow-up: change against a moved copy", columns, [_row(*item) for item in outcomes.items()])


def _row(title, outcomes):
    def spread(region, measure):
        changes = [getattr(each.regions[region], measure) for each, _ in outcomes]
        percents = [abs(change.percent) for change in changes if change and change.percent is not None]
        return f"{np.median(percents):.1f}, {max(percents):.1f}"

    return [
        title,
        str(len(outcomes)),
        number(max(error_mm for _, error_mm in outcomes), 2),
        *(spread("WT", "volume_ml"), spread("ET", "volume_ml"), spread("ET", "product_sum_mm2")),
        str(sum(any(x.status in ("new", "gone") for x in each.lesions) for each, _ in outcomes)),
        str(sum(any(x.status == "seen on both" for x in each.lesions) for each, _ in outcomes)),
        str(sum(bool(each.thresholds_crossed) for each, _ in outcomes)),
    ]
