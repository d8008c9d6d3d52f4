"""A small copy of a saved report's first picture, for a page that shows hundreds."""

import base64
import io
import re
from pathlib import Path
from xml.etree.ElementTree import ParseError, fromstring, tostring

from PIL import Image

from neurospine.reports.markup import tag
from neurospine.reports.picture import data_url

_SIDE_PIXELS = 160


def thumbnail_of(report: Path) -> str:
    """SVG with the picture and its outlines, and nothing else of the page. Empty if it has none."""
    found = re.search(rb"<svg.*?</svg>", report.read_bytes(), re.DOTALL)
    try:
        drawing = fromstring(found[0] if found else b"")
        (background,) = drawing.findall("image")
        pixels = Image.open(io.BytesIO(base64.b64decode(background.attrib["href"].partition(",")[2])))
        pixels.thumbnail((_SIDE_PIXELS, _SIDE_PIXELS))
    except (ParseError, ValueError, KeyError, OSError):
        return ""
    place = {key: background.get(key, "") for key in ("x", "y", "width", "height")}
    outlines = [
        tag("path", d=path.get("d", ""), stroke=path.get("stroke", ""), class_="outline")
        for path in drawing.findall("path[@class='outline']")
    ]
    small = tag("image", href=data_url(pixels, "JPEG"), **place)
    return tostring(tag("svg", small, *outlines, viewBox=drawing.get("viewBox", "")), "unicode")
