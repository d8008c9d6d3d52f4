"""From an angiogram and its clicks to a measured result."""

from collections.abc import Iterable
from os import PathLike

from numpy.typing import ArrayLike

from neurospine.aneurysm.outlining.clicks import as_clicks, check_voxels, levels_at
from neurospine.aneurysm.outlining.outline import outline
from neurospine.aneurysm.outlining.views import Viewer
from neurospine.aneurysm.result import IMAGE, AneurysmResult
from neurospine.aneurysm.structures import Gathered
from neurospine.images import ImageSource, Mask, open_scan
from neurospine.networks import Device, Runner, choose_models
from neurospine.progress import Progress, silent
from neurospine.results import Provenance

MODELS = ("aneurysm",)


def segment(
    image: ImageSource,
    seeds: ArrayLike,
    *,
    device: Device = "auto",
    models: Iterable[str | PathLike[str]] = (),
    progress: Progress = silent,
) -> AneurysmResult:
    """Segment and measure the aneurysm under each click, on a rotational angiogram, CTA or MRA.

    `seeds` is one point inside a sac, or several, in RAS millimetres. `models` may name the folder of a
    trained model to use in place of the shipped one. A click on healthy vessel gives a note; one outside
    the scan or off any vessel raises `InputError`.
    """
    progress(0, "Reading the angiogram")
    clicks = as_clicks(seeds)
    (model,) = choose_models(MODELS, models)
    scan = open_scan(image, "The angiogram")
    check_voxels(scan)
    levels = [levels_at(scan, click) for click in clicks]
    progress(0.1, "Loading the network")
    viewer = Viewer(scan, model, Runner(device))

    gathered = Gathered({}, {}, Mask.empty(scan.grid))
    notes: list[str] = []
    for done, click in enumerate(clicks):
        if any(sac.contains(click) for sac in gathered.sacs.values()):
            continue
        progress(0.3 + 0.6 * done / len(clicks), "Outlining the sac")
        found = outline(viewer, click, levels[done])
        gathered = gathered.with_lumen(found.lumen)
        if found.sac:
            gathered = gathered.with_sac(found.sac, found.neck, gathered.twin_of(found.sac))
        notes += found.notes

    progress(0.9, "Measuring")
    return AneurysmResult.from_masks(
        gathered.masks,
        gathered.necks,
        run_notes=dict.fromkeys([*notes, *scan.notes, *viewer.runner.notes]),
        provenance=Provenance.of({IMAGE: scan}, viewer.runner, seeds_ras=clicks),
        images={IMAGE: scan.image},
    )
