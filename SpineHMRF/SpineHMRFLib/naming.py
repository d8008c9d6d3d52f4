"""Click one vertebra and choose its level: all the others follow."""

from collections.abc import Callable
from typing import Any

import slicer

from neurospine import spine
from neurospine.errors import InputError
from neurospine.spine.renaming import pointed_at
from NeuroSpineLib.scene import markups
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.placing import PlaceButton
from SpineHMRFLib.logic import SpineHMRFLogic
from SpineHMRFLib.overlays import CHOSEN


class NamingTool(slicer.util.VTKObservationMixin):
    """`level` shows the chosen vertebra's name. `shown` gives the result that the panel shows, or None."""

    def __init__(self, form: Any, logic: SpineHMRFLogic, shown: Callable[[], Any]) -> None:
        slicer.util.VTKObservationMixin.__init__(self)
        self._logic, self._shown = logic, shown
        self._click: Any = None
        self._reading = controls.Soon(
            self._read_click
        )  # Slicer is still using the point when it tells of it.
        self.place = PlaceButton(
            "Click a vertebra", "Then click it in a view. Its row does too.", self._new_click
        )
        self.level = controls.choice(
            {"": "", **{name: name for name in spine.LEVELS}}, "Its level. Change it to renumber them all."
        )
        self.level.connect("activated(int)", self._on_level)
        self._holder, rows = controls.group(form)
        rows.addRow("Renumber:", controls.row(self.place.widget, self.level))
        self.message = controls.label()
        rows.addRow(self.message)

    def choose(self, name: str) -> None:
        self._logic.choose(name, self._shown())
        controls.say(self.message, "")
        self.refresh()

    def refresh(self) -> None:
        self._holder.setVisible(bool(self._bones()))
        self.level.currentIndex = self.level.findData(self._chosen())
        self.level.setEnabled(bool(self._chosen()))
        if not self._bones() or not self.message.text:
            controls.say(self.message, "")

    def cleanup(self) -> None:
        self.place.stop()
        self.place.removeObservers()
        self._reading.forget()
        self._remove_click()

    def _bones(self) -> dict[str, Any]:
        masks = self._shown().masks if self._shown() else {}
        return {name: mask for name, mask in masks.items() if name in spine.LEVELS}

    def _chosen(self) -> str:
        name = self._logic.selected and self._logic.nodes().stored(CHOSEN)
        return name if name in self._bones() else ""

    def _on_level(self) -> None:
        controls.say(self.message, "")
        try:
            if self.level.currentData:
                self._logic.renumber(self._chosen(), self.level.currentData)
        except InputError as error:
            controls.say(self.message, str(error))
        self.refresh()

    def _new_click(self) -> Any:
        self._remove_click()
        self._click = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Vertebra")
        self._click.CreateDefaultDisplayNodes()
        self._click.SetSaveWithScene(False)
        self._click.GetDisplayNode().SetSaveWithScene(False)
        self.addObserver(self._click, self._click.PointPositionDefinedEvent, self._reading.ask)
        return self._click

    def _read_click(self) -> None:
        points: Any = markups.points_of(self._click) if self._click else []
        self._remove_click()
        try:
            if len(points) and self._bones():
                self.choose(pointed_at(self._bones(), tuple(points[0])))
        except InputError as error:
            controls.say(self.message, str(error))

    def _remove_click(self) -> None:
        self.removeObservers()
        if self._click and slicer.mrmlScene.IsNodePresent(self._click):
            slicer.mrmlScene.RemoveNode(self._click)
        self._click = None
