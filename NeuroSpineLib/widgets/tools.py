"""What the modules' controls for correcting a result share."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from NeuroSpineLib.logic import ModuleLogic
from NeuroSpineLib.widgets import controls
from NeuroSpineLib.widgets.job_bar import JobBar
from NeuroSpineLib.widgets.placing import PlaceButton

Logic = TypeVar("Logic", bound=ModuleLogic[Any])


class ResultTools(Generic[Logic]):
    """A subclass adds its rows to `form`. Hints, progress and refusals appear below them, in `job_bar`."""

    def __init__(self, form: Any, logic: Logic) -> None:
        self.logic = logic
        self.holder, self.form = controls.group(form)
        self.job_bar = JobBar(form)
        self._placing: list[PlaceButton] = []
        self._selected: Any = None

    def place_button(self, kind: type[PlaceButton], text: str, hint: str, use: Callable[..., Any]) -> Any:
        """The widget of a `PlaceButton` or `ClickButton`, which is released with the tools."""
        self._placing.append(kind(text, hint, self.job_bar, use))
        return self._placing[-1].widget

    def stop_placing(self) -> None:
        for button in self._placing:
            button.stop()

    def reset(self) -> None:
        """Another result starts afresh, so that one patient's choices do not reach the next."""
        self.stop_placing()
        self.job_bar.say("")

    def refresh(self) -> None:
        if self.logic.selected is not self._selected:
            self._selected = self.logic.selected
            self.reset()

    def cleanup(self) -> None:
        for button in self._placing:
            button.cleanup()
