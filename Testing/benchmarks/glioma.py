"""The glioma cascade: accuracy, false alarms, and time against the yardstick."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

from neurospine import brain
from neurospine.evaluation import evaluate
from neurospine.networks import inference
from neurospine.reports import Table, number
from Testing.benchmarks._timing import in_fresh_process, seconds
from Testing.benchmarks._yardstick import write_brats_study, yardstick_seconds
from Testing.data import SEQUENCES, brain_names, brain_pack, sequences_of

SUBSETS = SEQUENCES, ("t1c", "flair"), ("t1", "t2", "flair"), ("flair",), ("t2",), ("t1c",)


def run():
    yield from accuracy()
    yield false_alarms()
    yield speed()


def accuracy():
    scores = {subset: [] for subset in SUBSETS}
    for name in brain_names("validation"):
        for subset in SUBSETS:
            scores[subset].append(_scored(name, subset))
    rows = [
        [", ".join(brain.SEQUENCES[name] for name in subset), *_summary(cases, "dice", statistics.mean)]
        for subset, cases in scores.items()
    ]
    in_float32 = in_fresh_process(_float32_scores)[0]
    rows.insert(1, ["All four, in float32", *_summary(in_float32, "dice", statistics.mean)])
    thorough = [_scored(name, SEQUENCES, thorough=True) for name in brain_names("validation")]
    rows.insert(2, ["All four, thorough", *_summary(thorough, "dice", statistics.mean)])
    yield Table(f"Mean Dice on {len(in_float32)} validation studies", ["Sequences", *brain.REGIONS], rows)
    full = scores[SEQUENCES]
    rows = [
        ["Median Dice", *_summary(full, "dice", statistics.median)],
        ["Lowest Dice", *_summary(full, "dice", min)],
        ["Mean lesion-wise Dice", *_summary(full, "lesion_wise_dice", statistics.mean)],
        ["Median HD95 (mm)", *_summary(full, "hd95_mm", statistics.median, decimals=1)],
    ]
    yield Table("With all four sequences", ["Measure", *brain.REGIONS], rows)


def false_alarms():
    rows = []
    for name in brain_names("tumour-free"):
        result = brain.segment(**sequences_of(brain_pack("tumour-free", name)), device="cpu")
        rows.append([name, number(result.masks["WT"].volume_ml, 2)])
    return Table("Tumour found in multiple sclerosis", ["Study", "WT (mL)"], rows)


def speed():
    with tempfile.TemporaryDirectory() as scratch:
        studies = [Path(scratch, name) for name in brain_names("validation")]
        for study in studies:
            write_brats_study(study.name, study)
        peer_s = yardstick_seconds()
        warm_s, peak_gb = in_fresh_process(warm_seconds, studies)
        float32_s, _ = in_fresh_process(_float32_seconds, studies)
        command = [sys.executable, "-m", "neurospine", "brain", "-q", "--device=cpu", "--overwrite"]
        cold_s = statistics.median(
            seconds(lambda study=study: subprocess.run([*command, study, "-o", study / "out"], check=True))
            for study in studies[:5]
        )
    times = {
        "Yardstick, loaded, to a mask": peer_s,
        "Loaded, to the written result: mean": statistics.mean(warm_s),
        "The same: slowest study": max(warm_s),
        "The mean in float32, as without bfloat16": statistics.mean(float32_s),
        "One cold command: median": cold_s,
    }
    rows = [[name, number(time_s, 2), number(peer_s / time_s)] for name, time_s in times.items()]
    title = f"From four 240 x 240 x 155 float32 .nii.gz files, in at most {peak_gb:.2f} GB"
    return Table(title, ["Run", "Seconds", "Times faster"], rows)


def _summary(cases, metric, statistic, decimals=3):
    return [
        number(
            statistic(getattr(case[name], metric) for case in cases) if name in cases[0] else None, decimals
        )
        for name in brain.REGIONS
    ]


def _float32_scores():
    inference.precision = lambda device: torch.float32
    return [_scored(name, SEQUENCES) for name in brain_names("validation")]


def _float32_seconds(studies):
    inference.precision = lambda device: torch.float32
    return warm_seconds(studies)


def _scored(name, sequences, **options):
    images = brain_pack("validation", name)
    result = brain.segment(**{sequence: images[sequence] for sequence in sequences}, device="cpu", **options)
    return evaluate(result, images["labels"], convention="brats2023").segments


def warm_seconds(studies):
    brain.segment(**brain.phantom().images, device="cpu")
    return [
        seconds(lambda study=study: brain.segment(study, device="cpu").save(study / "out", overwrite=True))
        for study in studies
    ]
