"""What each module file builds on. Slicer runs this at every start-up, so the engine is imported later."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from NeuroSpineLib.scene import folders

EXTENSION = "NeuroSpineSeg"
DISCLAIMER = "Research software, not a medical device."
TERMINOLOGY_FILE = Path(__file__).parent / "Resources" / f"{EXTENSION}.term.json"

_sample_names: dict[str, str] = {}


def describe(module: Any, *, title: str, summary: str, sample_name: str) -> None:
    """Fill in what Slicer shows about a module, and offer its phantom in the Sample Data module."""
    module.parent.title = title
    module.parent.categories = [EXTENSION]
    module.parent.dependencies = ["Markups", "Segmentations", "Tables", "Terminologies"]
    module.parent.contributors = [f"The {EXTENSION} contributors"]
    module.parent.helpText = f"{summary} {DISCLAIMER}"
    module.parent.acknowledgementText = (
        "The networks were trained on public data sets, and are for non-commercial research. "
        "Their model cards give the credits."
    )
    _sample_names[module.moduleName] = sample_name
    slicer.app.connect("startupCompleted()", lambda: _register(module.moduleName))


class ModuleWidget(ScriptedLoadableModuleWidget):
    """Passes Slicer's calls on to the module's panel."""

    def make_panel(self) -> Any:
        raise NotImplementedError

    def setup(self) -> None:
        super().setup()
        _register(self.moduleName)  # a module that was dropped on Slicer has missed the start-up
        self.panel = self.make_panel()
        self.logic = self.panel.logic

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()


@contextmanager
def self_test(module_name: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Give a module's logic and its sample's nodes. Afterwards the user's scene is as it was."""
    logic = slicer.util.getModuleLogic(module_name)
    selected, sample = logic.selected, logic.load_sample()
    try:
        yield logic, sample
    finally:
        for nodes in logic.results():
            if nodes.volume() in sample.values():
                nodes.remove()
        folders.remove(list(sample.values()))
        logic.select(selected)


@cache
def _register(module_name: str) -> None:
    import SampleData

    slicer.modules.terminologies.logic().LoadTerminologyFromFile(str(TERMINOLOGY_FILE))
    icon = Path(slicer.util.modulePath(module_name)).parent / "Resources" / "Icons" / f"{module_name}.svg"
    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category=EXTENSION,
        sampleName=_sample_names[module_name],
        uris=[],
        fileNames=[],
        thumbnailFileName=str(icon),
        customDownloader=lambda _source: slicer.util.getModuleLogic(module_name).load_sample(),
    )
