"""What the Slicer panel adds to the engine's own time, in the stand-in, with the worker warm."""

import statistics
import time
from functools import partial

import numpy as np

from neurospine import brain
from neurospine.reports import Table, number
from Testing import data
from Testing.benchmarks._timing import in_fresh_process, seconds
from Testing.benchmarks._yardstick import brats_sized

STUDIES, REPEATS = 3, 9


def run():
    rows, _ = in_fresh_process(_rows)
    columns = (
        "Study",
        "Engine (s)",
        "Apply to result (s)",
        "Ratio",
        "Longest pause (ms)",
        "Edit to table (ms)",
    )
    yield Table(
        "BrainTumorSeg's panel, on four 240 × 240 × 155 float volumes (target: a ratio of 1.3)", columns, rows
    )


def _rows():
    from Testing.standin import application, user

    standin = application.start()
    panel = user.open_module("BrainTumorSeg")
    rows = [[name, *_measure(panel, _full_size(name))] for name in data.brain_names("validation")[:STUDIES]]
    standin.fire("aboutToQuit()")
    return rows


def _full_size(name):
    images = data.sequences_of(data.brain_pack("validation", name))
    return {sequence: brats_sized(image) for sequence, image in images.items()}


def _measure(panel, images):
    from NeuroSpineLib.scene.volumes import add_volume
    from Testing.standin import user

    user.close_scene()
    nodes = {sequence: add_volume(image, sequence) for sequence, image in images.items()}
    user.wait_until_idle()
    # In blocks, not by turns: after a run, a process's idle threads spin and would slow the other's.
    engine_s = statistics.median([seconds(partial(brain.segment, **images)) for _ in range(1 + REPEATS)][1:])
    runs = [_apply(panel) for _ in range(1 + REPEATS)][1:]
    apply_s, pause_s = map(statistics.median, zip(*runs, strict=True))
    whole = panel.results.result.masks["WT"]
    edited = whole.within(whole.grid.box)
    edited[:5, :5, :5] = True
    user.paint(panel.logic.selected, "WT", nodes["t1c"], edited)
    edit_s = seconds(user.wait_until_idle)
    return [
        *(number(each, 2) for each in (engine_s, apply_s, apply_s / engine_s)),
        *(number(1000 * s, 0) for s in (pause_s, edit_s)),
    ]


def _apply(panel):
    """The time until segments, surfaces, lines and tables are there, and the event loop's longest gap."""
    from Testing.standin import user

    ticks = [time.perf_counter()]
    user.press(panel.apply_button)
    user.wait_until(lambda: ticks.append(time.perf_counter()) or not panel.job_bar.job.running)
    assert panel.job_bar.job.value, panel.job_bar.message.text
    user.wait_until_idle()
    return ticks[-1] - ticks[0], np.diff(ticks).max()
