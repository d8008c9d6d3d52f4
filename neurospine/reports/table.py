"""Measurements as rows of text, for the report, the terminal and the panel."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from neurospine.reports.markup import tag


def number(value: float | None, decimals: int = 1, missing: str = "–") -> str:
    """A table cell."""
    return missing if value is None else f"{value:z.{decimals}f}"


@dataclass(frozen=True)
class Table:
    """The first `text_columns` columns describe a row; the rest hold figures, and align to the right."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1

    def html(self) -> Element:
        def row(cells: Sequence[str], cell_tag: str) -> Element:
            kinds = ["text" if index < self.text_columns else "figure" for index in range(len(cells))]
            return tag(
                "tr", *(tag(cell_tag, cell, class_=kind) for cell, kind in zip(cells, kinds, strict=True))
            )

        body = tag("tbody", *(row(cells, "td") for cells in self.rows))
        return tag("table", tag("caption", self.title), tag("thead", row(self.columns, "th")), body)

    def __str__(self) -> str:
        lines = [self.columns, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        formats = [
            f"{'<' if index < self.text_columns else '>'}{width}" for index, width in enumerate(widths)
        ]
        return "\n".join(
            [self.title, *("  " + "  ".join(map(format, line, formats)).rstrip() for line in lines)]
        )


def as_text(parts: Iterable[Table | str], notes: Iterable[str]) -> str:
    """Tables and notes for a terminal or a console."""
    return "\n\n".join(filter(None, [*map(str, parts), "\n".join(f"Note: {note}" for note in notes)]))
