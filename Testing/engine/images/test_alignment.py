import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from scipy.spatial.transform import Rotation

from neurospine import brain
from neurospine.images import Aligner, Grid, align, moved, resample
from neurospine.images.motion import carried, mean_travel_mm, rigid
from neurospine.images.similarity import tissue_points
from Testing.benchmarks.scanner import alignment_errors_mm
from Testing.data import brain_pack
from Testing.shapes import triples


@pytest.fixture(scope="module")
def a_phantom():
    return brain.phantom().images


@pytest.fixture(scope="module")
def a_study():
    return brain_pack("validation", "BraTS2021_00000")


def error_mm(alignment, added, reference):
    assert alignment.succeeded
    return mean_travel_mm(tissue_points(reference), alignment.motion @ added)


def turned(image, degrees, shift_mm):
    added = rigid(degrees, shift_mm, tissue_points(image).mean(0))
    return moved(image, added), added


@given(degrees=triples(-100, 100), shift_mm=triples(-50, 50), centre=triples(-300, 300))
def test_a_rigid_motion_turns_about_its_centre(degrees, shift_mm, centre):
    motion = rigid(degrees, shift_mm, centre)
    np.testing.assert_allclose(
        motion[:3, :3], Rotation.from_rotvec(degrees, degrees=True).as_matrix(), atol=1e-9
    )
    np.testing.assert_allclose(carried(centre, motion), np.add(centre, shift_mm), atol=1e-9)


@settings(max_examples=8)
@given(degrees=triples(-20, 20), shift_mm=triples(-80, 80))
def test_a_known_motion_is_undone_across_contrasts(a_phantom, degrees, shift_mm):
    image, added = turned(a_phantom["t2"], degrees, shift_mm)
    assert error_mm(align(image, a_phantom["t1c"]), added, a_phantom["t1c"]) < 1


def test_moving_an_image_changes_no_voxel(a_phantom):
    assert sitk.Hash(turned(a_phantom["t2"], (5, 0, 0), (1, 2, 3))[0]) == sitk.Hash(a_phantom["t2"])


@pytest.mark.parametrize("name", ["BraTS2021_00000", "BraTS-SSA-00049-000"])
def test_aligned_sequences_are_left_exactly_alone_without_a_registration(monkeypatch, name):
    study = brain_pack("validation", name)
    monkeypatch.delattr(sitk, "ImageRegistrationMethod")
    for sequence in "t1", "t2", "flair":
        assert moved(study[sequence], align(study[sequence], study["t1c"]).motion) is study[sequence]


def test_an_aligned_sequence_on_its_own_grid_is_left_alone(a_phantom):
    thick = Grid.around(Grid.of(a_phantom["t2"]).corners_ras(), 2.5)
    assert align(thick.image(resample(a_phantom["t2"], thick)), a_phantom["t1c"]).travel_mm == 0


@pytest.mark.parametrize(("degrees", "shift_mm"), [((0, 0, 0), (2, 0, 0)), ((0, 0, 3), (0, 0, 0))])
def test_movement_on_one_grid_is_still_corrected(a_study, degrees, shift_mm):
    grid = Grid.of(a_study["t1c"])
    image, added = turned(a_study["flair"], degrees, shift_mm)
    assert error_mm(align(grid.image(resample(image, grid)), a_study["t1c"]), added, a_study["t1c"]) < 0.5


def test_movement_inside_a_shared_mask_is_corrected(a_study):
    grid = Grid.of(a_study["t1c"])
    image, added = turned(a_study["flair"], (0, 3, 3), (3, 0, 2))
    cut = grid.image(resample(image, grid).clip(1) * sitk.GetArrayViewFromImage(a_study["brain"]))
    assert error_mm(align(cut, a_study["t1c"]), added, a_study["t1c"]) < 1.5


@pytest.mark.parametrize(
    ("name", "sequence"), [("ms-long-03-2", "t1"), ("ms-long-03-2", "t2"), ("ms-long-19-2", "t1")]
)
@pytest.mark.parametrize("amount", [0, 10])
def test_real_heads_end_within_a_millimetre_of_the_data_sets_registration(name, sequence, amount):
    direction = np.array([2, -1, 2]) / 3
    assert alignment_errors_mm(name, sequence, amount * direction, amount * direction[::-1])[1] < 1


def test_a_stripped_scan_aligns_with_one_that_has_its_skull():
    head = brain_pack("heads", "ms-long-04-1")
    image, added = turned(sitk.Mask(head["t1"], head["t1-mask"]), (6, 0, -6), (5, 5, 5))
    assert error_mm(align(image, head["flair"]), added, image) < 1.5


def test_the_same_inputs_give_the_same_motion(a_phantom):
    image = turned(a_phantom["flair"], (4, 5, 6), (3, 2, 1))[0]
    np.testing.assert_array_equal(*(align(image, a_phantom["t1c"]).motion for _ in range(2)))


def test_another_patient_noise_and_a_blank_do_not_align(a_study):
    grid, aligner = Grid.of(a_study["t1c"]), Aligner(a_study["t1c"])
    noise = np.random.default_rng(0).random(grid.shape, np.float32)
    stranger = brain_pack("validation", "BraTS19_TCIA01_131_1")["flair"]
    for image in stranger, grid.image(noise), grid.image(0 * noise):
        assert not aligner.align(image).succeeded


@pytest.mark.parametrize("degrees", [(0, 0, 5), (0, 0, -5), (5, 0, 0), (0, 1, 4)])
def test_a_smooth_head_that_was_turned_a_little_is_not_turned_round(degrees):
    reference, motion = brain.phantom(tumour=False).images["t1c"], rigid(degrees, (0, 0, 0))
    image = moved(reference, motion)
    for error in align(image, reference).motion @ motion, align(reference, image).motion @ motion.T:
        assert mean_travel_mm(tissue_points(reference), error) < 1
