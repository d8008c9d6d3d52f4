import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from neurospine import InputError
from neurospine.aneurysm import AneurysmResult, Neck, measure
from neurospine.aneurysm.geometry.neck import fit_neck, move_neck
from neurospine.aneurysm.geometry.surface import Surface, farthest_pair
from neurospine.images import Grid, Mask
from Testing import shapes
from Testing.engine.aneurysm.sacs import FINE, ball_on_artery, cut, where

OBLIQUE = shapes.centred_grid(22, (0.3, 0.3, 0.3), (20, 30, 10))
THICK = shapes.centred_grid(22, (0.5, 0.5, 1.0), (20, 30, 10))


def measured(masks, neck=None):
    (sac,) = measure(masks, neck and {"Aneurysm 1": neck}).aneurysms
    return sac


def capped_tube(grid, radii_mm=(4, 4, 4)):
    right, anterior, up = radii_mm
    return cut(
        where(grid, lambda r, a, s: (r / right) ** 2 + (a / anterior) ** 2 + (s.clip(0) / up) ** 2 < 1), 0
    )


@pytest.mark.parametrize(("grid", "tolerance"), [(OBLIQUE, 0.02), (THICK, 0.05)])
def test_a_hemisphere_has_the_textbook_ratios(grid, tolerance):
    sac = measured(*capped_tube(grid))
    sizes = sac.max_diameter_mm, sac.bounding_box_mm, sac.height_mm, sac.width_mm, sac.neck_diameter_mm
    assert sizes == pytest.approx((8, 8, 4, 8, 8), rel=tolerance)
    assert (sac.volume_mm3, sac.area_mm2) == pytest.approx((128 * math.pi / 3, 32 * math.pi), rel=tolerance)
    assert (sac.aspect_ratio, sac.dome_to_neck_ratio, sac.non_sphericity) == pytest.approx(
        (0.5, 1, 0), abs=tolerance
    )
    assert sac.wide_neck


def test_a_ball_on_an_artery_has_its_known_sizes():
    sac = measured(*ball_on_artery(OBLIQUE))
    neck_mm = 2 * math.sqrt(7)
    sizes = sac.max_diameter_mm, sac.height_mm, sac.max_height_mm, sac.width_mm, sac.neck_diameter_mm
    assert sizes == pytest.approx((8, 7, 7, 8, neck_mm), abs=0.2)
    assert sac.volume_mm3 == pytest.approx(math.pi * 49 * 5 / 3, rel=0.01)
    assert sac.area_mm2 == pytest.approx(2 * math.pi * 4 * 7, rel=0.02)
    assert sac.parent_diameter_mm == pytest.approx(4, abs=0.25)
    assert sac.size_ratio == pytest.approx(7 / 4, rel=0.07)


def test_an_oval_neck_is_four_times_its_area_over_its_perimeter():
    sac = measured(*capped_tube(OBLIQUE, (4, 2, 3)))
    assert sac.neck_diameter_mm == pytest.approx(4 * math.pi * 8 / 19.377, rel=0.02)
    assert sac.neck_longest_mm == pytest.approx(8, abs=0.2)


@pytest.mark.parametrize(("ball_mm", "stalk_mm", "wide"), [(4, 1.5, False), (2.5, 1.5, True), (5, 2.2, True)])
def test_a_neck_is_wide_from_4_mm_or_under_half_the_dome(ball_mm, stalk_mm, wide):
    lumen = where(
        FINE, lambda r, a, s: (r**2 + a**2 + s**2 < ball_mm**2) | ((r**2 + a**2 < stalk_mm**2) & (s < 0))
    )
    assert measured(*cut(lumen, -ball_mm - 0.1)).wide_neck is wide


def test_each_line_is_as_long_as_its_measurement():
    sac = measured(*ball_on_artery(OBLIQUE))
    lengths = [math.dist(*ends) for ends in sac.lines.values()]
    assert lengths == pytest.approx([sac.max_diameter_mm, sac.height_mm, sac.width_mm, sac.neck_diameter_mm])
    assert sac.neck.heights_mm(sac.lines["Neck"]) == pytest.approx(0, abs=1e-6)


def test_a_lone_sphere_has_a_size_but_no_neck():
    result = AneurysmResult.from_masks({"Aneurysm 1": shapes.ellipsoid(OBLIQUE, 3)})
    (sac,) = result.measurements.aneurysms
    assert (sac.max_diameter_mm, sac.non_sphericity) == pytest.approx((6, 0.206), rel=0.04)
    assert sac.neck is sac.neck_diameter_mm is sac.aspect_ratio is None
    assert "no neck" in result.notes[0]


def test_without_a_plane_the_neck_is_fitted_to_the_base():
    neck = measured(ball_on_artery(OBLIQUE)[0]).neck
    assert neck.origin_ras == pytest.approx((0, 0, -3), abs=0.08)
    assert neck.normal_ras == pytest.approx((0, 0, 1), abs=0.02)


def test_a_vessel_that_touches_the_dome_is_not_the_neck():
    masks, _ = ball_on_artery(OBLIQUE)
    passing = where(OBLIQUE, lambda r, a, s: r**2 + (s - 4.6) ** 2 < 1) - masks["Aneurysm 1"]
    sac = measured(masks | {"Vessel": masks["Vessel"] | passing})
    assert (sac.neck.origin_ras[2], sac.max_diameter_mm) == pytest.approx((-3, 8), abs=0.2)


