import pytest
from hypothesis import given, strategies

from neurospine import InputError
from neurospine.points import parse_points, read_points


@given(
    strategies.lists(strategies.tuples(*[strategies.integers(-3000, 3000)] * 3), min_size=1, max_size=3),
    strategies.sampled_from(
        [(",", "; ", "."), (", ", " | ", "."), (" ", "; ", ","), ("; ", " | ", ","), (",", " ", ".")]
    ),
)
def test_points_come_back_however_they_are_punctuated(tenths, marks):
    within, between, decimal = marks
    points = [tuple(value / 10 for value in point) for point in tenths]
    text = between.join(
        within.join(f"{value:g}".replace(".", decimal) for value in point) for point in points
    )
    assert parse_points(text) == points


@pytest.mark.parametrize(
    "text", ["", "1 2", "1 2 x", "1 2 nan", "1,5,2,5", "A 1, R 2, S 3", "L -1, A 2, S 3"]
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="not R, A and S"):
        parse_points(text)


@pytest.mark.parametrize("form", ["{}; {}; {}", "{} {} {}", "({}), ({}), ({})", "{}\n{}\n{}"])
def test_commas_between_whole_numbers_are_not_taken_for_decimal_ones(form):
    assert parse_points(form.format("1,2,-3", "4,5,-6", "7,-8,9")) == [(1, 2, -3), (4, 5, -6), (7, -8, 9)]


@pytest.mark.parametrize(
    "text", ["L 44, A 42.5, I 6 mm", "(L 44.0, A 42.5, I 6.0)", "l44 a42,5 i6", "L 44 mm; A 42.5 mm; I 6 mm"]
)
def test_a_point_is_read_as_the_data_probe_and_the_reports_show_it(text):
    assert parse_points(text) == [(-44, 42.5, -6)]
    assert parse_points(f"{text}; R 1, P 2, S 3")[1] == (1, -2, 3)


@pytest.mark.parametrize(("system", "sign"), [("LPS", -1), ("RAS", 1), ("0", 1), ("1", -1)])
def test_an_fcsv_list_gives_its_placed_points_in_ras(system, sign, tmp_path):
    rows = (
        '1,1.5,2,3,0,0,0,1,1,1,0,"sac, left",,,2,0',
        "2,0,0,0,0,0,0,1,1,1,0,,,,0,0",
        "3,4,5,6,0,0,0,1,1,1,0,,,",
    )
    (path := tmp_path / "F.FCSV").write_text("\r\n".join([f"# CoordinateSystem = {system}", *rows]))
    assert read_points(path) == [(1.5 * sign, 2 * sign, 3), (4 * sign, 5 * sign, 6)]
    path.write_text(rows[0])
    with pytest.raises(InputError, match="not a readable list"):
        read_points(path)
