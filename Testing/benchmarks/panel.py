"""What Slicer's panels and console add to the engine's own time, in the stand-in, with the worker warm."""

import statistics
import time
from functools import partial

import numpy as np
import SimpleITK as sitk

from neurospine import aneurysm, brain, spine
from neurospine.images import read_image
from neurospine.process import tune_process
from neurospine.reports import Table, number
from Testing.benchmarks import _inputs
from Testing.benchmarks._timing import in_fresh_process, seconds

MODULES = "BrainTumorSeg", "AneurysmSeg", "SpineHMRF"
REPEATS = {"small": 3, "usual": 5, "large": 3}
COLUMNS = (
    *("Module", "Input", "Million voxels", "Engine (s)", "Console (s)", "Panel (s)", "Panel / engine"),
    *("Longest pause (ms)", "Edit to table (ms)"),
)


def run():
    rows, _ = in_fresh_process(_rows)
    yield Table("From scans in memory to a result on screen (target: a ratio of 1.3)", COLUMNS, rows, 2)


def _rows():
    from Testing.standin import application

    tune_process()  # as the worker is, so that the engine's time here is no longer than there
    standin = application.start()
    rows = [[module, size, *_measure(module, size)] for module in MODULES for size in _inputs.SIZES]
    rows.insert(2, [MODULES[0], "usual, in float32", *_measure(MODULES[0], "usual", sitk.sitkFloat32)])
    standin.quit()
    return rows


def _case(module, size, pixel_type):
    """The images under the names that the module's logic gives them, and the engine's call for them."""
    if module == "BrainTumorSeg":
        paths = {name: _inputs.glioma(size) / f"{name}.nii.gz" for name in brain.SEQUENCES}
        images = {name: sitk.Cast(read_image(path), pixel_type) for name, path in paths.items()}
        return images, partial(brain.segment, **images)
    if module == "AneurysmSeg":
        image = read_image(_inputs.angiogram(size))
        return {"volume": image}, partial(aneurysm.segment, image, _inputs.angiogram_click())
    image = read_image(_inputs.ct(size))
    return {"volume": image}, partial(spine.segment, image)


def _load(panel, images):
    """Returns the arguments for the logic's `segment`, which the panel has then chosen too."""
    from NeuroSpineLib.scene.volumes import add_volume
    from Testing.standin import user

    user.close_scene()
    nodes = {name: add_volume(image, name) for name, image in images.items()}
    if panel.logic.moduleName == "AneurysmSeg":
        from AneurysmSegLib.inputs import add_list

        nodes["seeds"] = add_list(nodes["volume"], [_inputs.angiogram_click()])
    user.wait_until_idle()
    return nodes


def _measure(module, size, pixel_type=sitk.sitkInt16):
    from Testing.standin import user

    panel, (images, engine) = user.open_module(module), _case(module, size, pixel_type)
    nodes = _load(panel, images)
    if size == "small":  # The first call in each process loads code and networks.
        engine(), panel.logic.segment(**nodes)
    runs = []
    for _ in range(REPEATS[size]):
        engine_s = _afresh(panel, partial(seconds, engine))
        console_s = _afresh(panel, partial(seconds, partial(panel.logic.segment, **nodes)))
        runs.append((engine_s, console_s, *_afresh(panel, partial(_apply, panel))))
    engine_s, console_s, panel_s, pause_s = map(statistics.median, zip(*runs, strict=True))
    return [
        number(sum(image.GetNumberOfPixels() for image in images.values()) / 1e6),
        *(number(each, 2) for each in (engine_s, console_s, panel_s, panel_s / engine_s)),
        *(number(1000 * each, 0) for each in (pause_s, _edit(panel))),
    ]


def _afresh(panel, timed):
    """With no earlier result to add to, and once the other process's idle threads have stopped spinning."""
    from Testing.standin import user

    for nodes in panel.logic.results():
        nodes.remove()
    user.wait_until_idle()
    time.sleep(0.2)
    return timed()


def _apply(panel):
    """The time until segments, surfaces, lines and tables are there, and the event loop's longest gap."""
    from Testing.standin import user

    ticks = [time.perf_counter()]
    user.press(panel.apply_button)
    user.wait_until(lambda: ticks.append(time.perf_counter()) or not panel.job_bar.job.running)
    assert panel.job_bar.job.value, panel.job_bar.message.text
    user.wait_until_idle()
    return ticks[-1] - ticks[0], np.diff(ticks).max()


def _edit(panel):
    """The time from erasing the middle of the first segment until the tables have followed."""
    from neurospine.images import Mask
    from neurospine.results import Segment
    from NeuroSpineLib.scene.segments import write_segment
    from Testing.standin import user

    first = panel.results.result.segments[0]
    voxels = first.mask.voxels.copy()
    voxels[tuple(slice(side // 2 - 1, side // 2 + 2) for side in voxels.shape)] = False
    write_segment(
        panel.logic.selected, Segment(first.kind, Mask.from_array(voxels, first.mask.grid, first.mask.box))
    )
    return seconds(user.wait_until_idle)