def test_paint_below_a_readers_plane_counts_and_leaves_the_plane():
    masks, neck = ball_on_artery(OBLIQUE)
    painted = shapes.ellipsoid(OBLIQUE, 4) | shapes.ellipsoid(OBLIQUE, 1.5, (0, 0, -4.5))
    sac = measured(masks | {"Aneurysm 1": painted}, Neck(neck.origin_ras, neck.normal_ras, manual=True))
    assert (sac.volume_mm3, sac.max_diameter_mm) == pytest.approx((painted.volume_mm3, 10), rel=0.02)
    assert sac.neck.origin_ras[2] == pytest.approx(-3)


def test_a_stray_speck_is_noted_and_not_measured():
    masks, _ = ball_on_artery(OBLIQUE)
    masks = masks | {"Aneurysm 1": masks["Aneurysm 1"] | shapes.ellipsoid(OBLIQUE, 0.5, (8, 0, 3))}
    result = AneurysmResult.from_masks(masks)
    assert result.measurements.aneurysms[0].max_diameter_mm == pytest.approx(8, abs=0.2)
    assert "in 2 pieces" in result.notes[0]


def test_raising_the_neck_and_lowering_it_again_move_only_what_the_plane_passes():
    masks, neck = ball_on_artery(OBLIQUE)
    sac, vessel = masks.values()
    assert move_neck(sac, vessel, neck, neck.raised(3)) == neck.raised(3).above(sac)
    lowered = move_neck(sac, vessel, neck, neck.raised(-1))
    assert not sac - lowered
    assert lowered.contains((0, 0, -3.6))
    assert not lowered.contains((7, 0, -3.7))


@pytest.mark.parametrize(("height_mm", "reason"), [(8, "past the dome"), (-9, "does not cross")])
def test_a_plane_that_cuts_nothing_is_refused(height_mm, reason):
    masks, neck = ball_on_artery(OBLIQUE)
    with pytest.raises(InputError, match=reason):
        move_neck(*masks.values(), neck, neck.raised(height_mm))


@settings(max_examples=8)
@given(shapes.triples(0.25, 0.5), shapes.triples(-180, 180), strategies.booleans())
def test_the_sizes_do_not_depend_on_how_the_scan_is_stored(spacing, degrees, mirrored):
    grid = shapes.centred_grid(16, spacing, degrees)
    grid = Grid.from_ijk_to_ras(grid.shape, np.diag([1 - 2 * mirrored, 1, 1, 1]) @ grid.ijk_to_ras)
    sac = measured(*ball_on_artery(grid))
    assert (sac.max_diameter_mm, sac.height_mm, sac.width_mm) == pytest.approx((8, 7, 8), abs=0.3)
    assert sac.volume_mm3 == pytest.approx(math.pi * 49 * 5 / 3, rel=0.02)


@given(shapes.grids, shapes.seeds)
def test_whatever_a_reader_paints_can_be_measured(grid, seed):
    sac = shapes.blobs(grid, seed, 0.002 + seed % 5 / 50)
    (found,) = measure({"Aneurysm 1": sac, "Vessel": shapes.blobs(grid, seed + 1, 0.4)}).aneurysms
    assert all(math.isfinite(value) for value in vars(found).values() if isinstance(value, float))
    assert 0 < found.bounding_box_mm <= found.max_diameter_mm + 1e-6
    assert found.volume_mm3 > 0


@given(shapes.seeds)
def test_the_farthest_pair_is_within_a_hundredth_of_the_true_one(seed):
    points = np.random.default_rng(seed).standard_normal((300, 3))
    assert math.dist(*farthest_pair(points)) > 0.99 * np.linalg.norm(points[:, None] - points, axis=2).max()


@settings(max_examples=10)
@given(shapes.triples(-1, 1).filter(lambda normal: np.linalg.norm(normal) > 0.1), strategies.floats(-2, 2))
def test_any_plane_cut_is_found_again_and_its_two_sides_add_up(normal, height_mm):
    ball, plane = shapes.ellipsoid(OBLIQUE, 4), Neck.through((0, 0, 0), normal).raised(height_mm + 1e-3)
    fitted = fit_neck(plane.above(ball), ball - plane.above(ball))
    assert np.dot(fitted.normal_ras, plane.normal_ras) > 0.995
    surface, flipped = Surface.of(ball), Neck.through(plane.origin_ras, np.negative(normal))
    halves = [surface.above(side).volume_mm3(side) for side in (plane, flipped)]
    assert sum(halves) == pytest.approx(surface.volume_mm3())


def test_other_names_are_a_programming_error():
    with pytest.raises(ValueError, match="Expected masks named"):
        measure({"Sac": Mask.empty(FINE)})


def test_a_surface_in_pieces_encloses_them_all():
    balls = shapes.ellipsoid(FINE, 3, (-9, -9, -9)) | shapes.ellipsoid(FINE, 2, (9, 9, 9))
    assert Surface.of(balls).volume_mm3() == pytest.approx(balls.volume_mm3, rel=0.005)
