"""A node selector whose choice is saved with the scene."""

from collections.abc import Callable
from typing import Any

import slicer
import vtk


class NodeField(slicer.util.VTKObservationMixin):
    """Keeps a selector equal to a reference of the module's parameter node."""

    def __init__(
        self,
        selector: Any,
        parameters: Callable[[], Any],
        role: str,
        on_chosen: Callable[[], object] | None = None,
    ) -> None:
        """`on_chosen` is called when the choice was made in the selector."""
        slicer.util.VTKObservationMixin.__init__(self)
        self.selector = selector
        self._parameters, self._role, self._on_chosen = parameters, role, on_chosen
        self._following = False
        self.refresh()
        selector.connect("currentNodeChanged(vtkMRMLNode*)", self._on_selected)
        self.addObserver(slicer.mrmlScene, slicer.mrmlScene.NodeAboutToBeRemovedEvent, self._on_removing)
        self.addObserver(slicer.mrmlScene, slicer.mrmlScene.StartImportEvent, self._on_importing)

    @property
    def node(self) -> Any:
        return self._parameters().GetNodeReference(self._role)

    @node.setter
    def node(self, node: Any) -> None:
        self._parameters().SetNodeReferenceID(self._role, node.GetID() if node else None)
        self.refresh()

    def refresh(self) -> None:
        self._show(self.node)

    def cleanup(self) -> None:
        self.removeObservers()

    def _show(self, node: Any) -> None:
        self._following = True
        self.selector.setCurrentNodeID(node.GetID() if node else "")
        self._following = False

    def _on_selected(self, node: Any) -> None:
        if self._following or slicer.mrmlScene.IsBatchProcessing() or node is self.node:
            return
        self.node = node
        if self._on_chosen:
            self._on_chosen()

    def _on_importing(self, *_: object) -> None:
        """The selector drops its choice when an import ends, which would undo the imported scene's."""
        self._show(None)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_removing(self, _scene: Any, _event: str, node: Any) -> None:
        """Left alone, the selector would move on to a neighbour: another sequence, or another patient."""
        if node is self.selector.currentNode():
            self._show(None)
