"""The buttons that correct the selected result by a click or strokes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import slicer

from BrainTumorSegLib import strokes
from BrainTumorSegLib.logic import BrainTumorSegLogic
from neurospine.classic.seeded import AUTOMATIC, METHODS
from neurospine.errors import InputError
from NeuroSpineLib.scene import markups
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.job_bar import JobBar
from NeuroSpineLib.widgets.placing import PlaceButton

_REGIONS = {"": "Whole lesion", "TC": "Tumour core (TC)", "ET": "Enhancing tumour (ET)"}
_STROKE_TIP = "Click along {} in a slice view. Right-click to end the stroke."


class CorrectionTools(slicer.util.VTKObservationMixin):
    def __init__(
        self, form: Any, logic: BrainTumorSegLogic, network_options: Callable[[], dict[str, Any]]
    ) -> None:
        slicer.util.VTKObservationMixin.__init__(self)
        self._logic, self._corrections, self._network_options = logic, logic.corrections, network_options
        self._selected: Any = None
        self._click: Any = None
        self._on_click: Callable[[Any], object] = self._add
        self._clicked = controls.Soon(self._use_click)
        self._placing: list[PlaceButton] = []

        self.add_button = self._place_button(
            "Add a lesion here",
            "Then click in a lesion that was missed.",
            partial(self._await_click, self._add),
        )
        self.remove_button = self._place_button(
            "Remove this lesion", "Then click in a false lesion.", partial(self._await_click, self._remove)
        )
        self.inside_button = self._place_button(
            "Inside stroke", _STROKE_TIP.format("what was missed"), partial(self._new_stroke, "inside")
        )
        self.outside_button = self._place_button(
            "Outside stroke", _STROKE_TIP.format("what is too much"), partial(self._new_stroke, "outside")
        )
        self.clear_button = controls.button("Clear", "Delete the strokes that were not used.", self._clear)
        self.refine_button = controls.button(
            "Refine from strokes", "Move the outline near the strokes. Your own edits stay.", self._refine
        )
        self.undo_button = controls.button("Undo", "", self._undo)
        form.addRow(controls.row(self.add_button, self.remove_button))
        form.addRow(controls.row(self.inside_button, self.outside_button, self.clear_button))
        form.addRow(controls.row(self.refine_button, self.undo_button))
        self.region = controls.choice(_REGIONS, "The outline that clicks and strokes are about.")
        titles = {key: method.title for key, method in METHODS.items()}
        self.method = controls.choice(
            {AUTOMATIC: "Automatic"} | titles,
            "Automatic does best on gliomas. If it fails, undo and try another.",
        )
        form.addRow("Correct:", controls.row(self.region, self.method))
        self.job_bar = JobBar(form, [self.add_button, self.remove_button, self.refine_button])

    def refresh(self) -> None:
        """Another result starts from the defaults, so that one patient's choices do not reach the next."""
        if self._logic.selected is not self._selected:
            self._selected = self._logic.selected
            self._stop_placing()
            self.job_bar.say("")
            self.region.currentIndex = self.method.currentIndex = 0
        last = self._corrections.last() if self._selected else ""
        self.undo_button.enabled = bool(last)
        self.undo_button.toolTip = f"Take back: {last}." if last else "Takes back a click or strokes."

    def cleanup(self) -> None:
        self.job_bar.cancel()
        self._stop_placing()
        self._clicked.forget()
        self._discard_click()
        for button in self._placing:
            button.removeObservers()

    def _place_button(self, text: str, tip: str, get_node: Callable[[], Any]) -> Any:
        def only_this() -> Any:
            self._stop_placing(but=button)
            button.widget.checked = True  # Ending another's placing releases them all.
            self.job_bar.say(tip)
            return get_node()

        button = PlaceButton(text, tip, only_this)
        button.widget.connect("toggled(bool)", self._on_toggled)
        self._placing.append(button)
        return button.widget

    def _on_toggled(self, pressed: bool) -> None:
        if not pressed:
            self._clicked.ask()
            if self.job_bar.message.text in [button.widget.toolTip for button in self._placing]:
                self.job_bar.say("")

    def _stop_placing(self, but: PlaceButton | None = None) -> None:
        for button in self._placing:
            if button is not but:
                button.stop()

    def _await_click(self, on_click: Callable[[Any], object]) -> Any:
        self._discard_click()
        self._on_click = on_click
        self._click = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "Click")
        self._click.SetSaveWithScene(False)
        self._click.SetControlPointLabelFormat("")
        self.addObserver(self._click, self._click.PointPositionDefinedEvent, self._clicked.ask)
        return self._click

    def _use_click(self) -> None:
        if self._click and len(points := markups.points_of(self._click)):
            self._stop_placing()
            self._discard_click()
            self._on_click(points[0])
        elif not (self.add_button.checked or self.remove_button.checked):
            self._discard_click()

    def _discard_click(self) -> None:
        self.removeObservers()
        if self._click and slicer.mrmlScene.IsNodePresent(self._click):
            slicer.mrmlScene.RemoveNode(self._click)
        self._click = None

    def _new_stroke(self, kind: str) -> Any:
        return strokes.new_curve(self._logic.nodes(), kind)

    def _choices(self) -> dict[str, Any]:
        return {"region": self.region.currentData, "method": self.method.currentData}

    def _add(self, point_ras: Any) -> None:
        options = self._choices() | self._network_options()
        self.job_bar.run(lambda: self._corrections.start_add(point_ras, **options))

    def _remove(self, point_ras: Any) -> None:
        self._at_once(lambda: self._corrections.remove(point_ras, region=self.region.currentData))

    def _refine(self) -> None:
        self._stop_placing()
        self.job_bar.run(lambda: self._corrections.start_refine(**self._choices()))

    def _clear(self) -> None:
        self._stop_placing()
        strokes.clear(self._logic.nodes())

    def _undo(self) -> None:
        self._stop_placing()
        self._at_once(self._corrections.undo)

    def _at_once(self, correct: Callable[[], object]) -> None:
        self.job_bar.say("")
        try:
            correct()
        except InputError as error:
            self.job_bar.report(error)
