"""Small widgets, made the same way in every panel."""

import html
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import ctk
import qt
import slicer


def section(layout: Any, title: str, *, collapsed: bool = False) -> Any:
    """Add a section that folds, and return the form inside it."""
    box = ctk.ctkCollapsibleButton()
    box.text = title
    layout.addWidget(box)
    form = qt.QFormLayout(box)
    form.fieldGrowthPolicy = qt.QFormLayout.AllNonFixedFieldsGrow
    box.collapsed = collapsed
    return form


def group(form: Any) -> tuple[Any, Any]:
    """Add a widget whose rows can be hidden together, and return it and its form."""
    holder = qt.QWidget()
    inner = qt.QFormLayout(holder)
    inner.fieldGrowthPolicy = qt.QFormLayout.AllNonFixedFieldsGrow
    inner.setContentsMargins(0, 0, 0, 0)
    form.addRow(holder)
    return holder, inner


def button(text: str, tip: str, on_click: Callable[[], object]) -> Any:
    widget = qt.QPushButton(text)
    widget.toolTip = tip
    widget.connect("clicked()", on_click)
    return widget


def row(*widgets: Any) -> Any:
    holder = qt.QWidget()
    layout = qt.QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def column() -> tuple[Any, Any]:
    """A widget, and the layout that stacks what is added to it."""
    holder = qt.QWidget()
    layout = qt.QVBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    return holder, layout


def check_box(text: str, tip: str, *, checked: bool = False) -> Any:
    widget = qt.QCheckBox(text)
    widget.toolTip = tip
    widget.checked = checked
    return widget


def label(text: str = "") -> Any:
    """A label that wraps, can be copied from, and never reads its text as markup."""
    widget = qt.QLabel()
    widget.textFormat = qt.Qt.PlainText
    widget.textInteractionFlags = qt.Qt.TextSelectableByMouse
    widget.wordWrap = True
    widget.text = text
    return widget


def colour_key(meanings: Mapping[str, str]) -> Any:
    """A label that shows what has which colour, given as "#rrggbb". Each is on black, as in the views."""
    widget = label()
    widget.textFormat = qt.Qt.RichText
    widget.text = "&nbsp;&nbsp; ".join(
        f'<span style="background: black; color: {colour}">&nbsp;■&nbsp;</span>&nbsp;'
        + html.escape(meaning).replace(" ", "&nbsp;")
        for meaning, colour in meanings.items()
    )
    return widget


def say(widget: Any, text: str) -> None:
    """Set a label's text. An empty label takes no room."""
    widget.text = text
    widget.setVisible(bool(text))


def choice(options: dict[str, str], tip: str) -> Any:
    """A drop-down list that shows the values of `options`. Its `currentData` is the chosen key."""
    widget = qt.QComboBox()
    widget.toolTip = tip
    widget.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
    for key, text in options.items():
        widget.addItem(text, key)
    return widget


def path_field(tip: str) -> Any:
    """A line for a path, with a button that browses for a folder."""
    widget = ctk.ctkPathLineEdit()
    widget.filters = ctk.ctkPathLineEdit.Dirs
    widget.showHistoryButton = False
    widget.toolTip = tip
    return widget


def path_in(field: Any) -> Path | None:
    """Windows' "Copy as path" adds quotation marks."""
    text = field.currentPath.strip().strip('"')
    return Path(text).expanduser() if text else None


def ask_for_folder(title: str) -> Path | None:
    chosen = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title)
    return Path(chosen) if chosen else None


def open_in_browser(page: Path) -> None:
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(page)))


def node_selector(node_types: list[str], tip: str, attribute: tuple[str, str] | None = None) -> Any:
    """Offers the nodes of exactly these classes, or only those with an attribute's value. Starts at None."""
    widget = slicer.qMRMLNodeComboBox()
    widget.nodeTypes = node_types
    widget.showChildNodeTypes = False
    widget.noneEnabled = True
    widget.addEnabled = False
    widget.removeEnabled = False
    widget.toolTip = tip
    if attribute:
        for node_type in node_types:
            widget.addAttribute(node_type, *attribute)
    widget.setMRMLScene(slicer.mrmlScene)
    return widget


class Soon:
    """Calls a function once, from the event loop, however often it is asked to in the meantime."""

    def __init__(self, function: Callable[[], object], delay_ms: int = 0) -> None:
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.interval = delay_ms
        self._timer.connect("timeout()", function)

    def ask(self, *_: object) -> None:
        if not self._timer.active:
            self._timer.start()

    def forget(self) -> None:
        self._timer.stop()
