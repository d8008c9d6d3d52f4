"""From a CT to named and measured vertebrae."""

from collections.abc import Iterable
from os import PathLike

from numpy.typing import ArrayLike

from neurospine.classic import hmrf
from neurospine.errors import InputError
from neurospine.images import ImageSource, Mask, Scan, open_scan
from neurospine.networks import Device, Model, Runner, choose_models
from neurospine.progress import Progress, between, silent
from neurospine.results import Provenance
from neurospine.spine.inputs import Calibration
from neurospine.spine.levels import BONE, Numbering
from neurospine.spine.modality import check_bones, check_header
from neurospine.spine.outlining.bones import separate
from neurospine.spine.outlining.edge_map import edge_map, split_off_edge_model
from neurospine.spine.outlining.numbering import numbered
from neurospine.spine.outlining.plain import DEFAULT_CLASSES, bone_by_intensity, box_in
from neurospine.spine.outlining.settle import outline
from neurospine.spine.outlining.survey import locate, survey
from neurospine.spine.renaming import Pointer, check_naming
from neurospine.spine.result import ROLE, SpineResult

MODELS = ("spine",)
MAX_SIDE_MM = 2500
MAX_SLICE_MM = 10


def segment(
    image: ImageSource,
    *,
    method: str = hmrf.DEFAULT_METHOD,
    prior: bool = True,
    level: tuple[Pointer, str] | None = None,
    box_ras: ArrayLike | None = None,
    classes: int | None = None,
    device: Device = "auto",
    models: Iterable[str | PathLike[str]] = (),
    progress: Progress = silent,
) -> SpineResult:
    """Outline, name and measure each vertebra of a CT, given as a path or an image.

    `method` is the field's estimator: "hmrf-em", "ehmrf" or "hmrf-msa-em". `level` names one vertebra, as
    in `SpineResult.renumbered`. Without the `prior` no network runs: the field sorts the voxels between
    the corners `box_ras` into `classes`, and gives one segment of bone. `models` are folders of trained
    models to use in place of the shipped one, or a "ct-edges" model for the field to heed. Raises
    `InputError` for a scan that cannot be used.
    """
    method = hmrf.check_method(method)
    if prior and (box_ras is not None or classes is not None):
        raise InputError(
            "A box and classes apply only without the prior. Leave them out, or turn the prior off."
        )
    if level and not prior:
        raise InputError("Without the prior there are no vertebrae to name. Leave out the level.")
    level = level and check_naming(*level)
    progress(0, "Reading the scan")
    edge_model, folders = split_off_edge_model(models)
    chosen = choose_models(MODELS, folders) if prior else []
    scan = open_scan(image, "CT", allow_slice=not prior).cleaned()
    check_header(scan)
    calibration, box = Calibration.of(scan.voxels), box_in(scan.grid, box_ras)
    runner, edges = None, None
    if prior or edge_model:
        _check_spacing(scan)
        progress(0.15, "Loading the network")
        runner = Runner(device)
    work = between(progress, 0.25, 0.9)
    if prior and runner:
        masks, numbering = vertebrae(scan, calibration, chosen[0], runner, method, edge_model, work)
        check_bones(scan, masks)
        settings = numbering.as_settings()
    else:
        if edge_model and runner:
            edges = edge_map(scan.image, calibration, scan.grid.corners_ras(box), edge_model, runner)
        classes = DEFAULT_CLASSES if classes is None else classes
        bone = bone_by_intensity(
            scan, box, calibration, method=method, classes=classes, edges=edges, progress=work
        )
        masks = {BONE.name: bone}
        settings = {"classes": classes, "box": [[side.start, side.stop] for side in box]}
    progress(0.9, "Measuring")
    result = SpineResult.from_masks(
        masks,
        run_notes=[*scan.notes, *(runner.notes if runner else [])],
        provenance=Provenance.of({ROLE: scan}, runner, method=method, prior=prior, **settings),
        images={ROLE: scan.image},
    )
    return result.renumbered(*level) if level and result.segments else result


def vertebrae(
    scan: Scan,
    calibration: Calibration,
    model: Model,
    runner: Runner,
    method: str | None,
    edge_model: Model | None = None,
    progress: Progress = silent,
) -> tuple[dict[str, Mask], Numbering]:
    """Each bone's mask, by name. With no `method` the field is left out, which shows what it adds."""
    progress(0, "Finding the spine")
    column = locate(scan.image, calibration, model, runner)
    if not column:
        return {}, Numbering()
    surveyed = survey(scan.image, calibration, column, model, runner, between(progress, 0.2, 0.75))
    progress(0.75, "Naming the vertebrae")
    bones, numbering = numbered(separate(surveyed))
    progress(0.85, "Settling the edges")
    edges = edge_model and edge_map(scan.image, calibration, surveyed.grid.corners_ras(), edge_model, runner)
    return outline(bones, surveyed, scan.image, calibration, method, edges), numbering


def _check_spacing(scan: Scan) -> None:
    grid = scan.grid
    side_mm = max(grid.voxel_mm * grid.shape)
    if max(grid.spacing) > MAX_SLICE_MM or not 20 <= side_mm <= MAX_SIDE_MM:
        sizes = " x ".join(f"{mm:.3g}" for mm in grid.spacing)
        raise InputError(
            f"{scan.name} has voxels of {sizes} mm and is {side_mm:.3g} mm long. Give slices of at most "
            f"{MAX_SLICE_MM} mm, in a scan of 20 to {MAX_SIDE_MM} mm whose header is in millimetres."
        )
