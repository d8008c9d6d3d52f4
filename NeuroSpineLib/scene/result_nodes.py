"""A result as it lives in the scene: a segmentation node, and the nodes that belong to it.

The scene is the only store, so a result survives saving, and what is measured is what is on screen.
"""

import json
import zlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any, Self

import slicer

from neurospine.errors import InputError
from neurospine.images import Grid, Mask
from neurospine.results import Provenance, Result
from NeuroSpineLib.scene import folders, segments, volumes
from NeuroSpineLib.scene.segments import ShownSegment

MODULE_ATTRIBUTE = "NeuroSpineSeg.Module"
_STORED, _INPUT, _PART = "NeuroSpineSeg.Stored.", "NeuroSpineSeg.Input.", "NeuroSpineSeg.Part"
_PART_KEY, _PART_GEOMETRY = "NeuroSpineSeg.PartKey", "NeuroSpineSeg.PartGeometry"


class ResultNodes:
    """A segmentation node that a module made, with its input volumes and its parts: markups and tables."""

    def __init__(self, segmentation: Any) -> None:
        self.segmentation = segmentation

    @classmethod
    def create(
        cls, module: str, name: str, result: Result[Any], inputs: Mapping[str, Any], to_world: Any
    ) -> Self:
        """Add a result to the scene. It follows the first input's transform, which was `to_world`."""
        self = cls(segments.add_segmentation(name, result.grid, result.segments))
        self.segmentation.GetDisplayNode().SetOpacity2DFill(0.12)
        self.segmentation.GetDisplayNode().SetSliceIntersectionThickness(2)
        for role, volume in inputs.items():
            if volume and slicer.mrmlScene.IsNodePresent(volume):
                self.segmentation.SetNodeReferenceID(_INPUT + role, volume.GetID())
        self.store("roles", list(inputs))
        self.store("notes", result.run_notes)
        self.store("provenance", asdict(result.provenance))
        self.accept_as_unedited(result.masks.items())
        if volume := self.volume():
            role = self.segmentation.GetReferenceImageGeometryReferenceRole()
            self.segmentation.SetNodeReferenceID(role, volume.GetID())
            if volume.GetParentTransformNode() and to_world is not None:
                segments.place_under(self.segmentation, volume.GetParentTransformNode(), to_world)
        self.file_beside(volume)
        self.segmentation.SetAttribute(MODULE_ATTRIBUTE, module)
        return self

    @property
    def name(self) -> str:
        return self.segmentation.GetName()

    def file_beside(self, volume: Any) -> None:
        """Give the result a folder of its own in the Data module, in the volume's study if there is one."""
        folders.add(self.name, [self.segmentation], beside=volume)

    def store(self, key: str, value: Any) -> None:
        """Keep anything that JSON can hold with the result."""
        self.segmentation.SetAttribute(_STORED + key, json.dumps(value))

    def stored(self, key: str, default: Any = None) -> Any:
        text = self.segmentation.GetAttribute(_STORED + key)
        return json.loads(text) if text else default

    def volume(self, role: str | None = None) -> Any:
        """The input with this role, or the first. None if it has been deleted."""
        return self.segmentation.GetNodeReference(_INPUT + (role or next(iter(self.stored("roles")), "")))

    def inputs(self) -> dict[str, Any]:
        """The input volumes that are still in the scene, by role."""
        return {role: volume for role in self.stored("roles") if (volume := self.volume(role))}

    def scans(self) -> dict[str, Any]:
        """The inputs as the worker takes them."""
        return {role: volumes.voxels_of(volume) for role, volume in self.inputs().items()}

    @property
    def grid(self) -> Grid:
        """The grid in the world. The volume's own is preferred, as the node keeps it with fewer digits."""
        grid, volume = segments.grid_of(self.segmentation), self.volume()
        if volume and volumes.linear_to_world(volume) is not None:
            exact = volumes.voxels_of(volume).grid
            return exact if exact.matches(grid) else grid
        return grid

    def segments(self) -> list[ShownSegment]:
        return segments.read_segments(self.segmentation, self.grid)

    def accept_as_unedited(self, masks: Iterable[tuple[str, Mask]]) -> None:
        """Record named masks as the engine's own work."""
        self.store("checksum", _checksum(masks))

    def provenance(self, shown: list[ShownSegment]) -> Provenance:
        edited = _checksum((segment.name, segment.mask) for segment in shown) != self.stored("checksum")
        try:
            provenance = Provenance(**self.stored("provenance"))
        except TypeError as error:
            raise InputError(f"{self.name} is from another release. Update NeuroSpineSeg.") from error
        return replace(provenance, edited=provenance.edited or edited)

    def parts(self, prefix: str = "") -> dict[str, Any]:
        """The nodes that belong to the result, by their keys."""
        count = self.segmentation.GetNumberOfNodeReferences(_PART)
        nodes = filter(None, (self.segmentation.GetNthNodeReference(_PART, n) for n in range(count)))
        parts = {node.GetAttribute(_PART_KEY): node for node in nodes}
        return {key: node for key, node in parts.items() if key.startswith(prefix)}

    def part(self, key: str, class_name: str, name: str) -> Any:
        """The part with this key, added if there is none."""
        node = self.parts().get(key)
        if node is None:
            being_placed = _markup_being_placed()
            node = slicer.mrmlScene.AddNewNodeByClass(class_name, name)
            if being_placed:  # Slicer sends the next click to the newest markup.
                slicer.modules.markups.logic().SetActiveList(being_placed)
            self.adopt(key, node)
        node.SetName(name)
        return node

    def adopt(self, key: str, node: Any) -> None:
        """Make a node a part: it moves, hides and is filed with the segmentation."""
        node.SetAttribute(_PART_KEY, key)
        self.segmentation.AddNodeReferenceID(_PART, node.GetID())
        folders.file_beside(node, self.segmentation)
        if node.IsA("vtkMRMLDisplayableNode"):
            node.CreateDefaultDisplayNodes()
            node.SetDisplayVisibility(self.segmentation.GetDisplayVisibility())
            node.SetAndObserveTransformNodeID(self.segmentation.GetTransformNodeID())
            node.SetAttribute(_PART_GEOMETRY, segments.geometry_of(self.segmentation))

    def remove_parts(self, prefix: str = "", keep: Collection[str] = ()) -> None:
        for key, node in self.parts(prefix).items():
            if key not in keep:
                slicer.mrmlScene.RemoveNode(node)

    def remove(self) -> None:
        """Take the whole result out of the scene."""
        folders.remove([self.segmentation, *self.parts().values()])

    def bring_parts_along(self) -> None:
        """Repeat on the parts what was done to the segmentation: a new parent transform, or hardening."""
        parent, geometry = self.segmentation.GetTransformNodeID(), segments.geometry_of(self.segmentation)
        for node in self._displayable_parts():
            if node.GetTransformNodeID() != parent:
                if node.GetAttribute(_PART_GEOMETRY) != geometry:
                    node.HardenTransform()
                node.SetAndObserveTransformNodeID(parent)
            node.SetAttribute(_PART_GEOMETRY, geometry)

    def set_visible(self, visible: bool) -> None:
        for node in (self.segmentation, *self._displayable_parts()):
            node.SetDisplayVisibility(visible)

    def _displayable_parts(self) -> list[Any]:
        return [node for node in self.parts().values() if node.IsA("vtkMRMLDisplayableNode")]


def _markup_being_placed() -> Any:
    application = slicer.app.applicationLogic()
    interaction, node_id = (
        application.GetInteractionNode(),
        application.GetSelectionNode().GetActivePlaceNodeID(),
    )
    is_placing = node_id and interaction.GetCurrentInteractionMode() == interaction.Place
    return slicer.mrmlScene.GetNodeByID(node_id) if is_placing else None


def _checksum(masks: Iterable[tuple[str, Mask]]) -> dict[str, int]:
    return {
        name: zlib.crc32(mask.voxels.tobytes(), zlib.crc32(repr(mask.box).encode())) for name, mask in masks
    }
