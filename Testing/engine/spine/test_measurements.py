import numpy as np
import pytest
from hypothesis import given, settings, strategies
from scipy import ndimage
from scipy.spatial.transform import Rotation

from neurospine import InputError, spine
from neurospine.images import Mask
from neurospine.spine.measurements import genant_grade
from Testing.shapes import centred_grid, triples

GRID = centred_grid(110)


def vertebra(heights_mm, grid=GRID, centre_ras=(0, 10, 0), degrees=(0, 0, 0), spur_mm=0):
    """An oval body 32 mm deep, with these anterior, middle and posterior heights, and an arch behind it."""
    points = grid.to_ras(np.moveaxis(np.indices(grid.shape), 0, -1)) - centre_ras
    x, y, z = np.moveaxis(points @ Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), -1, 0)
    anterior, middle, posterior = heights_mm
    dip = (anterior + posterior) / 2 - middle
    height = np.interp(y, [-16, 16], [posterior, anterior]) - dip * np.interp(abs(y), [3, 7], [1, 0])
    wall = np.hypot(x / 21, y / 16) < 1
    spur = (abs(x) < 6) & (y > 10) & (y < 16 + spur_mm) & (abs(z - height / 2 + 1) < 2) & (spur_mm > 0)
    arch = (abs(np.hypot(x, y + 24) - 13) < 3) & (y < -12) & (abs(z) < 6)
    spinous = (abs(x) < 3) & (abs(y + 48) < 12) & (abs(z) < 7)
    return Mask.from_array(wall & (abs(z) < height / 2) | spur | arch | spinous, grid)


def ct_of(mask, trabecular_hu=120, cortex_hu=900):
    solid = mask.within(mask.grid.box)
    depth_mm = ndimage.distance_transform_edt(solid, mask.grid.voxel_mm)
    marrow = (depth_mm > 2.5) & ndimage.binary_erosion(solid)
    hu = np.select([marrow, solid], [trabecular_hu, cortex_hu], 40).astype(np.int16)
    hu[..., :5] = -100
    return hu


def only(mask, hu=None):
    (found,) = spine.measure({"L1": mask}, None if hu is None else mask.grid.image(hu)).vertebrae
    return found


@settings(max_examples=6)
@given(strategies.floats(12, 28), triples(-25, 25), triples(-30, 30))
def test_a_wedge_is_measured_within_a_millimetre_however_it_and_the_grid_are_turned(anterior, tilt, turn):
    grid = centred_grid(100, (1.0, 1.0, 0.8), np.add(turn, 7))
    truth = anterior, (anterior + 28) / 2, 28
    assert only(vertebra(truth, grid, (0, 0, 0), tilt)).body.heights_mm == pytest.approx(truth, abs=1)


@pytest.mark.parametrize(
    ("heights_mm", "deformity", "grade"),
    [((27, 27, 27), None, 0), ((19, 23, 27), "wedge", 2), ((27, 13, 27), "biconcave", 3)],
)
def test_the_greatest_loss_is_named_and_graded(heights_mm, deformity, grade):
    found = only(vertebra(heights_mm))
    assert (found.deformity, found.genant_grade, found.borderline) == (deformity, grade, False)
    assert found.height_loss_percent == pytest.approx(100 * (1 - min(heights_mm) / 27), abs=4)


def test_an_even_collapse_is_seen_against_the_neighbours():
    places = {"T12": (27, 32), "L1": (9, 0), "L2": (27, -32)}
    masks = {name: vertebra([mm] * 3, centre_ras=(0, 10, z)) for name, (mm, z) in places.items()}
    vertebrae = spine.measure(masks).vertebrae
    assert [each.deformity for each in vertebrae] == [None, "crush", None]
    assert vertebrae[1].height_loss_percent == pytest.approx(67, abs=4)


def test_an_osteophyte_changes_no_height():
    plain, spurred = (only(vertebra((21, 24, 27), spur_mm=mm)).body.heights_mm for mm in (0, 8))
    assert spurred == pytest.approx(plain, abs=1)


@pytest.mark.parametrize(
    ("loss", "grade"), [(0, 0), (19.4, 0), (19.6, 1), (24, 1), (25, 2), (40, 2), (41, 3)]
)
def test_genant_ranges_follow_the_percentage_as_shown(loss, grade):
    assert genant_grade(loss) == grade


def test_a_loss_within_one_slice_of_normal_is_borderline():
    mask = vertebra((19, 23, 27), centred_grid(110, (1, 1, 3)), degrees=(12, 0, 0))
    result = spine.SpineResult.from_masks({"L1": mask})
    assert "Borderline height loss in L1" in result.headline()


