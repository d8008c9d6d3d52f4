"""From a study's sequences to a measured result."""

from collections.abc import Collection, Iterable, Sequence
from os import PathLike

from neurospine.brain.inputs import open_study
from neurospine.brain.outlining.bias import without_bias
from neurospine.brain.outlining.cascade import outline_regions
from neurospine.brain.outlining.locate import locate
from neurospine.brain.outlining.outliner import Outliner
from neurospine.brain.outlining.pose import Pose
from neurospine.brain.result import BrainResult
from neurospine.brain.sequences import SEQUENCES
from neurospine.brain.study.preparation import preparation_settings
from neurospine.brain.study.swaps import swap_notes
from neurospine.images import ImageSource, Mask
from neurospine.networks import Device, Runner, choose_models
from neurospine.parallel import in_threads
from neurospine.progress import Progress, between, silent
from neurospine.results import Provenance

MODELS = "brain-locate", "brain-refine"


def segment(
    study: str | PathLike[str] | None = None,
    *,
    t1: ImageSource | None = None,
    t1c: ImageSource | None = None,
    t2: ImageSource | None = None,
    flair: ImageSource | None = None,
    channels: str | Sequence[str] = (),
    align: bool = True,
    bias_correction: bool = False,
    thorough: bool = False,
    device: Device = "auto",
    models: Iterable[str | PathLike[str]] = (),
    progress: Progress = silent,
) -> BrainResult:
    """Segment and measure a glioma, with the skull on or off.

    Give a `study` folder of DICOM series or named files, or each sequence as a path, an image or a series
    number, or both; "none" leaves one out. If `study` is one file of several volumes, `channels` is their
    order. WT needs T2 or FLAIR, and TC and ET need T1c. `thorough` averages four mirrored passes, and
    searches further for small foci. `models` are folders of trained models to use in place of the shipped
    ones; several make an ensemble. Raises `InputError` for a study that cannot be used.
    """
    progress(0, "Reading and aligning the study")
    locate_model, refine_model = choose_models(MODELS, models)
    scans = open_study(
        study, {"t1": t1, "t1c": t1c, "t2": t2, "flair": flair}, channels=channels, align=align
    )
    progress(0.15, "Loading the networks")
    runner = Runner(device)
    progress(0.3, "Finding the brain and the tumour")
    pose = Pose(next(iter(scans.values())).grid)
    turned = pose.turned(scans)
    located = locate(turned, locate_model, runner)
    if bias_correction:
        progress(0.4, "Removing the bias field")
        healthy = located.brain - Mask.union(located.suspects, located.brain.grid)
        turned = dict(
            zip(turned, in_threads(lambda scan: without_bias(scan, healthy), turned.values()), strict=True)
        )
        located = locate(turned, locate_model, runner)
    outliner = Outliner(turned, located, refine_model, runner, thorough=thorough)
    masks, outline_notes = outline_regions(outliner, pose, between(progress, 0.45, 0.9))
    progress(0.9, "Measuring")
    brain = pose.turned_back(located.brain)
    scan_notes = [note for scan in scans.values() for note in scan.notes]
    return BrainResult.from_masks(
        masks,
        run_notes=[
            *swap_notes(scans, brain),
            *_missing_notes(scans),
            *outline_notes,
            *scan_notes,
            *runner.notes,
        ],
        provenance=Provenance.of(
            scans, runner, thorough=thorough, **preparation_settings(scans, brain, bias_correction)
        ),
        images={sequence: scan.image for sequence, scan in scans.items()},
    )


def _missing_notes(sequences: Collection[str]) -> list[str]:
    missing = " or ".join(title for name, title in SEQUENCES.items() if name not in sequences)
    return [f"The study has no {missing}; outlines are most accurate with all four sequences."] * bool(
        missing
    )
