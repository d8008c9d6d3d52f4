"""Which models run, and on what. They are loaded as soon as they are chosen, so that Apply need not wait."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from neurospine.errors import InputError
from neurospine.networks.choice import SHIPPED
from NeuroSpineLib import background
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.job_bar import JobBar
from NeuroSpineLib.worker import calls, packages
from NeuroSpineLib.worker.client import Job

_DEVICES = {"auto": "Automatic", "cpu": "Processor (CPU)", "cuda": "NVIDIA graphics card (CUDA)"}


class NetworkSettings:
    """`roles` are the names of the task's shipped models. `status` is a label that is always in sight."""

    def __init__(self, form: Any, roles: Sequence[str], status: Any) -> None:
        self._roles, self._status = roles, status
        self._warming: Job | None = None
        self.device = controls.choice(_DEVICES, "Automatic uses an NVIDIA card if there is one.")
        self.device.connect("activated(int)", self.warm_up)
        form.addRow("Device:", self.device)
        holder, self._list = controls.column()
        form.addRow("Models:", holder)
        self.models: dict[str, Any] = {}
        self._offer(SHIPPED, "Shipped with NeuroSpineSeg")
        self.add_button = controls.button("Add a model…", "Choose a trained model's folder.", self._add)
        form.addRow(self.add_button)
        self.job_bar = JobBar(form)

    def options(self) -> dict[str, Any]:
        """As the engine's `segment` takes them."""
        ticked = self._ticked()
        if not ticked:
            raise InputError("Tick at least one model under Advanced.")
        return {"device": self.device.currentData, "models": [] if ticked == [SHIPPED] else ticked}

    def warm_up(self) -> None:
        if self._warming:
            self._warming.cancel()
        self.job_bar.say("")
        needs = background.network_packages({"models": self._ticked()})
        if packages.missing(needs):
            self._status.text = "The first run offers to install what the networks need."
            return
        call = partial(calls.warm_up, self._roles, self._ticked(), self.device.currentData)
        self._warming = background.worker().submit(background.needing(needs, call), grace_s=60)
        self._warming.listeners.append(self._on_warming)
        self._on_warming(self._warming)

    def show_device(self, description: str) -> None:
        """Takes the engine's description, such as "cpu, bfloat16". Names any model that is not ours."""
        device = "graphics card" if description.startswith("cuda") else "processor"
        ticked = self._ticked()
        names = " and ".join("the shipped model" if each == SHIPPED else Path(each).name for each in ticked)
        self._status.text = f"Runs on the {device}{'' if set(ticked) <= {SHIPPED} else f', with {names}'}."

    def _ticked(self) -> list[str]:
        return [model for model, box in self.models.items() if box.checked]

    def _offer(self, model: str, title: str) -> None:
        if model not in self.models:
            box = self.models[model] = controls.check_box(
                title.replace("&", "&&"), "The ticked models are averaged, as an ensemble."
            )
            box.connect("clicked()", self.warm_up)
            self._list.addWidget(box)
        self.models[model].checked = True

    def _add(self) -> None:
        """As on the command line, a user's model takes the shipped one's place unless that is asked for."""
        if folder := controls.ask_for_folder("Add a model"):
            if len(self.models) == 1:
                self.models[SHIPPED].checked = False
            self._offer(str(folder), folder.name)
            self.warm_up()

    def _on_warming(self, job: Job) -> None:
        if job.error:
            self._status.text = str(job.error)
            self.job_bar.report(job.error)
        elif job.running:
            self._status.text = "Getting ready…"
        else:
            self.show_device(job.value)
