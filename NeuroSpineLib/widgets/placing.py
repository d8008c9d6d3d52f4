"""Buttons that have the next click in a view place a markup, or point at something."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

from NeuroSpineLib.scene import markups
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.job_bar import JobBar


class PlaceButton(slicer.util.VTKObservationMixin):
    """Stays pressed while Slicer places points of the node that `get_node` gives. `bar` says what to do."""

    def __init__(self, text: str, hint: str, bar: JobBar, get_node: Callable[[], Any]) -> None:
        slicer.util.VTKObservationMixin.__init__(self)
        self._hint, self._bar, self._get_node = hint, bar, get_node
        self._interaction = slicer.app.applicationLogic().GetInteractionNode()
        self.widget = qt.QPushButton(text)
        self.widget.toolTip = hint
        self.widget.checkable = True
        self.widget.connect("clicked(bool)", self._on_clicked)
        self.widget.connect("toggled(bool)", self._on_toggled)
        self.addObserver(
            self._interaction, self._interaction.InteractionModeChangedEvent, self._on_mode_changed
        )

    def stop(self) -> None:
        if self.widget.checked:
            self._interaction.SwitchToViewTransformMode()

    def cleanup(self) -> None:
        self.stop()
        self.removeObservers()

    def _on_clicked(self, pressed: bool) -> None:
        self._interaction.SwitchToViewTransformMode()  # which releases any other such button
        if pressed:
            slicer.modules.markups.logic().SetActiveList(self._get_node())
            self._interaction.SetPlaceModePersistence(0)
            self._interaction.SetCurrentInteractionMode(self._interaction.Place)
            self.widget.checked = True
            self._bar.say(self._hint)

    def _on_toggled(self, pressed: bool) -> None:
        if not pressed and self._bar.message.text == self._hint:
            self._bar.say("")

    def _on_mode_changed(self, *_: object) -> None:
        if self._interaction.GetCurrentInteractionMode() != self._interaction.Place:
            self.widget.checked = False


class ClickButton(PlaceButton):
    """Gives `on_click` the position of the next click, and leaves no point in the scene."""

    def __init__(self, text: str, hint: str, bar: JobBar, on_click: Callable[[Any], object]) -> None:
        super().__init__(text, hint, bar, self._new_point)
        self._on_click = on_click
        self._point: Any = None
        self._reading = controls.Soon(self._read)  # Slicer is still using the point when it tells of it.

    def cleanup(self) -> None:
        super().cleanup()
        self._reading.forget()
        self._discard()

    def _on_toggled(self, pressed: bool) -> None:
        super()._on_toggled(pressed)
        self._reading.ask()

    def _new_point(self) -> Any:
        self._discard()
        self._point = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Click")
        self._point.CreateDefaultDisplayNodes()
        self._point.SetControlPointLabelFormat("")
        for node in self._point, self._point.GetDisplayNode():
            node.SetSaveWithScene(False)
        self.addObserver(self._point, self._point.PointPositionDefinedEvent, self._reading.ask)
        return self._point

    def _read(self) -> None:
        if placed := markups.placed(self._point):
            self.stop()
            self._discard()
            self._on_click(next(iter(placed.values())))
        elif not self.widget.checked:
            self._discard()

    def _discard(self) -> None:
        if self._point:
            self.removeObserver(self._point, self._point.PointPositionDefinedEvent, self._reading.ask)
            if slicer.mrmlScene.IsNodePresent(self._point):
                slicer.mrmlScene.RemoveNode(self._point)
        self._point = None
