"""Gliomas in the scene.

>>> logic = slicer.util.getModuleLogic("BrainTumorSeg")
>>> segmentation = logic.segment(t1c=getNode("T1c"), flair=getNode("FLAIR"))
>>> logic.export(segmentation, "~/glioma")
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from BrainTumorSegLib import corrections, history, overlays
from BrainTumorSegLib.followup import FollowUp
from BrainTumorSegLib.regions import region_segments
from neurospine import brain
from neurospine.brain.regions import assessable_regions
from neurospine.errors import InputError
from neurospine.images import Mask
from NeuroSpineLib import background
from NeuroSpineLib.logic import ModuleLogic
from NeuroSpineLib.scene.result_nodes import ResultNodes
from NeuroSpineLib.scene.segments import ShownSegment
from NeuroSpineLib.scene.sources import before_alignment, show_aligned
from NeuroSpineLib.scene.volumes import add_volume, voxels_of
from NeuroSpineLib.worker.client import Job

_OPACITY_3D = {"WT": 0.25, "TC": 0.35, "ET": 0.6}


class BrainTumorSegLogic(ModuleLogic[brain.BrainResult]):
    result_name = "Glioma"
    task = brain.BrainResult.task
    models = brain.MODELS
    open_result = staticmethod(brain.open_result)
    modalities = "MR", "OT"
    segments_overlap = True

    def __init__(self) -> None:
        super().__init__()
        self.follow_up = FollowUp(self)
        self.corrections = corrections.Corrections(self)
        self._measured: tuple[dict[str, Mask], brain.BrainResult] | None = None

    def start(
        self,
        *,
        t1: Any = None,
        t1c: Any = None,
        t2: Any = None,
        flair: Any = None,
        **options: Any,
    ) -> Job:
        """Segment volume nodes in the background. The options are those of `neurospine.brain.segment`."""
        given = {"t1c": t1c, "t1": t1, "t2": t2, "flair": flair}
        inputs = {sequence: volume for sequence, volume in given.items() if volume is not None}
        if not assessable_regions(inputs):
            raise InputError("Load the study, and choose at least one of T1c, T2 and FLAIR.")
        reference, *others = inputs
        place = before_alignment if options.get("align", True) else voxels_of
        images = {reference: voxels_of(inputs[reference])} | {other: place(inputs[other]) for other in others}
        return self.submit(
            partial(brain.segment, **images, **options), inputs, background.network_packages(options)
        )

    def load_sample(self) -> dict[str, Any]:
        images = brain.phantom().images
        sample = {key: add_volume(images[key], f"Phantom {title}") for key, title in brain.SEQUENCES.items()}
        return self.present_sample(sample, sample["t1c"])

    def prepare(self, nodes: ResultNodes, result: brain.BrainResult) -> None:
        nodes.store("regions", list(result.masks))
        history.begin(nodes, result.masks, result.grid)
        overlays.restore_manual(nodes, result.measurements.diameters)
        for sequence, alignment in result.preparation.alignments.items():
            if volume := nodes.volume(sequence):  # or the outlines would be edited against a shifted scan
                show_aligned(volume, alignment["to_reference_ras"])
        display = nodes.segmentation.GetDisplayNode()
        for name in result.masks:
            display.SetSegmentOpacity3D(name, _OPACITY_3D[name])

    def measure(self, nodes: ResultNodes, shown: list[ShownSegment]) -> brain.BrainResult:
        regions = region_segments(nodes, shown)
        masks = {name: segment.mask for name, segment in regions.items()}
        if self._measured is None or self._measured[0] != masks:  # dragging a line changes no mask
            self._measured = masks, brain.BrainResult.from_masks(masks)
        result = overlays.with_dragged_lines(self._measured[1], nodes)
        result = replace(result, run_notes=(*result.run_notes, *corrections.notes(nodes)))
        if len(shown) > sum(bool(segment.id) for segment in regions.values()):
            note = (
                f"Only the segments {', '.join(regions)} are measured and exported; the others are left out."
            )
            return replace(result, run_notes=(*result.run_notes, note))
        return result

    def draw(self, nodes: ResultNodes, result: brain.BrainResult) -> None:
        overlays.draw(nodes, result.measurements.diameters)

    def focus(self, result: brain.BrainResult) -> Any:
        """The slice of the main pair of diameters."""
        main = max(result.measurements.diameters, key=lambda pair: pair.measurable, default=None)
        return np.mean(main.longest_ends_ras, 0) if main else super().focus(result)
