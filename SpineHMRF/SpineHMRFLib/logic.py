"""Vertebrae in the scene.

>>> logic = slicer.util.getModuleLogic("SpineHMRF")
>>> segmentation = logic.segment(getNode("CT"))
>>> logic.renumber("T11", "T12")
>>> logic.export(segmentation, "~/spine")
"""

from functools import partial
from typing import Any

import numpy as np
import slicer

from neurospine import spine
from neurospine.errors import InputError
from neurospine.results import Provenance, Segment
from neurospine.spine.levels import BY_READER, by_level
from neurospine.spine.measurements import of_most_interest
from neurospine.spine.renaming import Pointer, new_names, renamed_masks
from neurospine.spine.result import ROLE
from NeuroSpineLib import background
from NeuroSpineLib.logic import ModuleLogic
from NeuroSpineLib.scene import segments, views
from NeuroSpineLib.scene.result_nodes import ResultNodes
from NeuroSpineLib.scene.segments import ShownSegment
from NeuroSpineLib.scene.volumes import add_volume, voxels_of
from NeuroSpineLib.worker.client import Job
from SpineHMRFLib import overlays

_BONE_WINDOW_HU = -300, 1000


class SpineHMRFLogic(ModuleLogic[spine.SpineResult]):
    result_name = "Spine"
    task = spine.SpineResult.task
    models = spine.MODELS
    open_result = staticmethod(spine.open_result)
    modalities = ("CT",)

    def start(self, volume: Any, *, box: Any = None, **options: Any) -> Job:
        """Segment a CT in the background. The options are those of `neurospine.spine.segment`.

        Without the prior, `box` may be an ROI node.
        """
        if volume is None:
            raise InputError("Load a CT, and choose it.")
        if box is not None:
            options["box_ras"] = _corners_ras(box)
        needs = background.network_packages(options) if options.get("prior", True) else ()
        return self.submit(partial(spine.segment, voxels_of(volume), **options), {ROLE: volume}, needs)

    def renumber(self, pointer: Pointer, level: str, segmentation: Any = None) -> spine.SpineResult:
        """Name one vertebra, given as in `SpineResult.renumbered`, and count the others from it."""
        nodes = self.nodes(segmentation)
        shown, node = nodes.segments(), nodes.segmentation
        masks, _ = by_level((each.name, each.mask) for each in shown)
        names = new_names(masks, pointer, level)
        joined, provenance = (
            renamed_masks({name: masks[name] for name in names}, names),
            nodes.provenance(shown),
        )
        ids = {spine.recognise_level(each.name): each.id for each in shown if each.mask}
        last_of = {new_name: name for name, new_name in names.items()}
        for name, new_name in names.items():
            if name != last_of[new_name]:
                node.RemoveSegment(ids[name])
                continue
            if joined[new_name] is not masks[name]:
                segments.write_segment(node, Segment(spine.KINDS[new_name], joined[new_name]), ids[name])
            segments.describe(node.GetSegmentation().GetSegment(ids[name]), spine.KINDS[new_name])
        settings = {**provenance.settings, **BY_READER.as_settings()}
        nodes.store(
            "provenance", nodes.stored("provenance") | {"settings": settings, "edited": provenance.edited}
        )
        nodes.accept_as_unedited((each.name, each.mask) for each in nodes.segments())
        nodes.store(overlays.CHOSEN, names.get(nodes.stored(overlays.CHOSEN)))
        return self.update(node)

    def choose(self, level: str, result: spine.SpineResult, segmentation: Any = None) -> None:
        """Show one vertebra's heights, and make it the one that the panel names."""
        nodes = self.nodes(segmentation)
        nodes.store(overlays.CHOSEN, level)
        overlays.draw_heights(nodes, result)

    def load_sample(self) -> dict[str, Any]:
        volume = add_volume(spine.phantom().image, "Phantom CT")
        volume.GetDisplayNode().SetAutoWindowLevel(False)
        volume.GetDisplayNode().SetWindowLevelMinMax(*_BONE_WINDOW_HU)
        return self.present_sample({"volume": volume}, volume)

    def prepare(self, nodes: ResultNodes, result: spine.SpineResult) -> None:
        nodes.store(
            overlays.CHOSEN, next((each.level for each in of_most_interest(result.measurements)), None)
        )

    def measure(self, nodes: ResultNodes, shown: list[ShownSegment]) -> spine.SpineResult:
        masks, strays = by_level((each.name, each.mask) for each in shown)
        note = (
            "Only segments named C1 to L6, Sacrum or Bone are measured and exported; the others are left out."
        )
        scan = nodes.scans().get(ROLE)
        return spine.SpineResult.from_masks(
            masks,
            grid=nodes.grid,
            voxels=scan.array if scan and scan.grid.matches(nodes.grid) else None,
            run_notes=[note] * bool(strays),
            provenance=Provenance(settings=nodes.stored("provenance").get("settings", {})),
        )

    def draw(self, nodes: ResultNodes, result: spine.SpineResult) -> None:
        overlays.draw(nodes, result)

    def focus(self, result: spine.SpineResult) -> Any:
        """The vertebra that has lost most height, or else L1."""
        bodies = [each.body for each in of_most_interest(result.measurements) if each.body]
        return bodies[0].centre_ras if bodies else super().focus(result)

    def show(self, segmentation: Any = None, result: spine.SpineResult | None = None) -> None:
        """A spine is read from the side."""
        views.frame_in_3d((0, 0, 0), 1, towards=(1, 0, 0), up=(0, 0, 1))
        super().show(segmentation, result)


def _corners_ras(box: Any) -> Any:
    if not isinstance(box, slicer.vtkMRMLMarkupsROINode) or not box.GetNumberOfDefinedControlPoints():
        raise InputError("The box is not a placed ROI. Draw one around the spine, or choose None.")
    bounds = [0.0] * 6
    box.GetRASBounds(bounds)
    return np.reshape(bounds, (3, 2)).T
