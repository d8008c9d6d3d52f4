"""The field without its prior: the published experiment on slices, and DIPY's HMRF on a large CT."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk

from neurospine.classic.hmrf import METHOD_TITLES
from neurospine.images import Grid, Scan, bounding_box, read_image, resample, write_image
from neurospine.reports import Table, number
from neurospine.spine.inputs import Calibration
from neurospine.spine.outlining.plain import bone_by_intensity
from Testing import spines
from Testing.benchmarks._timing import in_fresh_process, seconds
from Testing.data import REPOSITORY

SLICED = "train/s0002", "train/s0009", "train/verse005", "train/verse007", "validation/verse008"
SLICES_PER_SCAN = 10
NOISE_HU = 0, 25, 50, 100, 150
MEASURES = "Dice", "Jaccard", "CCR", "CPU time (ms)"
PLOT = REPOSITORY / "docs" / "images" / "hmrf-noise.png"
LARGE_CASE, LARGE_VOXELS = "validation/verse008", 16e6


def run():
    yield _published_experiment()
    yield _against_dipy()


def _published_experiment():
    slices = [each for case in SLICED for each in _slices(case)]
    medians = {
        (noise, method): np.median(
            [_scores(*each, noise, method, seed) for seed, each in enumerate(slices)], 0
        )
        for noise in NOISE_HU
        for method in METHOD_TITLES
    }
    _plot(medians)
    return Table(
        f"The three estimators on {len(slices)} real axial slices with added noise: medians within "
        f"{spines.NEAR_MM} mm of the labels, plotted in {PLOT.relative_to(REPOSITORY).as_posix()}",
        ["Noise (HU)", "Estimator", *MEASURES],
        [
            [
                str(noise),
                METHOD_TITLES[method],
                *(number(score, 3) for score in scores[:3]),
                number(scores[3], 0),
            ]
            for (noise, method), scores in medians.items()
        ],
        2,
    )


def _slices(case):
    """Each slice in the box around its vertebra, with its grid, the truth, and where it is scored."""
    grid, voxels = Grid.of(spines.ct(case)), sitk.GetArrayFromImage(spines.ct(case))
    values = sitk.GetArrayFromImage(spines.labels(case))
    names = spines.whole_vertebrae(case)
    lowest, *_, highest = sorted(round(grid.to_index(mask.centre_ras)[0]) for mask in names.values())
    for index in np.linspace(lowest, highest, SLICES_PER_SCAN).astype(int):
        truth, near = spines.spine_and_surroundings(values[index : index + 1], grid.voxel_mm)
        box = bounding_box(near)
        yield voxels[index : index + 1][box], grid.cropped(box), truth[box], near[box]


def _scores(voxels, grid, truth, near, noise_hu, method, seed):
    scan = Scan(grid.image(spines.with_noise(voxels, noise_hu, seed)), "CT")
    start = time.process_time()
    bone = bone_by_intensity(scan, grid.box, Calibration(), method=method).within(grid.box)
    taken_ms = 1000 * (time.process_time() - start)
    score = _dice(bone, truth, near)
    return score, score / (2 - score), bone[truth].mean(), taken_ms


def _plot(medians):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 2.9), layout="constrained")
    for column, (axes, measure) in enumerate(zip(figure.subplots(1, 4), MEASURES, strict=True)):
        for (method, title), marker in zip(METHOD_TITLES.items(), "os^", strict=True):
            axes.plot(
                NOISE_HU, [medians[noise, method][column] for noise in NOISE_HU], marker=marker, label=title
            )
        axes.set(title=measure, xlabel="Added noise (HU)", ylim=(0, None) if column == 3 else (0.4, 1))
        axes.grid(alpha=0.3)
    figure.axes[0].legend(loc="lower left")
    figure.savefig(PLOT, dpi=100)


def _against_dipy():
    pytest.importorskip("dipy", reason="Install the benchmarks extra, which has DIPY")
    image = spines.refined(LARGE_CASE, LARGE_VOXELS)
    grid = Grid.of(image)
    truth, near = spines.spine_and_surroundings(
        resample(spines.labels(LARGE_CASE), grid, "nearest"), grid.voxel_mm
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_image(image, folder / "ct.nii.gz")
        command = [sys.executable, "-m", "neurospine", "spine", folder / "ct.nii.gz", "--no-prior", "-q"]
        ours_s = seconds(
            lambda: subprocess.run([*command, "-o", folder / "out", "--overwrite"], check=True), 3
        )
        ours = sitk.GetArrayFromImage(read_image(folder / "out" / "labels.nii.gz")) > 0
        (dipy_s, classes), _ = in_fresh_process(_dipy, folder / "ct.nii.gz")
    best = max(_dice(classes >= first, truth, near) for first in np.unique(classes))
    return Table(
        f"verse008 interpolated to {truth.size / 1e6:.0f} million voxels, with noise added. Dice is within "
        f"{spines.NEAR_MM} mm of the labels (target: 10 times faster, at DIPY's Dice or better)",
        ["Method", "Seconds", "Times faster", "Dice"],
        [
            [
                "neurospine spine --no-prior, the whole command",
                number(ours_s),
                number(dipy_s / ours_s),
                number(_dice(ours, truth, near), 3),
            ],
            [
                "DIPY, 4 classes and 5 iterations, in memory, with its best classes as bone",
                number(dipy_s),
                "",
                number(best, 3),
            ],
        ],
    )


def _dipy(path):
    from dipy.segment.tissue import TissueClassifierHMRF

    voxels = sitk.GetArrayFromImage(read_image(path)).astype(float)
    start = time.perf_counter()
    _, classes, _ = TissueClassifierHMRF(verbose=False).classify(voxels, 4, 0.1, tolerance=0, max_iter=5)
    return time.perf_counter() - start, classes.astype(np.uint8)


def _dice(found, truth, near):
    return 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found & near) + np.count_nonzero(truth))
