import math

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkMarchingCubes

from neurospine.cli import main
from neurospine.networks import Model, shipped_model, unet
from neurospine.training.losses import surface_voxels
from neurospine.training.methods import METHODS, shape_losses
from neurospine.training.methods.deep_supervision import coarse_loss
from neurospine.training.recipes import RECIPES
from neurospine.training.recipes.base import Sample
from neurospine.training.tensors import as_array, as_tensor
from Testing.data import write_images
from Testing.engine.training import shapes


def ball(radius, side=32):
    offsets = np.indices((side,) * 3).T - np.array([side / 2 - 0.3, side / 2 + 0.1, side / 2])
    return as_tensor((radius + 0.5 - np.linalg.norm(offsets, axis=-1)).clip(0, 1)).float()[None, None]


def test_surface_voxels_are_those_nearest_to_vtks_marching_cubes_vertices():
    share, image, cubes = ball(7.3), vtkImageData(), vtkMarchingCubes()
    image.SetDimensions(32, 32, 32)
    image.GetPointData().SetScalars(numpy_to_vtk(as_array(share.flatten()), deep=True))
    cubes.SetInputData(image)
    cubes.SetValue(0, 0.5)
    cubes.Update()
    vertices = vtk_to_numpy(cubes.GetOutput().GetPoints().GetData())[:, ::-1]
    np.testing.assert_array_equal(
        as_array(surface_voxels(share)[0, 0].nonzero()), np.unique(vertices.round(), axis=0)
    )


def test_a_coarse_mask_is_held_to_the_share_of_each_voxel_that_is_filled():
    stripes = (torch.arange(8.0) % 2).expand(1, 1, 8, 8, 8)
    batch = Sample(stripes, stripes, torch.ones_like(stripes))
    assert coarse_loss(torch.zeros(1, 1, 4, 4, 4), batch).item() == pytest.approx(2 * math.log(2), abs=1e-4)


def test_the_distance_map_is_negative_inside_spans_its_range_and_is_one_when_empty():
    target = torch.cat([ball(6), 0 * ball(6)], 1)
    distance, ring = shape_losses.shapes_of(target)
    assert torch.equal(distance < 0, target > 0.5)
    assert (distance[0, 0].min(), distance[0, 0].max()) == (-1, 1)
    assert (distance[0, 1] == 1).all()
    assert not ring[0, 1].any()


@pytest.mark.parametrize(("radius", "width"), [(4, 2), (16, 6)])
def test_the_ring_widens_with_the_region(radius, width):
    assert shape_losses.shapes_of(ball(radius, 48)).ring[0, 0, 24, 24, 24:].sum() == width


@pytest.mark.parametrize(("predicted", "loss"), [(0.5, -1 / 3), (-0.5, 1 + 1), (0, 0.5)])
def test_the_distance_loss_rewards_agreement_and_punishes_a_wrong_sign(predicted, loss):
    ones = torch.ones(4)
    assert shape_losses.distance_loss(predicted * ones, 0.5 * ones, ones).item() == pytest.approx(
        loss, abs=1e-3
    )


def test_the_boundary_loss_sees_only_the_ring():
    target, ring = torch.zeros(2, 1, 1, 1, 1, 8)
    target[..., :4], ring[..., 3:5] = 1, 1
    wrong_elsewhere = target.clone()
    wrong_elsewhere[..., 0] = 0
    assert shape_losses.boundary_loss(wrong_elsewhere, target, ring) == 0
    assert shape_losses.boundary_loss(0 * target, target, ring).item() == pytest.approx((1 - 1 / 2) + 1 / 2)


def test_consistency_is_zero_when_all_agree_and_two_thirds_when_one_dissents():
    ones = torch.ones(3)
    assert shape_losses.consistency_loss(ones, -ones, ones).item() == pytest.approx(0)
    assert shape_losses.consistency_loss(ones, ones, ones).item() == pytest.approx(2 / 3)


def test_the_adversarial_loss_pushes_only_unlabelled_answers_and_towards_deceit():
    evidence = torch.zeros(2, 1, requires_grad=True)
    loss = shape_losses.adversarial_loss(torch.nn.Identity(), evidence, labelled_count=1, strength=0.4)
    loss.backward()
    assert loss.item() == pytest.approx(math.log(2))
    assert evidence.grad.flatten().tolist() == pytest.approx([0, -0.4 * 0.5 / 2])


@pytest.mark.parametrize("name", METHODS)
def test_a_method_trains_every_weight(name):
    method = METHODS[name](unet.load(shipped_model("brain-locate")), RECIPES["brain-locate"]).eval()
    images, target = ball(9).expand(1, 4, -1, -1, -1), torch.cat([ball(9), ball(4)], 1)
    method(Sample(images, target, torch.ones_like(target)), images.flip(2)).backward()
    assert all(weights.grad.any() for weights in method.parameters())


def test_only_shape_aware_training_takes_scans_without_labels(tmp_path, capsys):
    case = shapes.glioma()
    write_images(case, tmp_path / "data" / "a")
    write_images({name: sitk.Image(case[name]) for name in ("flair", "brain")}, tmp_path / "data" / "b")
    assert not shapes.dataset_in("brain", tmp_path / "data", 0, 0).unlabelled
    options = ["--method=shape-aware", "--validation=0", "--steps=1", "--patch=32"]
    assert main(["train", "brain-locate", str(tmp_path / "data"), "-o", str(tmp_path / "out"), *options]) == 0
    assert "1 without labels" in capsys.readouterr().out
    unet.load(Model.open(tmp_path / "out"))


def test_the_edge_network_is_trained_from_scratch_into_a_model_folder(tmp_path):
    write_images(shapes.spine(), tmp_path / "data" / "a")
    options = ["--validation=0", "--steps=1", "--patch=32"]
    assert main(["train", "ct-edges", str(tmp_path / "data"), "-o", str(tmp_path / "out"), *options]) == 0
    assert unet.load(Model.open(tmp_path / "out"))(ball(5)).shape == ball(5).shape
