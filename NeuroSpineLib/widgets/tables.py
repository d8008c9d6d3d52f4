"""The engine's tables in a panel."""

import re
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import qt

from neurospine.reports import Table
from NeuroSpineLib.widgets import controls

_MOST_ROWS_WITHOUT_SCROLLING = 12
_HEADING_CHARACTERS = 8


class Tables:
    """Read-only tables under their titles. `on_row` gets the numbers of a clicked table and row."""

    def __init__(self, form: Any, on_row: Callable[[int, int], object] | None = None) -> None:
        self._on_row = on_row
        self._holder, self._layout = controls.column()
        form.addRow(self._holder)
        self._titles: list[Any] = []
        self.views: list[Any] = []

    def show(self, tables: Sequence[Table]) -> None:
        while len(self.views) < len(tables):
            self._add_view()
        for number, (title, view) in enumerate(zip(self._titles, self.views, strict=True)):
            in_use = number < len(tables)
            controls.say(title, tables[number].title if in_use else "")
            view.setVisible(in_use)
            _fill(view, tables[number] if in_use else Table("", [], []))
        self._holder.setVisible(bool(tables))

    def _add_view(self) -> None:
        title, view = controls.label(), qt.QTableWidget()
        title.styleSheet = "font-weight: bold;"
        view.editTriggers = qt.QAbstractItemView.NoEditTriggers
        view.selectionBehavior = qt.QAbstractItemView.SelectRows
        view.selectionMode = qt.QAbstractItemView.SingleSelection
        view.horizontalScrollMode = qt.QAbstractItemView.ScrollPerPixel
        view.alternatingRowColors = True
        view.wordWrap = False
        view.verticalHeader().setVisible(False)
        view.verticalHeader().defaultSectionSize = view.verticalHeader().minimumSectionSize + 4
        view.horizontalHeader().highlightSections = False
        if self._on_row:
            view.connect("cellClicked(int,int)", partial(self._clicked, len(self.views)))
        self._layout.addWidget(title)
        self._layout.addWidget(view)
        self._titles.append(title)
        self.views.append(view)

    def _clicked(self, table: int, row: int, _column: int) -> None:
        if self._on_row:
            self._on_row(table, row)


def _fill(view: Any, table: Table) -> None:
    view.columnCount = len(table.columns)
    view.rowCount = len(table.rows)
    for column, heading in enumerate(table.columns):
        narrow = textwrap.fill(
            re.sub(r" (?=\w+\))", "\N{NO-BREAK SPACE}", heading),
            _HEADING_CHARACTERS,
            break_long_words=False,
            break_on_hyphens=False,
        )
        view.setHorizontalHeaderItem(column, _item(narrow, is_figure=column >= table.text_columns))
    for row, cells in enumerate(table.rows):
        for column, text in enumerate(cells):
            view.setItem(row, column, _item(text, is_figure=column >= table.text_columns))
    view.resizeColumnsToContents()
    rows_px = view.verticalHeader().defaultSectionSize * min(len(table.rows), _MOST_ROWS_WITHOUT_SCROLLING)
    frame_px = view.horizontalHeader().sizeHint.height() + view.horizontalScrollBar().sizeHint.height()
    view.setFixedHeight(rows_px + frame_px + 2 * view.frameWidth)


def _item(text: str, *, is_figure: bool) -> Any:
    item = qt.QTableWidgetItem(text)
    item.setTextAlignment((qt.Qt.AlignRight if is_figure else qt.Qt.AlignLeft) | qt.Qt.AlignVCenter)
    return item
