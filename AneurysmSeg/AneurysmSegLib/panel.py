"""The panel of AneurysmSeg."""

from functools import partial
from typing import Any, ClassVar

import slicer

from AneurysmSegLib import inputs
from AneurysmSegLib.logic import AneurysmSegLogic
from AneurysmSegLib.tools import AneurysmSegTools
from neurospine.aneurysm.structures import LINE_COLOURS, SAC_COLOUR, VESSEL
from neurospine.errors import InputError
from NeuroSpineLib.panel import ModulePanel
from NeuroSpineLib.scene import markups
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.placing import PlaceButton
from NeuroSpineLib.worker.client import Job


class AneurysmSegPanel(ModulePanel[AneurysmSegLogic]):
    apply_text = "Apply to all points"
    colours: ClassVar = {"Aneurysm": SAC_COLOUR, VESSEL.title: VESSEL.colour, **LINE_COLOURS}

    def add_inputs(self, form: Any) -> None:
        self._watched: Any = None
        self._handled: set[str] = set()
        self._clicked = controls.Soon(self._run_next_click, 10)
        tip = "A 3D rotational angiogram, CTA or MRA."
        self.volume = self.add_node_field(form, "Angiogram:", "Angiogram", tip, on_chosen=self._on_volume)
        tip = "Your clicks fill this in. Or choose a list with a point inside each sac."
        self.points = self.add_node_field(form, "Points:", "Points", tip, inputs.NODE_TYPE, self._watch)
        self.place = PlaceButton(
            "Click an aneurysm",
            "Click inside the sac, in a slice view.",
            self.job_bar,
            self._list_to_place_in,
        )
        self.main_button = self.place.widget
        form.addRow(self.place.widget)

    def make_tools(self, form: Any) -> AneurysmSegTools:
        return AneurysmSegTools(form, self.logic)

    def exit(self) -> None:
        self.place.stop()

    def cleanup(self) -> None:
        super().cleanup()
        self._clicked.forget()
        self.place.cleanup()

    def start(self) -> Job:
        if self.volume.node and not markups.placed(self.points.node):
            raise InputError("Press “Click an aneurysm”, then click inside its sac.")
        return self._start(self.points.node)

    def on_scene_changed(self) -> None:
        if self.choose_newest_volume(self.volume):
            self.points.node = inputs.list_of(self.volume.node)
        self._watch()

    def on_row_clicked(self, table: int, row: int) -> None:
        result = self.results.result
        self.logic.look_at(result.measurements.aneurysms[row], result, profile=True)

    def _start(self, seeds: Any) -> Job:
        volume, selected = self.volume.node, self.logic.selected
        add_to = selected if selected and self.logic.nodes().volume() is volume else None
        return self.logic.start(volume=volume, seeds=seeds, add_to=add_to, **self.settings())

    def _on_volume(self) -> None:
        self.points.node = inputs.list_of(self.volume.node)
        self._watch()
        if self.volume.node:
            slicer.util.setSliceViewerLayers(background=self.volume.node, fit=True)

    def _list_to_place_in(self) -> Any:
        """The click must be made on the scan that is to be segmented."""
        if self.volume.node:
            slicer.util.setSliceViewerLayers(background=self.volume.node)
        if self.points.node is None:
            self.points.node = inputs.add_list(self.volume.node)
        self._watch()
        return self.points.node

    def _watch(self) -> None:
        node = self.points.node
        if node is not self._watched:
            self.removeObservers(self._clicked.ask)
            self._watched, self._handled = node, set(markups.placed(node))
            if node:
                self.addObserver(node, node.PointPositionDefinedEvent, self._clicked.ask)

    def _run_next_click(self) -> None:
        """Clicks that come during a run wait their turn."""
        node, placed = self.points.node, markups.placed(self.points.node)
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
            if isinstance(error, InputError) and key in markups.placed(node):
                node.RemoveNthControlPoint(node.GetNthControlPointIndexByID(key))
            self._clicked.ask()

        try:
            job = self._start(markups.placed(node)[key])
        except InputError as error:
            tidy(error)
            raise
        job.listeners.append(lambda job: None if job.running else tidy(job.error))
        return job
