"""A picture with outlines, lines and labels over it, as SVG so that they stay sharp in print."""

import base64
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from neurospine.images.grid import Floats
from neurospine.reports.markup import tag

Pixel = tuple[float, float]
"""A position in a picture as (column, row); whole numbers are pixel centres."""

MEASURE_COLOUR = "#ffffff"
_TEXT_SHARE = 0.045
_SCALE_BARS_MM = 1, 2, 5, 10, 20, 50, 100


@dataclass(frozen=True)
class Outline:
    inside: NDArray[np.bool_]
    colour: str


@dataclass(frozen=True)
class Line:
    """A straight line, with `text` written beyond one end."""

    start: Pixel
    end: Pixel
    text: str = ""
    colour: str = MEASURE_COLOUR


@dataclass(frozen=True)
class Label:
    position: Pixel
    text: str
    colour: str = MEASURE_COLOUR


@dataclass(frozen=True)
class Picture:
    """`pixels` are grey or RGB, and square. `sides` has the letters for the left, right, top and bottom."""

    pixels: NDArray[np.uint8]
    pixel_mm: float
    caption: str
    sides: Sequence[str] = ()
    outlines: Sequence[Outline] = ()
    lines: Sequence[Line] = ()
    labels: Sequence[Label] = ()

    @property
    def width(self) -> int:
        return self.pixels.shape[1]

    @property
    def height(self) -> int:
        return self.pixels.shape[0]

    def html(self) -> Element:
        lines = *self.lines, self._scale_bar()
        drawing = tag(
            "svg",
            tag(
                "image",
                href=data_url(Image.fromarray(self.pixels), "PNG"),
                x=-0.5,
                y=-0.5,
                width=self.width,
                height=self.height,
            ),
            *(tag("path", d=_edge_path(o.inside), stroke=o.colour, class_="outline") for o in self.outlines),
            *(stroke for line in lines for stroke in _strokes(line)),
            *map(self._text, self._with_figures([*self.labels, *self._side_labels()], lines)),
            viewBox=f"-0.5 -0.5 {self.width} {self.height}",
            font_size=self._text_size,
            role="img",
            aria_label=self.caption,
        )
        aspect = self.width / self.height
        return tag("figure", drawing, tag("figcaption", self.caption), style=f"--aspect:{aspect:.4f}")

    @property
    def _text_size(self) -> float:
        return _TEXT_SHARE * min(self.width, self.height)

    def _half_size(self, text: str) -> Floats:
        return np.array([0.3 * len(text) + 0.2, 0.6]) * self._text_size

    def _place(self, label: Label) -> Floats:
        """Moved in, if it would cross the picture's edge."""
        half = self._half_size(label.text)
        return np.clip(label.position, half, (self.width, self.height) - half)

    def _text(self, label: Label) -> Element:
        x, y = self._place(label).tolist()
        return tag("text", label.text, x=x, y=y, fill=label.colour, stroke_width=self._text_size / 5)

    def _with_figures(self, labels: list[Label], lines: Iterable[Line]) -> list[Label]:
        """Each line's text goes beyond its end or, if it would cover another there, before its start."""
        for line in (line for line in lines if line.text):
            along = np.subtract(line.end, line.start)
            clearance = self._half_size(line.text) + 0.4 * self._text_size
            step = along / max(float(np.hypot(*along)), 1e-6) * clearance
            choices = [
                Label(tuple(at), line.text, line.colour) for at in (line.end + step, line.start - step)
            ]
            labels = [*labels, min(choices, key=partial(self._covered, others=labels))]
        return labels

    def _covered(self, label: Label, others: Iterable[Label]) -> float:
        """The area that a label shares with others."""
        half, place = self._half_size(label.text), self._place(label)
        depths = (half + self._half_size(each.text) - abs(place - self._place(each)) for each in others)
        return float(sum(depth.clip(0).prod() for depth in depths))

    def _scale_bar(self) -> Line:
        length_mm = min(_SCALE_BARS_MM, key=lambda mm: abs(mm - self.width * self.pixel_mm / 8))
        left, bottom = self._text_size * 0.7, self.height - self._text_size
        return Line((left, bottom), (left + length_mm / self.pixel_mm, bottom), f"{length_mm} mm", "#c8cdd2")

    def _side_labels(self) -> list[Label]:
        middle_x, middle_y = self.width / 2, self.height / 2
        places = (0, middle_y), (self.width, middle_y), (middle_x, 0), (middle_x, self.height)
        return [Label(place, letter, "#c8cdd2") for place, letter in zip(places, self.sides, strict=False)]


def data_url(pixels: Image.Image, file_format: str) -> str:
    encoded = io.BytesIO()
    pixels.save(encoded, file_format, compress_level=1)
    return f"data:image/{file_format.lower()};base64,{base64.b64encode(encoded.getvalue()).decode()}"


def _strokes(line: Line) -> list[Element]:
    path = "M{:.2f} {:.2f}L{:.2f} {:.2f}".format(*line.start, *line.end)
    return [tag("path", d=path, class_="halo"), tag("path", d=path, stroke=line.colour, class_="line")]


def _edge_path(inside: NDArray[np.bool_]) -> str:
    """The edges between pixels that are inside and those that are not, as straight runs."""
    runs: list[str] = []
    for pixels, template in (inside, "M{1} {0}h{2}"), (inside.T, "M{0} {1}v{2}"):
        edges = np.diff(np.pad(pixels, 1), axis=0)
        lines, ends = np.nonzero(np.diff(edges, axis=1))
        starts, lengths = ends[::2] - 0.5, ends[1::2] - ends[::2]
        runs += map(template.format, (lines[::2] - 0.5).tolist(), starts.tolist(), lengths.tolist())
    return "".join(runs)
