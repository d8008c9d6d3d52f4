"""Scoring, against the `surface-distance` package on the same masks."""

import warnings

import surface_distance

from neurospine import brain
from neurospine.evaluation import evaluate
from neurospine.reports import Table, number
from Testing.benchmarks._timing import seconds
from Testing.data import brain_names, brain_pack, sequences_of


def run():
    ours_s = peer_s = 0
    names = brain_names("validation")[:5]
    for name in names:
        images = brain_pack("validation", name)
        pairs = evaluate(brain.segment(**sequences_of(images)), images["labels"]).pairs
        sides = [{region: pair[side] for region, pair in pairs.items()} for side in (0, 1)]
        arrays = [[mask.within(mask.grid.box) for mask in pair] for pair in pairs.values()]
        ours_s += seconds(lambda sides=sides: evaluate(*sides), repeats=3)
        peer_s += seconds(lambda arrays=arrays: [peer_scores(*pair) for pair in arrays], repeats=3)
    times = {
        "surface-distance: Dice, HD95, mean distance, surface Dice": peer_s,
        "neurospine: every score": ours_s,
    }
    rows = [[who, number(time_s / len(names), 3), number(peer_s / time_s)] for who, time_s in times.items()]
    yield Table("Scoring WT, TC and ET of one study, in memory", ["", "Seconds", "Times faster"], rows)


def peer_scores(result, reference):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        distances = surface_distance.compute_surface_distances(reference, result, (1, 1, 1))
    return (
        surface_distance.compute_dice_coefficient(reference, result),
        surface_distance.compute_robust_hausdorff(distances, 95),
        surface_distance.compute_average_surface_distance(distances),
        surface_distance.compute_surface_dice_at_tolerance(distances, 1),
    )
