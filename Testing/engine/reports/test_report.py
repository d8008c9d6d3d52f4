import re
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import example, given, strategies

from neurospine.reports import Figure, Label, Line, Outline, Picture, Report, SliceView, Table
from Testing.shapes import centred_grid, ellipsoid


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, [name for name, _ in attrs]))

    def handle_data(self, data):
        self.text += data


def report_with(text):
    picture = Picture(np.zeros((9, 9), np.uint8), 1, text, labels=[Label((4, 4), text)])
    return Report(
        title="Glioma",
        label=text,
        headline=text,
        notes=[text],
        tables=[Table(text, [text], [[text]])],
        figures=[Figure(text, [picture], {text: "#ffffff"})],
        method=[text],
        provenance={text: text},
    )


@given(strategies.text("<>&\"'/=; abé患", min_size=1))
@example('</title><script>alert("x")</script>')
def test_a_users_text_stays_text(text):
    page = Page(report_with(text).html())
    assert page.tags == Page(report_with("plain").html()).tags
    assert text in page.text


def test_the_page_needs_no_other_file():
    html = report_with("case").html()
    assert {link[:10] for link in re.findall(r'(?:href|src)="([^"]*)', html)} == {"data:image"}
    assert "not a medical device" in html


def test_an_outline_runs_along_the_edges_of_its_pixels():
    inside = np.zeros((6, 6), bool)
    inside[1:3, 2:5] = True
    picture = Picture(np.zeros((6, 6), np.uint8), 1, "", outlines=[Outline(inside, "#ff0000")])
    assert picture.html().find("svg/path").get("d") == "M1.5 0.5h3M1.5 2.5h3M1.5 0.5v2M4.5 0.5v2"


@pytest.mark.parametrize("degrees", [(0, 0, 0), (0, 0, 180), (95, 0, 0), (10, -85, 5)])
@pytest.mark.parametrize(
    ("orientation", "sides"), [("axial", "RLAP"), ("coronal", "RLSI"), ("sagittal", "APSI")]
)
def test_slices_are_shown_as_radiologists_read_them(degrees, orientation, sides):
    grid = centred_grid(60, degrees=degrees)
    right_anterior_superior = 15, 15, 15
    ball = ellipsoid(grid, 6, right_anterior_superior)
    view = SliceView.through(right_anterior_superior, orientation, grid, grid.corners_ras())
    picture = view.picture(ball.image(), "", window=(0, 1), outlines=[(ball, "#ff0000")])
    assert "".join(picture.sides) == sides
    for shown in picture.pixels > 127, picture.outlines[0].inside:
        row, column = np.argwhere(shown).mean(0)
        assert (column, row) == pytest.approx(view.pixel(right_anterior_superior), abs=1.5)
        assert max(row, column) < picture.width * 0.4


def test_a_table_lines_up_in_a_terminal():
    assert (
        str(Table("Volumes", ["Lesion", "mL"], [["1", "12.5"]])) == "Volumes\n  Lesion    mL\n  1       12.5"
    )


def test_the_figures_of_lines_that_end_together_do_not_cover_each_other():
    lines = [Line((100, 150), (200, 150), "13.8 mm"), Line((100, 160), (198, 148), "10.4 mm")]
    texts = Picture(np.zeros((320, 320), np.uint8), 0.1, "", lines=lines).html().findall("svg/text")
    places = {each.text: float(each.get("x")) for each in texts}
    assert places["10.4 mm"] < 100 < 200 < places["13.8 mm"]


def test_an_oblique_view_has_two_letters_a_side():
    view = SliceView.spanning((0, 0, 0), (-0.8, 0.6, 0), (0, 0, -1), (20, 20))
    assert view.picture(ellipsoid(centred_grid(20), 5).image(), "").sides == ["RP", "LA", "S", "I"]
