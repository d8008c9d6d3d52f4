"""Studies as the scanner gives them: DICOM, the skull on, and each sequence on its own grid."""

import statistics
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from neurospine import brain
from neurospine.evaluation import evaluate
from neurospine.images import align, moved, open_scan, read_image
from neurospine.images.motion import mean_travel_mm, rigid
from neurospine.images.similarity import tissue_points
from neurospine.reports import Table, number
from Testing.benchmarks._timing import in_fresh_process, seconds
from Testing.benchmarks._yardstick import yardstick_seconds
from Testing.data import brain_names, brain_pack, data_path, sequences_of, write_images
from Testing.dicom import write_study

ADDED_MOTIONS = 5


def run():
    yield scanner_like()
    yield preparation()
    yield alignment()
    yield false_alarms()
    yield real_ct()


def scanner_like():
    names, peer_s = brain_names("scanner-like"), yardstick_seconds()
    rows = [["Yardstick, which aligns nothing", "", "", "", number(peer_s, 2), "1.0"]]
    for form, write in {"NIfTI files": write_images, "DICOM folder": write_study}.items():
        with tempfile.TemporaryDirectory() as scratch:
            for name in names:
                write(sequences_of(brain_pack("scanner-like", name)), Path(scratch, name))
            time_s = statistics.mean(in_fresh_process(_warm_seconds, Path(scratch), names)[0])
            dice = _mean_dice("scanner-like", lambda name: Path(scratch, f"{name}-result"))
        rows.append([form, *dice, number(time_s, 2), number(peer_s / time_s)])
    title = f"Mean Dice and time, loaded, to the written result, on {len(names)} scanner-like studies"
    return Table(title, ["Input", *brain.REGIONS, "Seconds", "Times faster"], rows)


def preparation():
    def row(title, group, **options):
        def segmented(name):
            return brain.segment(**sequences_of(brain_pack(group, name)), device="cpu", **options)

        return [group.capitalize(), title, *_mean_dice(group, segmented)]

    rows = [
        row("Not aligned", "scanner-like", align=False),
        row("Default", "scanner-like"),
        row("With N4", "scanner-like", bias_correction=True),
        row("Default", "validation"),
        row("With N4", "validation", bias_correction=True),
    ]
    return Table("Mean Dice by preparation", ["Studies", "Preparation", *brain.REGIONS], rows, 2)


def alignment():
    random = np.random.default_rng(0)
    rows = []
    for title, amount, repeats in ("As scanned", 0, 1), ("After an added 10° and 10 mm", 10, ADDED_MOTIONS):
        errors = [
            alignment_errors_mm(name, sequence, amount * _direction(random), amount * _direction(random))
            for name in brain_names("heads")
            for sequence in sorted(sequences_of(brain_pack("heads", name)).keys() - {"flair"})
            for _ in range(repeats)
        ]
        before, after = np.transpose(errors)
        rows.append(
            [title, str(len(errors)), *(number(mm, 2) for mm in (before.mean(), after.mean(), after.max()))]
        )
    columns = ["Start", "Alignments", "Mean before (mm)", "Mean after (mm)", "Worst after (mm)"]
    return Table("Distance from the data set's own registration to FLAIR, over real heads", columns, rows)


def alignment_errors_mm(name, sequence, turn_degrees, shift_mm):
    """Before and after aligning, as means over the whole head."""
    images = brain_pack("heads", name)
    with np.load(data_path(f"brain/heads/{name}.npz")) as pack:
        published = pack[f"{sequence}.aligned"] @ np.linalg.inv(pack[f"{sequence}.affine"])
    head = tissue_points(images["flair"])
    added = rigid(turn_degrees, shift_mm, head.mean(0))
    found = align(moved(images[sequence], added), images["flair"])
    assert found.succeeded
    return [
        mean_travel_mm(head, each @ added @ np.linalg.inv(published)) for each in (np.eye(4), found.motion)
    ]


def false_alarms():
    rows = []
    for name in brain_names("heads"):
        images = sequences_of(brain_pack("heads", name))
        volume_ml = brain.segment(**images, device="cpu").masks["WT"].volume_ml
        seen = "yes" if f"{next(iter(images))}-mask" in brain_pack("heads", name) else "no"
        rows.append([name, ", ".join(map(brain.SEQUENCES.get, images)), seen, number(volume_ml, 2)])
    title = "Tumour found in real heads with multiple sclerosis; those seen in training are no evidence"
    return Table(title, ["Head", "Sequences", "Seen in training", "WT (mL)"], rows, 3)


def real_ct():
    from neurospine import spine

    with tempfile.TemporaryDirectory() as scratch:
        series, copy = real_ct_and_its_copy(Path(scratch))
        scans = [open_scan(source, "CT") for source in (series, copy)]
        labels = [spine.segment(source, device="cpu").labels() for source in (series, copy)]
        ours_s = seconds(lambda: read_image(series), repeats=5)
        peer_s = seconds(lambda: _read_with_itk(series), repeats=5)
    first, second = map(sitk.GetArrayFromImage, labels)
    rows = [
        ["Same grid", "yes" if scans[0].grid.matches(scans[1].grid) else "no"],
        ["Voxels that differ", str(np.count_nonzero(scans[0].voxels != scans[1].voxels))],
        ["Voxels labelled as spine", str(np.count_nonzero(first))],
        ["Labels that differ", str(np.count_nonzero(first != second))],
        ["Reading: times faster than SimpleITK's series reader", number(peer_s / ours_s)],
    ]
    return Table("A real DICOM CT against its NIfTI copy, made by SimpleITK", ["Measure", "Value"], rows)


def real_ct_and_its_copy(folder):
    with zipfile.ZipFile(data_path("spine/dicom/CRLM-CT-1006.zip")) as archive:
        archive.extractall(folder / "series")
    sitk.WriteImage(_read_with_itk(folder / "series"), folder / "copy.nii.gz")
    return folder / "series", folder / "copy.nii.gz"


def _read_with_itk(series):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(series)))


def _direction(random):
    vector = random.standard_normal(3)
    return vector / np.linalg.norm(vector)


def _mean_dice(group, result_of):
    cases = [
        evaluate(result_of(name), brain_pack(group, name)["labels"], convention="brats2023").segments
        for name in brain_names(group)
    ]
    return [number(statistics.mean(case[region].dice for case in cases), 3) for region in brain.REGIONS]


def _warm_seconds(folder, names):
    def segment(name):
        brain.segment(folder / name, device="cpu").save(folder / f"{name}-result", overwrite=True)

    segment(names[0])
    return [seconds(lambda name=name: segment(name), repeats=3) for name in names]
