"""From a study's sequences to a measured result."""

from collections.abc import Iterable
from os import PathLike

from neurospine.brain.locate import locate
from neurospine.brain.refine import refine
from neurospine.brain.regions import assessable_regions
from neurospine.brain.result import BrainResult
from neurospine.brain.specks import without_specks
from neurospine.brain.study import open_study
from neurospine.images import ImageSource
from neurospine.networks import Device, Runner, choose_models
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
    device: Device = "auto",
    models: Iterable[str | PathLike[str]] = (),
    progress: Progress = silent,
) -> BrainResult:
    """Segment and measure a glioma, with the skull on or off.

    Give a `study` folder whose sequences are recognised by name, or each sequence as a path or an
    image, or both. WT needs T2 or FLAIR, and TC and ET need T1c. `models` are folders of trained
    models to use in place of the shipped ones. Raises `InputError` for a study that cannot be used.
    """
    progress(0, "Reading the study")
    locate_model, refine_model = choose_models(MODELS, models)
    scans = open_study(study, {"t1": t1, "t1c": t1c, "t2": t2, "flair": flair})
    progress(0.15, "Loading the networks")
    runner = Runner(device)
    progress(0.3, "Finding the brain and the tumour")
    located = locate(scans, locate_model, runner)
    masks = refine(scans, located, refine_model, runner, between(progress, 0.45, 0.9))
    progress(0.9, "Measuring")
    masks, speck_notes = without_specks({name: masks[name] for name in assessable_regions(scans)})
    return BrainResult.from_masks(
        masks,
        run_notes=[*speck_notes, *(note for scan in scans.values() for note in scan.notes), *runner.notes],
        provenance=Provenance.of(scans, runner),
        images={sequence: scan.image for sequence, scan in scans.items()},
    )
