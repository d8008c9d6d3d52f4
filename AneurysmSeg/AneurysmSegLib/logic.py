"""Aneurysms in the scene.

>>> logic = slicer.util.getModuleLogic("AneurysmSeg")
>>> segmentation = logic.segment(volume=getNode("3DRA"), seeds=(-12.5, 31, 8))
>>> logic.export(segmentation, "~/aneurysm")
"""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import slicer

from AneurysmSegLib import close_up, inputs, necks, overlays
from neurospine import aneurysm
from neurospine.aneurysm import AneurysmResult
from neurospine.aneurysm.outlining import clicks
from neurospine.aneurysm.result import IMAGE
from neurospine.aneurysm.structures import VESSEL, recognise_name
from neurospine.errors import InputError
from neurospine.images import Grid, Mask
from NeuroSpineLib import background
from NeuroSpineLib.logic import ModuleLogic
from NeuroSpineLib.scene import markups, segments
from NeuroSpineLib.scene.result_nodes import ResultNodes
from NeuroSpineLib.scene.segments import ShownSegment
from NeuroSpineLib.scene.volumes import add_volume, linear_to_world, voxels_of
from NeuroSpineLib.worker.client import Job

_SAC_OPACITY_3D = 0.6


class AneurysmSegLogic(ModuleLogic[AneurysmResult]):
    result_name = "Aneurysms"
    task = AneurysmResult.task
    models = aneurysm.MODELS
    open_result = staticmethod(aneurysm.open_result)

    def __init__(self) -> None:
        super().__init__()
        self._cutter = necks.NeckCutter()

    def start(self, volume: Any, seeds: Any, *, add_to: Any = None, **options: Any) -> Job:
        """Segment a volume node in the background. Only the box around the clicks leaves the application.

        `seeds` is a point in a sac, several, or a point list node. `add_to` is an earlier result for the
        same volume, which then gets the new aneurysms and keeps its edits. The options are those of
        `neurospine.aneurysm.segment`.
        """
        if volume is None:
            raise InputError("Load an angiogram, and choose it.")
        if add_to and self.nodes(add_to).volume() is not volume:
            raise InputError(f"{add_to.GetName()} was made from another volume. Leave out add_to.")
        voxels = voxels_of(volume)
        seeds = clicks.as_clicks(markups.points_of(seeds) if isinstance(seeds, slicer.vtkMRMLNode) else seeds)
        for seed in seeds:
            clicks.check_inside(voxels.grid, seed)
        box = voxels.around(seeds, max(clicks.reach_mm(voxels.array, voxels.grid, seed) for seed in seeds))
        then = partial(self._add, volume, voxels.grid, linear_to_world(volume), add_to)
        call = partial(aneurysm.segment, box, seeds, **options)
        return self.submit(call, {IMAGE: volume}, background.network_packages(options), then)

    def reset_necks(self, segmentation: Any = None) -> None:
        """Undo all moves of the planes."""
        nodes = self.nodes(segmentation)
        for name in _named(nodes.segments()):
            necks.reset(nodes, name)
        self.update(segmentation)

    def load_sample(self) -> dict[str, Any]:
        phantom = aneurysm.phantom()
        volume = add_volume(phantom.image, "Phantom angiogram")
        return self.present_sample(
            {"volume": volume, "seeds": inputs.add_list(volume, phantom.seeds)}, volume
        )

    def prepare(self, nodes: ResultNodes, result: AneurysmResult) -> None:
        display = nodes.segmentation.GetDisplayNode()
        for sac in result.measurements.aneurysms:
            display.SetSegmentOpacity3D(sac.name, _SAC_OPACITY_3D)

    def measure(self, nodes: ResultNodes, shown: list[ShownSegment]) -> AneurysmResult:
        named = _named(shown)
        masks = {name: segment.mask for name, segment in named.items()}
        vessel = masks.pop(VESSEL.name, Mask.empty(nodes.grid))
        planes: dict[str, aneurysm.Neck] = {}
        for name, sac in [(name, sac) for name, sac in masks.items() if sac]:
            masks[name], neck = self._cutter.cut(nodes, name, sac, vessel - sac)
            planes |= {name: neck} if neck else {}
            vessel |= sac
        result = AneurysmResult.from_masks({**masks, VESSEL.name: vessel}, planes)
        note = "Only segments named Vessel, Aneurysm 1, Aneurysm 2 and so on are measured and exported."
        return replace(
            result,
            run_notes=(note,) * (len(shown) > len(named)),
            provenance=replace(result.provenance, edited=any(neck.manual for neck in result.necks.values())),
        )

    def draw(self, nodes: ResultNodes, result: AneurysmResult) -> None:
        named = _named(nodes.segments())
        for segment in result.segments:
            shown = named.get(segment.name)
            if segment.mask != shown.mask if shown else segment.mask:
                segments.write_segment(nodes.segmentation, segment, shown.id if shown else None)
        overlays.draw(nodes, result)

    def show(self, segmentation: Any = None, result: AneurysmResult | None = None) -> None:
        result = result or self.result(segmentation)
        super().show(segmentation, result)
        if result.measurements.aneurysms:
            self.look_at(result.measurements.aneurysms[0], result, segmentation)

    def look_at(
        self,
        sac: aneurysm.Aneurysm,
        result: AneurysmResult,
        segmentation: Any = None,
        *,
        profile: bool = False,
    ) -> None:
        """Zoom the views in on a sac and put handles on its neck, which `profile` turns the slices to."""
        necks.offer_handles(self.nodes(segmentation), sac.name)
        close_up.centre_on(sac, result.masks[VESSEL.name])
        if profile:
            close_up.turn_to_profile(sac, result.grid)

    def _add(self, volume: Any, grid: Grid, to_world: Any, add_to: Any, found: AneurysmResult) -> Any:
        """Put the result for a box of the volume into the scene, or into an earlier result."""
        found = found.on_grid(grid)
        if not (add_to and slicer.mrmlScene.IsNodePresent(add_to)):
            return self.add_result(found, {IMAGE: volume}, to_world)
        nodes = self.nodes(add_to)
        result = self.result(add_to).with_added(found)
        nodes.store("notes", list(dict.fromkeys([*nodes.stored("notes"), *found.run_notes])))
        nodes.store("provenance", asdict(replace(result.provenance, edited=False)))
        if not result.provenance.edited:
            nodes.accept_as_unedited(result.masks.items())
        with slicer.util.RenderBlocker():
            self.draw(nodes, result)
            self.prepare(nodes, result)
            self.update(add_to)
            last_click = found.provenance.settings["seeds_ras"][-1]
            for sac in result.measurements.aneurysms:
                if result.masks[sac.name].contains(last_click):
                    self.look_at(sac, result, add_to)
        return add_to


def _named(shown: list[ShownSegment]) -> dict[str, ShownSegment]:
    """By the engine's names. A segment may have been renamed, or made by the user under such a name."""
    by_id = {name: each for each in shown if (name := recognise_name(each.id))}
    others = [each for each in shown if not recognise_name(each.id)]
    return {name: each for each in others if (name := recognise_name(each.name))} | by_id
