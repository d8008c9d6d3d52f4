"""The report's page. It loads nothing from anywhere, and runs no script."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol
from xml.etree.ElementTree import Element, tostring

from neurospine.reports.markup import tag
from neurospine.reports.table import Table

_DISCLAIMER = "Research software, not a medical device. Check every outline against the images before use."
_CONTENT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Part(Protocol):
    """Anything that can stand on a page, such as a picture or a plot."""

    def html(self) -> Element: ...


@dataclass(frozen=True)
class Figure:
    """Pictures of equal height, `per_row` to a row. `legend` maps a name to its colour."""

    title: str
    pictures: Sequence[Part]
    legend: Mapping[str, str] = field(default_factory=dict)
    per_row: int = 4

    def html(self) -> Element:
        keys = [tag("li", name, style=f"--colour:{colour}") for name, colour in self.legend.items()]
        rows = [
            tag(
                "div",
                *(picture.html() for picture in self.pictures[start : start + self.per_row]),
                class_="row",
            )
            for start in range(0, len(self.pictures), self.per_row)
        ]
        return tag(
            "section", tag("h2", self.title), tag("ul", *keys, class_="legend"), *rows, class_="pictures"
        )


@dataclass(frozen=True, kw_only=True)
class Report:
    title: str
    label: str = ""
    headline: str
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    figures: Sequence[Part] = ()
    method: Sequence[str] = ()
    provenance: Mapping[str, str] = field(default_factory=dict)

    def html(self) -> str:
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", http_equiv="Content-Security-Policy", content=_CONTENT_POLICY),
            tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
            tag("title", ": ".join(filter(None, [self.title, self.label]))),
            tag("style", Path(__file__).with_name("report.css").read_text("utf-8")),
        )
        notes = tag(
            "section", tag("h2", "Notes"), tag("ul", *(tag("li", n) for n in self.notes)), class_="notes"
        )
        facts = [
            item for term, text in self.provenance.items() for item in (tag("dt", term), tag("dd", text))
        ]
        method = [tag("h2", "Method"), *(tag("p", text) for text in self.method)]
        body = tag(
            "body",
            tag(
                "header",
                tag("h1", self.title),
                tag("p", self.label, class_="label"),
                tag("p", "NeuroSpineSeg"),
            ),
            tag("p", self.headline, class_="headline"),
            tag("p", _DISCLAIMER, class_="disclaimer"),
            *([notes] if self.notes else []),
            *(table.html() for table in self.tables),
            *(figure.html() for figure in self.figures),
            *([tag("footer", *method, tag("dl", *facts))] if self.method else []),
        )
        return "<!DOCTYPE html>\n" + tostring(tag("html", head, body, lang="en"), "unicode", method="html")

    def save(self, path: Path) -> None:
        path.write_text(self.html(), "utf-8", "replace")
