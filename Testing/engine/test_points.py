import pytest
from hypothesis import given, strategies

from neurospine import InputError
from neurospine.points import parse_points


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


@pytest.mark.parametrize("text", ["", "1 2", "1 2 x", "1 2 nan", "1,5,2,5"])
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="not R, A and S"):
        parse_points(text)


@pytest.mark.parametrize("form", ["{}; {}; {}", "{} {} {}", "({}), ({}), ({})", "{}\n{}\n{}"])
def test_commas_between_whole_numbers_are_not_taken_for_decimal_ones(form):
    assert parse_points(form.format("1,2,-3", "4,5,-6", "7,-8,9")) == [(1, 2, -3), (4, 5, -6), (7, -8, 9)]
