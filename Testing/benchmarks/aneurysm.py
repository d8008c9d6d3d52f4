"""Aneurysms: accuracy on simulated angiograms, dependence on the click, false alarms, and speed."""

import statistics

import numpy as np
import SimpleITK as sitk

from neurospine import InputError, aneurysm
from neurospine.aneurysm.geometry.voxels import near
from neurospine.aneurysm.measurements import WIDE_NECK_MM
from neurospine.reports import Table, number
from Testing.benchmarks._timing import seconds
from Testing.benchmarks._yardstick import yardstick_seconds
from Testing.engine.aneurysm.sacs import case, case_names, clicks_in
from Testing.shapes import dice

CLICKS, HEALTHY_CLICKS, HEALTHY_MM = 5, 3, 3
LARGE_SIDE = 512
GROUPS = {
    "All": lambda each: True,
    "Under 5 mm": lambda each: each.facts["max_diameter_mm"] < 5,
    "5 mm and over": lambda each: each.facts["max_diameter_mm"] >= 5,
    "Neck under 4 mm": lambda each: each.neck_mm < WIDE_NECK_MM,
    "Neck 4 mm and over": lambda each: each.neck_mm >= WIDE_NECK_MM,
    "At a bifurcation": lambda each: each.facts["published"]["type"] == "terminal",
    "On a side wall": lambda each: each.facts["published"]["type"] == "lateral",
}


def run():
    yield from accuracy()
    yield speed()


def accuracy():
    cases = [case(name) for name in case_names()]
    results = [_segment(each.image, each.seed) for each in cases]
    yield _overlap(cases, results)
    yield _sizes(cases, [result.measurements.aneurysms[0] for result in results])
    yield _clicks(cases)


def _segment(image, click):
    return aneurysm.segment(image, click, device="cpu")


def _overlap(cases, results):
    scores = [dice(result.segments[0].mask, each.sac) for each, result in zip(cases, results, strict=True)]
    rows = []
    for name, belongs in GROUPS.items():
        own = [score for each, score in zip(cases, scores, strict=True) if belongs(each)]
        rows.append([name, str(len(own)), number(np.mean(own), 3), number(min(own), 3)])
    return Table(
        "Aneurysm: Dice of the sac, on simulated angiograms", ["Group", "Cases", "Mean", "Lowest"], rows
    )


def _sizes(cases, sacs):
    references = {
        "Maximum diameter (mm)": ("max_diameter_mm", lambda each: each.facts["max_diameter_mm"]),
        "Height (mm)": ("height_mm", lambda each: each.facts["height_mm"]),
        "Neck diameter (mm)": ("neck_diameter_mm", lambda each: each.neck_mm),
        "Volume (mm³)": ("volume_mm3", lambda each: each.facts["volume_mm3"]),
        "Area (mm²)": ("area_mm2", lambda each: each.facts["published"]["surface_area_mm2"]),
        "Parent artery (mm)": (
            "parent_diameter_mm",
            lambda each: each.facts["published"]["parent_vessel_diameter_mm"],
        ),
    }
    rows = []
    for title, (field, reference) in references.items():
        pairs = [(getattr(sac, field), reference(each)) for each, sac in zip(cases, sacs, strict=True)]
        ours, true = np.array([pair for pair in pairs if pair[0] is not None]).T
        errors = ours - true
        figures = (
            np.corrcoef(ours, true)[0, 1],
            abs(errors).mean(),
            errors.mean(),
            100 * abs(errors / true).mean(),
        )
        rows.append([title, str(len(ours)), *map(number, figures, (3, 2, 2, 1))])
    columns = ["Measure", "Cases", "r", "Mean absolute error", "Bias", "Mean absolute error (%)"]
    return Table("Aneurysm: measurements against the source surfaces", columns, rows)


def _clicks(cases):
    misses, spreads, alarms = [], [], []
    for each in cases:
        diameters = []
        for click in clicks_in(each.sac, CLICKS):
            sacs = _sacs_holding(each.image, click)
            misses.append(not sacs)
            diameters += [sac.max_diameter_mm for sac in sacs]
        spreads.append(100 * np.ptp(diameters) / np.mean(diameters))
        healthy = each.vessel - near(each.vessel, each.sac, HEALTHY_MM)
        alarms += [
            bool(_sacs_holding(each.image, click)) for click in clicks_in(healthy, HEALTHY_CLICKS, 1.9)
        ]
    rows = [
        [f"Misses, of {len(misses)} clicks anywhere in a sac", str(sum(misses))],
        [
            f"Spread of the maximum diameter over {CLICKS} clicks (range / mean), mean",
            f"{np.mean(spreads):.1f}%",
        ],
        ["The same, largest", f"{max(spreads):.1f}%"],
        [
            f"Sacs outlined, of {len(alarms)} clicks on vessel over {HEALTHY_MM} mm from the sac",
            str(sum(alarms)),
        ],
    ]
    return Table("Aneurysm: dependence on the click", ["", "Result"], rows)


def _sacs_holding(image, click):
    try:
        result = _segment(image, click)
    except InputError:
        return []
    return [sac for sac in result.measurements.aneurysms if result.masks[sac.name].contains(click)]


def speed():
    """Each case is timed as it is and in the middle of a large scan, in turn, under the same load."""
    times = {"96³": [], f"{LARGE_SIDE}³": []}
    for each in map(case, case_names()):
        margin = [(LARGE_SIDE - side) // 2 for side in each.image.GetSize()]
        background = float(np.median(sitk.GetArrayViewFromImage(each.image)))
        images = each.image, sitk.ConstantPad(each.image, margin, margin, background)
        _segment(each.image, each.seed)
        for own, image in zip(times.values(), images, strict=True):
            own.append(seconds(lambda image=image, each=each: _segment(image, each.seed), repeats=3))
    yardstick, small = yardstick_seconds(), statistics.mean(times["96³"])
    rows = [
        [size, number(mean, 3), number(max(own), 3), number(mean / small, 2), f"1/{yardstick / mean:.0f}"]
        for size, own in times.items()
        for mean in [statistics.mean(own)]
    ]
    columns = ["Scan", "Mean (s)", "Slowest (s)", "Against 96³", f"Of the yardstick's {yardstick:.1f} s"]
    return Table("Aneurysm: from click to measurements, warm", columns, rows)
