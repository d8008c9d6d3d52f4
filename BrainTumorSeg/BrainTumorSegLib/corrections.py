"""Correct the selected glioma, or another, by a click or strokes. Each call returns the measured result.

>>> corrections = slicer.util.getModuleLogic("BrainTumorSeg").corrections
>>> corrections.add((30, 14, 14))
>>> corrections.refine(outside=[(52, 20, 14)], region="TC", method="watershed")
>>> corrections.undo()
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import slicer
from numpy.typing import ArrayLike

from BrainTumorSegLib import history, strokes
from BrainTumorSegLib.regions import region_segments
from neurospine.brain import REGIONS, BrainResult
from neurospine.brain.correction import AUTOMATIC, Change, Corrector
from neurospine.brain.correction.change import note_on
from neurospine.brain.regions import nested
from neurospine.brain.study.preparation import Preparation
from neurospine.classic.seeded.interface import REACH_MM
from neurospine.classic.seeded.methods import find_method, is_automatic
from neurospine.classic.seeded.seeds import Marks
from neurospine.errors import InputError
from neurospine.images import Mask
from neurospine.images.motion import moved_grid
from neurospine.results import Segment
from NeuroSpineLib import background
from NeuroSpineLib.logic import ModuleLogic
from NeuroSpineLib.scene import segments
from NeuroSpineLib.scene.result_nodes import ResultNodes
from NeuroSpineLib.worker.client import Job


def notes(nodes: ResultNodes) -> list[str]:
    descriptions = [record["description"] for record in history.records(nodes)]
    return [note_on(descriptions)] * bool(descriptions)


class Corrections:
    """The options are those of `neurospine.brain.correction.Corrector`."""

    def __init__(self, logic: ModuleLogic[BrainResult]) -> None:
        self._logic = logic

    def add(self, point_ras: ArrayLike, segmentation: Any = None, **options: Any) -> BrainResult:
        return self.start_add(point_ras, segmentation, **options).wait()

    def start_add(
        self,
        point_ras: ArrayLike,
        segmentation: Any = None,
        *,
        region: str | None = None,
        method: str = AUTOMATIC,
        **options: Any,
    ) -> Job:
        nodes = self._logic.nodes(segmentation)
        corrector = _corrector(nodes)
        corrector.check_click(point_ras, region)
        corrector = replace(corrector, images=nodes.scans())
        call = partial(Corrector.add, corrector, point_ras, region=region, method=method, **options)
        needs = background.network_packages(options) if is_automatic(method) else find_method(method).packages
        return _submit(call, needs, partial(self._apply, nodes))

    def remove(
        self, point_ras: ArrayLike, segmentation: Any = None, *, region: str | None = None
    ) -> BrainResult:
        nodes = self._logic.nodes(segmentation)
        return self._apply(nodes, _corrector(nodes).remove(point_ras, region=region))

    def refine(self, segmentation: Any = None, **options: Any) -> BrainResult:
        return self.start_refine(segmentation, **options).wait()

    def start_refine(
        self,
        segmentation: Any = None,
        *,
        inside: Marks = (),
        outside: Marks = (),
        region: str | None = None,
        method: str = AUTOMATIC,
    ) -> Job:
        """Without `inside` and `outside`, it uses up the strokes that were drawn in the views."""
        nodes, used = self._logic.nodes(segmentation), {}
        if not any(isinstance(marks, Mask) or np.size(marks) for marks in (inside, outside)):
            inside, outside = strokes.seeds(nodes, "inside"), strokes.seeds(nodes, "outside")
            used = strokes.drawn(nodes)
        corrector = _corrector(nodes)
        _, seeds = corrector.check_strokes(inside, outside, region)
        points = (seeds.inside | seeds.outside).points_ras
        images = {role: scan.around(points, 2 * REACH_MM) for role, scan in nodes.scans().items()}
        call = partial(
            Corrector.refine, replace(corrector, images=images), **vars(seeds), region=region, method=method
        )
        needs = () if is_automatic(method) else find_method(method).packages
        return _submit(call, needs, partial(self._apply, nodes, used=used))

    def last(self, segmentation: Any = None) -> str:
        """What `undo` would take back, in words, or nothing."""
        records = history.records(self._logic.nodes(segmentation))
        return records[-1]["description"] if records else ""

    def undo(self, segmentation: Any = None) -> BrainResult:
        """Take back the last correction, and no edit made since. Its strokes return, for another try."""
        nodes = self._logic.nodes(segmentation)
        if not self.last(segmentation):
            raise InputError(
                f"{nodes.name} has no correction to undo. The Segment Editor undoes its own edits."
            )
        *earlier, last = history.records(nodes)
        _write(nodes, history.change_of(last, nodes.grid).reversed())
        history.keep(nodes, earlier)
        if not strokes.drawn(nodes):
            for kind, indices in last["strokes"]:
                strokes.new_curve(nodes, kind, nodes.grid.to_ras(indices))
        return self._logic.update(nodes.segmentation)

    def _apply(self, nodes: ResultNodes, change: Change, used: Collection[str] = ()) -> BrainResult:
        """The outlines may have been edited or moved while the worker was busy."""
        if not slicer.mrmlScene.IsNodePresent(nodes.segmentation):
            raise InputError("The result was deleted before the correction was ready.")
        change = history.change_of(history.record_of(change), nodes.grid)
        change = change.sparing(_masks(nodes), history.unedited(nodes))
        if not change:
            raise InputError("That changes nothing. Try another place or another method.")
        _write(nodes, change)
        drawn = strokes.drawn(nodes)
        spent = [
            (kind, nodes.grid.to_index(corners).tolist())
            for key, (kind, corners) in drawn.items()
            if key in used
        ]
        history.keep(nodes, [*history.records(nodes), history.record_of(change) | {"strokes": spent}])
        if used:
            strokes.clear(nodes, keep=drawn.keys() - used)
        return self._logic.update(nodes.segmentation)


def _submit(call: Callable[..., Change], needs: Sequence[str], then: Callable[[Change], BrainResult]) -> Job:
    return background.worker().submit(background.needing(needs, call), "Correcting", then=then)


def _masks(nodes: ResultNodes) -> dict[str, Mask]:
    return {name: segment.mask for name, segment in region_segments(nodes, nodes.segments()).items()}


def _corrector(nodes: ResultNodes) -> Corrector:
    """Without the images, which only the worker needs."""
    brain = Preparation.of(nodes.stored("provenance")["settings"]).brain()
    if brain:
        brain = replace(brain, grid=moved_grid(brain.grid, history.motion_since_the_run(nodes)))
    return Corrector({}, nested(_masks(nodes)), brain)


def _write(nodes: ResultNodes, change: Change) -> None:
    shown = region_segments(nodes, nodes.segments())
    with slicer.util.RenderBlocker():
        for name, mask in change.apply({name: each.mask for name, each in shown.items()}).items():
            if not mask and shown[name].mask:
                nodes.segmentation.GetSegmentation().ClearSegment(shown[name].id)
            elif mask != shown[name].mask:
                segments.write_segment(nodes.segmentation, Segment(REGIONS[name], mask), shown[name].id)
