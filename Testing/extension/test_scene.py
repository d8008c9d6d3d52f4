"""Images and masks keep their voxels and their place on the way into the scene and out."""

import pickle

import numpy as np
import pytest
import qt
import SimpleITK as sitk
import slicer
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from neurospine import InputError
from neurospine.images import Grid, Mask
from NeuroSpineLib.scene import markups, segments, volumes
from NeuroSpineLib.widgets.job_bar import JobBar
from NeuroSpineLib.widgets.placing import PlaceButton
from Testing.standin import user

SHAPE = 7, 8, 9
shares_one_scene = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)


@st.composite
def poses(draw, scales=(1,)):
    matrix = np.eye(4)
    turn = Rotation.from_rotvec(draw(st.tuples(*[st.floats(-2, 2)] * 3)))
    matrix[:3, :3] = turn.as_matrix() * draw(st.tuples(*[st.sampled_from(scales)] * 3))
    matrix[:3, 3] = draw(st.tuples(*[st.integers(-200, 200)] * 3))
    return matrix


scan_poses = poses(scales=(0.4, 1, -1, 5))


def random_voxels(seed=0):
    return np.random.default_rng(seed).integers(0, 3, SHAPE, np.int16)


@shares_one_scene
@given(ijk_to_ras=scan_poses, parent=poses())
def test_a_volume_reaches_the_worker_as_an_image_in_the_world(scene, ijk_to_ras, parent):
    volume = volumes.add_volume(Grid.from_ijk_to_ras(SHAPE, ijk_to_ras).image(random_voxels()), "Scan")
    user.add_transform(parent, volume)
    image = pickle.loads(pickle.dumps(volumes.voxels_of(volume), protocol=5))
    assert np.array_equal(sitk.GetArrayViewFromImage(image), random_voxels())
    assert np.allclose(Grid.of(image).ijk_to_ras, parent @ ijk_to_ras)


@shares_one_scene
@given(ijk_to_ras=scan_poses, parent=poses(), seed=st.integers(0, 99))
def test_overlapping_masks_come_back_as_they_went_in(scene, ijk_to_ras, parent, seed):
    grid = Grid.from_ijk_to_ras(SHAPE, ijk_to_ras)
    masks = [Mask.from_array(random_voxels(seed) > level, grid) for level in range(3)]
    node = segments.add_segmentation("Masks", grid, [])
    segments.place_under(node, user.add_transform(parent), parent)
    for number, mask in enumerate(masks):
        segments.add_mask(node, str(number), mask)
    node.GetSegmentation().CollapseBinaryLabelmaps(False)
    assert segments.grid_of(node).matches(grid)
    assert [each.mask for each in segments.read_segments(node, grid)] == masks


def test_a_volume_under_a_warp_is_resampled_to_where_it_is_shown(scene):
    grid = Grid((20, 20, 20))
    voxels = np.zeros(grid.shape, np.float32)
    voxels[8:12, 8:12, 8:12] = 100
    volume = volumes.add_volume(grid.image(voxels), "Scan")
    user.add_warp((30, 0, -4), volume)
    warped = volumes.voxels_of(volume)
    expected = np.add(Mask.from_array(voxels, grid).centre_ras, (30, 0, -4))
    assert Mask.from_array(warped.array > 50, warped.grid).centre_ras == pytest.approx(expected, abs=0.1)


def test_a_warped_volume_is_resampled_again_only_when_it_or_its_warp_changes(scene):
    volume = volumes.add_volume(Grid(SHAPE[::-1]).image(random_voxels()), "Scan")
    user.add_warp((30, 0, 0), volume)
    first = volumes.voxels_of(volume)
    assert volumes.voxels_of(volume) is first

    slicer.util.arrayFromVolume(volume)[:] = 7
    slicer.util.arrayFromVolumeModified(volume)
    assert volumes.voxels_of(volume).array.max() == 7

    def centre():
        return volumes.voxels_of(volume).grid.corners_ras().mean(0)

    start = centre()
    volume.SetOrigin(0, 10, 0)
    assert centre() - start == pytest.approx((0, 10, 0), abs=1)
    lift = np.eye(4)
    lift[2, 3] = 20
    parent = user.add_transform(lift, volume.GetParentTransformNode())
    assert centre() - start == pytest.approx((0, 10, 20), abs=1)
    parent.Inverse()
    assert centre() - start == pytest.approx((0, 10, -20), abs=1)
    volume.GetParentTransformNode().SetAndObserveTransformNodeID(None)
    assert centre() - start == pytest.approx((0, 10, 0), abs=1)


def test_only_the_box_around_a_point_is_sent(scene):
    grid = Grid((40, 40, 40))
    whole = volumes.voxels_of(volumes.add_volume(grid.image(np.ones(grid.shape, np.int16)), "Scan"))
    assert whole.around(grid.to_ras((20, 20, 20)), 5).image().GetSize() == (11, 11, 11)
    with pytest.raises(InputError, match="outside the scan"):
        whole.around((500, 0, 0), 5)


def test_a_volume_with_no_image_is_refused(scene):
    with pytest.raises(InputError, match="Blank holds no image"):
        volumes.voxels_of(scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "Blank"))


def test_a_segmentation_that_holds_only_surfaces_is_read_without_being_changed(scene):
    grid = Grid((20, 20, 20))
    voxels = np.zeros(grid.shape, bool)
    voxels[4:16, 4:16, 4:16] = True
    node = segments.add_segmentation("Surface", grid, [])
    segments.add_mask(node, "Cube", Mask.from_array(voxels, grid))
    node.CreateClosedSurfaceRepresentation()
    node.SetSourceRepresentationToClosedSurface()
    (cube,) = segments.read_segments(node, grid)
    assert cube.mask.count == pytest.approx(voxels.sum(), rel=0.15)
    assert not node.GetSegmentation().ContainsRepresentation("Binary labelmap")


def test_the_place_button_stays_pressed_until_the_click(scene):
    points = scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    holder = qt.QWidget()
    place = PlaceButton("Place", "", JobBar(qt.QFormLayout(holder)), lambda: points)
    place.widget.show()
    user.press(place.widget)
    assert place.widget.checked
    user.click_in_view((1, 2, 3))
    assert not place.widget.checked
    assert markups.points_of(points).tolist() == [[1, 2, 3]]
    user.press(place.widget)
    place.stop()
    interaction = slicer.app.applicationLogic().GetInteractionNode()
    assert interaction.GetCurrentInteractionMode() == interaction.ViewTransform
    place.removeObservers()
