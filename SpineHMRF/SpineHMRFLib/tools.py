"""Click one vertebra and choose its level: all the others follow."""

from collections.abc import Callable
from typing import Any

from neurospine import spine
from neurospine.spine.renaming import pointed_at
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.placing import ClickButton
from NeuroSpineLib.widgets.tools import ResultTools
from SpineHMRFLib.logic import SpineHMRFLogic
from SpineHMRFLib.overlays import CHOSEN


class SpineHMRFTools(ResultTools[SpineHMRFLogic]):
    """`level` shows the chosen vertebra's name. `shown` gives the result that the panel shows, or None."""

    def __init__(self, form: Any, logic: SpineHMRFLogic, shown: Callable[[], Any]) -> None:
        super().__init__(form, logic)
        self._shown = shown
        hint = "Click a vertebra in a view, or its row in the table. Then choose its true level."
        self.click_button = self.place_button(ClickButton, "Click a vertebra", hint, self._on_click)
        self.level = controls.choice(
            {"": "", **{name: name for name in spine.LEVELS}}, "Its level. Change it to renumber them all."
        )
        self.level.connect("activated(int)", self._on_level)
        self.form.addRow("Renumber:", controls.row(self.click_button, self.level))

    def choose(self, name: str) -> None:
        self.logic.choose(name, self._shown())
        self.job_bar.say("")
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        self.holder.setVisible(bool(self._bones()))
        self.level.currentIndex = self.level.findData(self._chosen())
        self.level.enabled = bool(self._chosen())

    def _bones(self) -> dict[str, Any]:
        masks = self._shown().masks if self._shown() else {}
        return {name: mask for name, mask in masks.items() if name in spine.LEVELS}

    def _chosen(self) -> str:
        name = self.logic.selected and self.logic.nodes().stored(CHOSEN)
        return name if name in self._bones() else ""

    def _on_level(self) -> None:
        with self.job_bar.reporting():
            if self.level.currentData:
                self.logic.renumber(self._chosen(), self.level.currentData)
        self.refresh()

    def _on_click(self, point_ras: Any) -> None:
        with self.job_bar.reporting():
            if self._bones():
                self.choose(pointed_at(self._bones(), point_ras))
