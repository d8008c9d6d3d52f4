"""A button that has the next click in a view place a markup."""

from collections.abc import Callable
from typing import Any

import qt
import slicer


class PlaceButton(slicer.util.VTKObservationMixin):
    """Stays pressed while Slicer is placing points of the node that `get_node` gives."""

    def __init__(self, text: str, tip: str, get_node: Callable[[], Any]) -> None:
        slicer.util.VTKObservationMixin.__init__(self)
        self._get_node = get_node
        self._interaction = slicer.app.applicationLogic().GetInteractionNode()
        self.widget = qt.QPushButton(text)
        self.widget.toolTip = tip
        self.widget.checkable = True
        self.widget.connect("clicked(bool)", self._on_clicked)
        self.addObserver(
            self._interaction, self._interaction.InteractionModeChangedEvent, self._on_mode_changed
        )

    def stop(self) -> None:
        if self.widget.checked:
            self._interaction.SwitchToViewTransformMode()

    def _on_clicked(self, pressed: bool) -> None:
        if pressed:
            slicer.modules.markups.logic().SetActiveList(self._get_node())
            self._interaction.SetPlaceModePersistence(0)
            self._interaction.SetCurrentInteractionMode(self._interaction.Place)
        else:
            self._interaction.SwitchToViewTransformMode()

    def _on_mode_changed(self, *_: object) -> None:
        if self._interaction.GetCurrentInteractionMode() != self._interaction.Place:
            self.widget.checked = False
