"""The panel of AneurysmSeg."""

from functools import partial
from typing import Any

import slicer

from AneurysmSegLib import points
from AneurysmSegLib.logic import AneurysmSegLogic
from neurospine.errors import InputError
from NeuroSpineLib.panel import ModulePanel
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.placing import PlaceButton
from NeuroSpineLib.worker.client import Job


class AneurysmSegPanel(ModulePanel[AneurysmSegLogic]):
    apply_text = "Apply to all points"

    def __init__(self, layout: Any, logic: AneurysmSegLogic) -> None:
        super().__init__(layout, logic)
        self.apply_button.styleSheet = ""  # Place is the main button here.

    def add_inputs(self, form: Any) -> None:
        self._watched: Any = None
        self._handled: set[str] = set()
        self._clicked = controls.Soon(self._run_next_click, 10)
        tip = "A 3D rotational angiogram, CTA or MRA."
        self.volume = self.add_node_field(form, "Angiogram:", "Angiogram", tip, on_chosen=self._on_volume)
        tip = "Place fills this in. Or choose a list with a point inside each sac."
        self.points = self.add_node_field(form, "Points:", "Points", tip, points.NODE_TYPE, self._watch)
        self.place = PlaceButton(
            "Place", "Then click inside an aneurysm, in a slice view.", self._list_to_place_in
        )
        self.place.widget.styleSheet = "font-weight: bold;"
        form.addRow(self.place.widget)

    def add_result_tools(self, form: Any) -> None:
        form.addRow(
            controls.label("Click a row to see the neck in profile. Drag or tilt its plane to correct it.")
        )
        tip = "Put the planes back where they were found."
        self.reset_button = controls.button("Reset necks", tip, self.logic.reset_necks)
        form.addRow(self.reset_button)

    def exit(self) -> None:
        self.place.stop()

    def cleanup(self) -> None:
        self._clicked.forget()
        self.place.removeObservers()
        super().cleanup()

    def start(self) -> Job:
        if self.volume.node and not points.placed(self.points.node):
            raise InputError("Press Place, then click inside an aneurysm.")
        return self._start(self.points.node)

    def on_scene_changed(self) -> None:
        if self.choose_newest_volume(self.volume):
            self.points.node = points.list_of(self.volume.node)
        self._watch()

    def on_row_clicked(self, table: int, row: int) -> None:
        result = self.results.result
        self.logic.look_at(result.measurements.aneurysms[row], result, profile=True)

    def _start(self, seeds: Any) -> Job:
        volume, selected = self.volume.node, self.logic.selected
        add_to = selected if selected and self.logic.nodes().volume() is volume else None
        return self.logic.start(volume=volume, seeds=seeds, add_to=add_to, **self.settings())

    def _on_volume(self) -> None:
        self.points.node = points.list_of(self.volume.node)
        self._watch()
        if self.volume.node:
            slicer.util.setSliceViewerLayers(background=self.volume.node, fit=True)

    def _list_to_place_in(self) -> Any:
        """The click must be made on the scan that is to be segmented."""
        if self.volume.node:
            slicer.util.setSliceViewerLayers(background=self.volume.node)
        if self.points.node is None:
            self.points.node = points.add_list(self.volume.node)
        self._watch()
        return self.points.node

    def _watch(self) -> None:
        node = self.points.node
        if node is not self._watched:
            self.removeObservers(self._clicked.ask)
            self._watched, self._handled = node, set(points.placed(node))
            if node:
                self.addObserver(node, node.PointPositionDefinedEvent, self._clicked.ask)

    def _run_next_click(self) -> None:
        """Clicks that come during a run wait their turn."""
        node, placed = self.points.node, points.placed(self.points.node)
        self._handled &= placed.keys()
        waiting = [key for key in placed if key not in self._handled]
        if waiting and self.job_bar.job and self.job_bar.job.running:
            self._clicked.ask()
        elif waiting:
            self._handled.add(waiting[0])
            self.job_bar.run(partial(self._start_click, node, waiting[0]))

    def _start_click(self, node: Any, key: str) -> Job:
        """A click that is refused leaves no point, which would have every later Apply refused too."""

        def tidy(error: BaseException | None) -> None:
            if isinstance(error, InputError) and key in points.placed(node):
                node.RemoveNthControlPoint(node.GetNthControlPointIndexByID(key))
            self._clicked.ask()

        try:
            job = self._start(points.placed(node)[key])
        except InputError as error:
            tidy(error)
            raise
        job.listeners.append(lambda job: None if job.running else tidy(job.error))
        return job
