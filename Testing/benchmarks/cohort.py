"""Batches: a cohort with bad cases that is killed twice, and what a study costs in one."""

import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import SimpleITK as sitk

from neurospine import aneurysm
from neurospine.images import Grid, write_image
from neurospine.images.resample import crop
from neurospine.reports import Table, number
from neurospine.results import read_record
from Testing.benchmarks._timing import in_fresh_process, seconds
from Testing.benchmarks._yardstick import write_brats_study, yardstick_seconds
from Testing.benchmarks.glioma import warm_seconds
from Testing.data import brain_names, data_path

CASES, BAD_EVERY, KILLED_AT = 200, 20, (25, 50)
STUDIES = 16
BATCH = sys.executable, "-m", "neurospine", "batch"


def run():
    with tempfile.TemporaryDirectory() as scratch:
        yield survival(Path(scratch, "aneurysms"))
        yield cost(Path(scratch, "gliomas"))


def survival(folder):
    cases, output = write_cases(folder), folder / "out"
    command = [*BATCH, "aneurysm", folder / "cases.csv", "-o", output, "-q"]
    kept = {}
    for count in KILLED_AT:
        watch(command, output, count)
        kept = {path: path.stat().st_mtime_ns for path in finished(output)} | kept
    status, memory_gb = watch(command, output)
    with (output / "summary.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    done = [row["case"] for row in rows if row["status"] == "done"]
    third = len(memory_gb) // 3
    facts = {
        "Rows in summary.csv": len(rows),
        "Results": len(done),
        "Results equal to a single run's": sum(
            equals_single_run(output / name, *cases[name]) for name in done
        ),
        "Failures with a cause": sum(row["status"] == "failed" and bool(row["cause"]) for row in rows),
        "Finished results lost or redone after a kill": sum(
            path.stat().st_mtime_ns != at for path, at in kept.items()
        ),
        "Partial results left": len(list(output.glob("**/*partial*"))),
        "Exit status": status,
        "Peak memory in each third of the last run (GB)": ", ".join(
            number(max(memory_gb[start : start + third]), 2) for start in (0, third, 2 * third)
        ),
    }
    return Table(
        f"{CASES} aneurysm cases, killed twice", ["", "Found"], [[k, str(v)] for k, v in facts.items()]
    )


def write_cases(folder):
    """Boxes of different sizes from the validation angiograms; one in twenty has a fault."""
    folder.mkdir()
    sources, cases = sorted(data_path("aneurysm/validation").iterdir()), {}
    for index in range(CASES):
        source, path = sources[index % len(sources)], folder / f"{index}.nii.gz"
        image, seed = (
            sitk.ReadImage(source / "image.nii.gz"),
            json.loads((source / "case.json").read_text())["seed_ras"],
        )
        image = crop(image, Grid.of(image).box_around(seed, 10 + index // len(sources) * 0.3))
        fault = None if index % BAD_EVERY else index // BAD_EVERY % 5
        write_image({0: image * 0, 1: image[:, :, 5]}.get(fault, image), path)
        if fault == 2:
            path.write_bytes(path.read_bytes()[:-999])
        if fault == 3:
            path.unlink()
        cases[str(index)] = path, [900, 0, 0] if fault == 4 else seed
    with (folder / "cases.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["case", "image", *"ras"], *([n, p, *seed] for n, (p, seed) in cases.items())]
        )
    return cases


def finished(output):
    return list(output.glob("[!.]*/measurements.json"))


def watch(command, output, kill_at=CASES):
    """The exit status, and the memory of all its processes as each case finished."""
    memory_gb, count = [], len(finished(output))
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and count < kill_at:
            time.sleep(0.05)
            if count < (count := len(finished(output))):
                memory_gb.append(sum(map(resident_gb, (process, *process.children()))))
        if process.poll() is None:
            process.kill()
        return process.wait(), memory_gb


def resident_gb(process):
    try:
        return process.memory_info().rss / 1e9
    except psutil.NoSuchProcess:
        return 0


def equals_single_run(folder, path, seed):
    single = aneurysm.segment(path, seed)
    diameters_mm = [round(each.max_diameter_mm, 4) for each in single.measurements.aneurysms]
    same_labels = sitk.Hash(sitk.ReadImage(folder / "labels.nii.gz")) == sitk.Hash(single.labels())
    return same_labels and diameters_mm == [
        each["max_diameter_mm"] for each in read_record(folder)["aneurysms"]
    ]


def cost(folder):
    names = brain_names("validation")
    studies = [folder / "cases" / str(index) for index in range(STUDIES)]
    for index, study in enumerate(studies):
        write_brats_study(names[index % len(names)], study)
    command = [*BATCH, "brain", folder / "cases", "-o", folder / "out", "-q", "--device", "cpu"]
    total_s = seconds(lambda: subprocess.run(command, check=True))
    ends = sorted(path.stat().st_mtime for path in finished(folder / "out"))
    warm_s = in_fresh_process(warm_seconds, studies)[0]
    times = {
        "A warm single run": sum(warm_s) / STUDIES,
        "In a batch, once its two workers are warm": (ends[-1] - ends[1]) / (len(ends) - 2),
        "In a batch, with its share of the command's start-up": total_s / STUDIES,
    }
    rows = [[name, number(time_s, 2), number(yardstick_seconds() / time_s)] for name, time_s in times.items()]
    return Table(
        f"Each of {STUDIES} glioma studies", ["Run", "Seconds", "Times faster than the yardstick"], rows
    )
