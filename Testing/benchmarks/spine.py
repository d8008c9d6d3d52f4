"""Vertebrae by the default method: accuracy, levels, heights, and the time for a large CT."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from neurospine import spine
from neurospine.images import Grid, Mask, Scan, write_image
from neurospine.images.resample import crop
from neurospine.networks import Runner, choose_models, warm_up
from neurospine.reports import Table, number
from neurospine.spine.inputs import Calibration
from neurospine.spine.pipeline import vertebrae
from Testing import spines
from Testing.benchmarks._timing import in_fresh_process, seconds
from Testing.benchmarks._yardstick import yardstick_seconds
from Testing.data import data_path
from Testing.shapes import dice

CROP_MM, CROPS_PER_SCAN = 70, 4


def run():
    yield _accuracy()
    yield _short_scans()
    yield _unlabelled()
    yield _heights()
    yield _large_scan()


def _accuracy():
    rows = []
    for case in (*spines.VALIDATION, *spines.TRAINING):
        truth, image = spines.whole_vertebrae(case), spines.ct(case)
        result = spine.segment(image, device="cpu")
        alone, _ = vertebrae(
            Scan(image, "CT"), Calibration(), *choose_models(spine.MODELS), Runner("cpu"), None
        )
        scores = [
            [_dice(masks, name, mask) for name, mask in truth.items()] for masks in (alone, result.masks)
        ]
        rows.append(
            [
                case,
                " and ".join(result.measurements.level_anchors) or "estimated",
                f"{sum(score > 0.5 for score in scores[1])} of {len(truth)}",
                *(number(np.mean(each), 3) for each in scores),
                number(min(scores[1]), 3),
            ]
        )
    return Table(
        "Mean Dice per whole vertebra (targets: verse008 0.94, example-ct 0.92). The network was trained on "
        "the train cases, which only guard against regression; example-ct is model-labelled",
        ["Scan", "Counted from", "Levels right", "Prior alone", "With the field", "Worst vertebra"],
        rows,
        2,
    )


def _short_scans():
    rows = []
    for cases, title in (spines.VALIDATION, "validation"), (spines.TRAINING, "train"):
        outcomes = [outcome for case in cases for outcome in _crops(case)]
        for estimated, kind in (False, "counted from a landmark"), (True, "marked as estimated"):
            errors = [error for is_estimated, error in outcomes if is_estimated == estimated]
            counts = len(errors), errors.count(0), errors.count(1), sum(error > 1 for error in errors)
            rows.append([title, kind, *map(str, counts)])
    columns = "Scans", "Levels", "Crops", "All right", "Out by one", "Worse, or a bone split or merged"
    return Table(f"Levels in crops {CROP_MM} mm long", columns, rows, 2)


def _crops(case):
    """For each crop, whether its levels are estimated, and by how many the worst vertebra is out."""
    truth, image = spines.whole_vertebrae(case), spines.ct(case)
    grid = Grid.of(image)
    span, length = Mask.union(list(truth.values()), grid).box[0], round(CROP_MM / grid.voxel_mm[0])
    for start in np.linspace(span.start, span.stop - length, CROPS_PER_SCAN).clip(0).astype(int):
        result = spine.segment(crop(image, (slice(start, start + length), *grid.box[1:])), device="cpu")
        errors = []
        for name, whole in truth.items():
            if (seen := whole.onto(result.grid)).count > whole.count / 2:
                matches = [each for each in result.segments if dice(each.mask, seen) > 0.7]
                errors.append(
                    abs(matches[0].kind.label_value - spine.LEVELS[name].label_value) if matches else 2
                )
        yield result.measurements.levels_estimated, max(errors)


def _unlabelled():
    results = {case: spine.segment(spines.ct(case), device="cpu") for case in spines.UNLABELLED}
    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(data_path("spine/dicom/CRLM-CT-1006.zip")) as series,
    ):
        series.extractall(folder)
        results["dicom/CRLM-CT-1006"] = spine.segment(folder, device="cpu")
    rows = [
        [
            case,
            result.headline(),
            *(
                number(result.masks[name].volume_ml if name in result.masks else None)
                for name in ("C1", "C2")
            ),
        ]
        for case, result in results.items()
    ]
    return Table("Scans without labels", ["Scan", "Result", "C1 (mL)", "C2 (mL)"], rows, 2)


def _heights():
    rows = []
    for wedge, slice_mm in (0.32, 1), (0.22, 1), (0.5, 1), (0.32, 3), (0.32, 5):
        phantom = spine.phantom(wedge=wedge, spacing_mm=(1, 1, slice_mm))
        found = spine.segment(phantom.image, level=("top", "T12"), device="cpu").measurements.vertebrae
        errors = {v.level: np.abs(np.subtract(v.body.heights_mm, phantom.heights_mm[v.level])) for v in found}
        rows.append(
            [
                str(slice_mm),
                number(100 * wedge, 0),
                number(found[2].height_loss_percent, 0),
                number(errors["L2"].max()),
                number(np.mean(list(errors.values()))),
                number(np.max(list(errors.values()))),
            ]
        )
    columns = (
        "Slices (mm)",
        "Wedge (%)",
        "Measured (%)",
        "Worst in the wedge (mm)",
        "Mean of all 18 (mm)",
        "Worst of all (mm)",
    )
    return Table(
        "Errors in height on the phantom, from scan to figure (target: 1 mm with thin slices)",
        columns,
        rows,
        0,
    )


def _large_scan():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_image(spines.trunk(), folder / "ct.nii.gz")
        (warm_s, count), peak_gb = in_fresh_process(_warm_run, folder)
        command = [sys.executable, "-m", "neurospine", "spine", folder / "ct.nii.gz", "--device", "cpu", "-q"]
        cold_s = seconds(lambda: subprocess.run([*command, "-o", folder / "cold"], check=True))
    yardstick_s = yardstick_seconds()
    return Table(
        f"A 512 × 512 × 600 CT with {count} vertebrae, from file to folder (target: a ratio of 1, 4 GB)",
        ["Run", "Seconds", "Yardstick (s)", "Ratio", "Peak memory (GB)"],
        [
            [title, number(taken), number(yardstick_s), number(taken / yardstick_s, 2), memory]
            for title, taken, memory in (
                ("Network loaded, as the yardstick's is", warm_s, number(peak_gb)),
                ("The whole command, with start-up", cold_s, ""),
            )
        ],
    )


def _warm_run(folder):
    warm_up(choose_models(spine.MODELS), "cpu")
    counts = []

    def work():
        result = spine.segment(folder / "ct.nii.gz", device="cpu")
        result.save(folder / "warm", overwrite=True)
        counts.append(len(result.measurements.vertebrae))

    return seconds(work, repeats=2), counts[0]


def _dice(masks, name, truth):
    return dice(masks[name], truth) if name in masks else 0.0