@pytest.mark.parametrize("slice_mm", [3, 4])
def test_a_mild_wedge_in_thick_slices_is_not_called_normal(slice_mm):
    mask = vertebra((20.5, 23.5, 27), centred_grid(110, (1, 1, slice_mm)), degrees=(12, 0, 0))
    result = spine.SpineResult.from_masks({"L1": mask})
    assert "None measured" not in result.headline()
    assert any("4 mm apart" in note and "not graded" in note for note in result.notes) == (slice_mm == 4)


@pytest.mark.parametrize("slice_mm", [1, 5])
@pytest.mark.parametrize("heights_mm", [(27, 27, 27), (14, 17, 27)])
def test_attenuation_is_the_marrows_alone(slice_mm, heights_mm):
    mask = vertebra(heights_mm, centred_grid(110, (1, 1, slice_mm)), degrees=(10, 0, 0))
    found = only(mask, ct_of(mask))
    assert (found.trabecular_hu, found.trabecular_sd_hu) == (120, 0)
    assert found.trabecular_region_ml > 0.5


@pytest.mark.parametrize(
    "rescale", [lambda hu: hu + 1024, lambda hu: (hu + 1024) / 3000, lambda hu: (hu + 100) // 4]
)
def test_values_that_are_not_hu_give_heights_but_no_attenuation(rescale):
    mask = vertebra((27, 27, 27))
    result = spine.SpineResult.from_masks({"L1": mask}, images={"ct": GRID.image(rescale(ct_of(mask)))})
    (found,) = result.measurements.vertebrae
    assert (found.trabecular_hu, found.genant_grade, result.measurements.values_are_hu) == (None, 0, False)
    assert any("not HU" in note for note in result.notes)


def test_metal_withholds_the_attenuation():
    mask = vertebra((27, 27, 27))
    hu = ct_of(mask)
    hu[53:57, 60:70, 60:64] = 3071
    assert (only(mask, hu).metal, only(mask, hu).trabecular_hu) == (True, None)


@pytest.mark.parametrize("centre_ras", [(0, 10, 48), (0, 10, -48), (0, 45, 0), (40, 10, 0)])
def test_a_body_cut_by_any_face_of_the_scan_gets_no_figures(centre_ras):
    mask = vertebra((27, 27, 27), centre_ras=centre_ras)
    found = only(mask, ct_of(mask))
    assert found.cut
    assert (found.anterior_height_mm, found.genant_grade, found.trabecular_hu) == (None, None, None)


@pytest.mark.parametrize("padding_hu", [-1000, -1024, -2048])
def test_a_body_cut_by_padding_is_not_taken_for_a_fracture(padding_hu):
    whole = vertebra((27, 27, 27))
    hu, solid = ct_of(whole), whole.within(GRID.box)
    hu[:52], solid[:52] = padding_hu, False
    assert only(Mask.from_array(solid, GRID), hu).cut


def test_a_clipped_spinous_process_does_not_stop_the_body_being_measured():
    assert only(vertebra((27, 27, 27), centre_ras=(0, -5, 0))).genant_grade == 0


def test_the_atlas_the_axis_and_a_speck_have_no_heights():
    speck = np.zeros(GRID.shape, bool)
    speck[9, 9, 9] = True
    masks = {"C2": vertebra((27, 27, 27)), "C3": Mask.from_array(speck, GRID), "C4": Mask.empty(GRID)}
    result = spine.SpineResult.from_masks(masks)
    assert [(each.level, each.body) for each in result.measurements.vertebrae] == [("C2", None), ("C3", None)]
    assert "No body found to measure: C3." in result.notes


def test_measuring_again_redoes_only_the_vertebra_that_changed():
    upper, lower, edited = (
        vertebra([mm] * 3, centre_ras=(0, 10, z)) for mm, z in ((27, 20), (27, -20), (17, -20))
    )
    before = spine.measure({"L1": upper, "L2": lower}).vertebrae
    after = spine.measure({"L2": Mask(GRID, upper.box, upper.voxels.copy()), "L3": edited}).vertebrae
    assert after[0].body is before[0].body
    assert after[1].middle_height_mm == pytest.approx(17, abs=1)


def test_a_mask_that_is_no_level_is_refused():
    with pytest.raises(InputError, match="'L9' is not a level"):
        spine.measure({"L9": Mask.empty(GRID)})


def test_height_loss_in_the_neck_is_told_but_gets_no_genant_grade():
    result = spine.SpineResult.from_masks({"C7": vertebra((19, 23, 27))})
    (found,) = result.measurements.vertebrae
    assert (found.deformity, found.genant_grade, found.genant_range) == ("wedge", None, None)
    assert "Height loss in C7" in result.headline()
    assert result.tables()[0].rows[0][:2] == ["C7", "wedge"]
