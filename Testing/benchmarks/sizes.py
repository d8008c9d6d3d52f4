"""Every feature on a small input, a usual one and one of ten times the voxels, from files to the output.

`python -m Testing.benchmarks.sizes [FEATURE ...]` runs only some. The inputs are described in `_inputs.py`.
"""

import argparse
import contextlib
import functools
import io
import subprocess
import sys
import tempfile
from pathlib import Path

from neurospine import brain, cli
from neurospine.images import Grid, Mask, read_image, resample, write_image
from neurospine.reports import Table, number
from Testing.benchmarks import _inputs
from Testing.benchmarks._inputs import SIZES
from Testing.benchmarks._timing import in_fresh_process, peak_gb, seconds

COLUMNS = [
    "Feature",
    *(f"{size.capitalize()}: warm, cold (s)" for size in SIZES),
    "Peak memory, at each size (GB)",
    "Growth of time",
    "Growth of memory",
]


def _commands(scratch):
    """Each feature's arguments, as a function of the size."""

    @functools.cache
    def segmented(study):
        return brain.segment(study, device="cpu").save(scratch / study.name).parent

    def labels(size):
        return read_image(segmented(_inputs.glioma(size)) / "labels.nii.gz")

    def reference(size):
        """The outline found at another size, so that the two differ as a reader's would."""
        grid, path = Grid.of(labels(size)), scratch / f"reference-{size}.nii.gz"
        other = labels("usual" if size == "small" else "small")
        write_image(grid.image(resample(other, grid, "nearest").astype("uint8")), path)
        return path

    def seed(point_ras):
        return "--seed=" + ",".join(f"{mm:.1f}" for mm in point_ras)

    def in_oedema():
        return seed(Mask.from_image(labels("usual")).parts()[0].centre_ras)

    output = "-o", scratch / "out", "--overwrite"
    network = *output, "--device=cpu"
    return {
        "brain": lambda size: ["brain", _inputs.glioma(size), *network],
        "aneurysm": lambda size: [
            *("aneurysm", _inputs.angiogram(size), seed(_inputs.angiogram_click())),
            *network,
        ],
        "spine": lambda size: ["spine", _inputs.ct(size), *network],
        "no-prior": lambda size: ["spine", _inputs.ct(size), "--no-prior", *output],
        "dicom": lambda size: ["spine", _inputs.ct_series(size), "--dicom", *network],
        "evaluate": lambda size: ["evaluate", segmented(_inputs.glioma(size)), reference(size)],
        "compare": lambda size: [
            *("compare", segmented(_inputs.glioma(size)), segmented(_inputs.later_glioma(size))),
            *network,
        ],
        "classic": lambda size: ["classic", _inputs.glioma(size) / "flair.nii.gz", in_oedema(), *output],
    }


def run(features=()):
    with tempfile.TemporaryDirectory() as scratch:
        commands = _commands(Path(scratch))
        rows = [
            _row(feature, [list(map(str, commands[feature](size))) for size in SIZES])
            for feature in features or commands
        ]
    title = "Time and memory by size. Growth is from the usual scan to one of ten times the voxels, warm"
    yield Table(title, COLUMNS, rows)


def _row(feature, commands):
    warm_s, peaks_gb = zip(*in_fresh_process(_warm, commands)[0], strict=True)
    cold_s = [seconds(functools.partial(_cold, command)) for command in commands]
    return [
        feature,
        *(f"{warm:.2f}, {cold:.2f}" for warm, cold in zip(warm_s, cold_s, strict=True)),
        ", ".join(map(number, peaks_gb)),
        number(warm_s[2] / warm_s[1]),
        number(peaks_gb[2] / peaks_gb[1]),
    ]


def _warm(commands):
    """The time of each when it is run a second time, and the peak of memory so far."""

    def call(command):
        with contextlib.redirect_stdout(io.StringIO()):
            if cli.main(command):
                raise RuntimeError(f"neurospine {command[0]} failed")

    def measured(command):
        call(command)
        return seconds(functools.partial(call, command)), peak_gb()

    return list(map(measured, commands))


def _cold(command):
    subprocess.run([sys.executable, "-m", "neurospine", *command], check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    from Testing.benchmarks.__main__ import markdown

    names = list(_commands(Path()))
    parser = argparse.ArgumentParser(prog="python -m Testing.benchmarks.sizes", description=__doc__)
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=f"any of {', '.join(names)}")
    chosen = parser.parse_args().features
    if unknown := set(chosen) - set(names):
        parser.error(f"no feature is named {', '.join(unknown)}")
    print(*map(markdown, run(chosen)))
