"""The buttons that correct the selected result by a click or strokes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from BrainTumorSegLib import strokes
from BrainTumorSegLib.logic import BrainTumorSegLogic
from neurospine.classic.seeded import AUTOMATIC, METHODS
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.placing import ClickButton, PlaceButton
from NeuroSpineLib.widgets.tools import ResultTools

_REGIONS = {"": "Whole lesion", "TC": "Tumour core (TC)", "ET": "Enhancing tumour (ET)"}


class BrainTumorSegTools(ResultTools[BrainTumorSegLogic]):
    def __init__(
        self, form: Any, logic: BrainTumorSegLogic, network_options: Callable[[], dict[str, Any]]
    ) -> None:
        super().__init__(form, logic)
        self._corrections, self._network_options = logic.corrections, network_options
        self.region = controls.choice(_REGIONS, "The outline that clicks and strokes are about.")
        self.method = controls.choice(
            {AUTOMATIC: "Automatic method"} | {key: method.title for key, method in METHODS.items()},
            "The automatic method does best on gliomas. If it fails, undo and try another.",
        )
        self.add_button = self.place_button(
            ClickButton, "Add a lesion here", "Click in a lesion that was missed.", self._add
        )
        self.remove_button = self.place_button(
            ClickButton, "Remove this lesion", "Click in a false lesion.", self._remove
        )
        self.inside_button = self._stroke_button("inside", "what was missed")
        self.outside_button = self._stroke_button("outside", "what is too much")
        self.clear_button = controls.button(
            "Clear strokes", "Delete the strokes that were not used.", self._clear
        )
        self.refine_button = controls.button(
            "Refine from strokes", "Move the outline near the strokes. Your own edits stay.", self._refine
        )
        self.undo_button = controls.button("Undo", "", self._undo)
        self.job_bar.buttons = [self.add_button, self.remove_button, self.refine_button]
        self.form.addRow("Correct:", controls.row(self.region, self.method))
        self.form.addRow(controls.row(self.add_button, self.remove_button))
        self.form.addRow(controls.row(self.inside_button, self.outside_button, self.clear_button))
        self.form.addRow(controls.row(self.refine_button, self.undo_button))

    def reset(self) -> None:
        super().reset()
        self.region.currentIndex = self.method.currentIndex = 0

    def refresh(self) -> None:
        super().refresh()
        last = self._corrections.last() if self.logic.selected else ""
        self.undo_button.enabled = bool(last)
        self.undo_button.toolTip = f"Take back: {last}." if last else "Takes back a click or strokes."

    def _stroke_button(self, kind: str, along: str) -> Any:
        hint = f"Click along {along} in a slice view, and right-click to end. Then press Refine from strokes."
        return self.place_button(
            PlaceButton, f"{kind.capitalize()} stroke", hint, partial(self._new_stroke, kind)
        )

    def _new_stroke(self, kind: str) -> Any:
        return strokes.new_curve(self.logic.nodes(), kind)

    def _choices(self) -> dict[str, Any]:
        return {"region": self.region.currentData, "method": self.method.currentData}

    def _add(self, point_ras: Any) -> None:
        self.job_bar.run(
            lambda: self._corrections.start_add(point_ras, **self._choices(), **self._network_options())
        )

    def _remove(self, point_ras: Any) -> None:
        with self.job_bar.reporting():
            self._corrections.remove(point_ras, region=self.region.currentData)

    def _refine(self) -> None:
        self.stop_placing()
        self.job_bar.run(lambda: self._corrections.start_refine(**self._choices()))

    def _clear(self) -> None:
        self.stop_placing()
        strokes.clear(self.logic.nodes())

    def _undo(self) -> None:
        self.stop_placing()
        with self.job_bar.reporting():
            self._corrections.undo()
