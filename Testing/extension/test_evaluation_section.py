"""The evaluation panel, on cubes whose scores are known."""

import numpy as np
import pytest
import slicer

from neurospine import InputError
from neurospine.images import Grid, Mask, write_image
from NeuroSpineLib.scene import segments, volumes
from Testing.standin import user

GRID = Grid((40, 40, 30))


def cube(shift=0, value=1):
    voxels = np.zeros(GRID.shape, np.uint8)
    voxels[10:20, 10:20, 10 + shift : 20 + shift] = value
    return voxels


def segmentation_of(**arrays):
    node = segments.add_segmentation("Drawn", GRID, [])
    for name, voxels in arrays.items():
        segments.add_mask(node, name, Mask.from_array(voxels, GRID)).SetName(name)
    return node


@pytest.fixture
def panel(scene):
    return user.open_module("BrainTumorSeg")


def evaluate(panel, result, reference):
    user.wait_until_idle()
    user.choose(panel.evaluation.result.selector, result)
    user.choose(panel.evaluation.reference.selector, reference)
    user.press(panel.evaluation.button)
    user.wait_until_idle()


def scores(panel, number=0):
    assert panel.evaluation.job_bar.message.text == ""
    return user.read_table(panel.evaluation.tables.views[number])


def visible_disagreement(panel):
    node = panel.logic.disagreement
    shown = segments.read_segments(node, GRID)
    return {
        each.name: each.mask.count for each in shown if node.GetDisplayNode().GetSegmentVisibility(each.id)
    }


@pytest.mark.parametrize("as_labels", [True, False])
def test_a_shifted_cube_gets_its_known_scores_and_its_disagreement(panel, tmp_path, as_labels):
    write_image(GRID.image(cube(shift=2)), tmp_path / "truth.nii.gz")
    evaluate(
        panel, segmentation_of(Cube=cube()), user.load_volume(tmp_path / "truth.nii.gz", labels=as_labels)
    )
    (row,) = scores(panel)
    assert (row["Dice"], row["Jaccard"], scores(panel, 2)[0]["CCR"]) == ("0.800", "0.667", "0.800")
    assert visible_disagreement(panel) == {"Cube missed": 200, "Cube extra": 200}


def test_a_row_shows_its_own_disagreement_and_the_outlines_make_way(panel):
    result = segmentation_of(Left=cube(-10), Right=cube(10))
    evaluate(panel, result, segmentation_of(left=cube(-10), right=cube(13)))
    assert not result.GetDisplayVisibility()
    user.click_row(panel.evaluation.tables.views[0], 1)
    assert visible_disagreement(panel) == {"Right missed": 300, "Right extra": 300}
    user.press(panel.evaluation.overlay)
    assert result.GetDisplayVisibility()
    assert not panel.logic.disagreement.GetDisplayVisibility()


def test_both_sides_are_compared_where_their_transforms_put_them(panel):
    reference = volumes.add_volume(GRID.image(cube(shift=4)), "Truth")
    user.add_transform([[1, 0, 0, 4], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], reference)
    assert panel.logic.evaluate(segmentation_of(Cube=cube()), reference).segments["Cube"].dice == 1


def test_a_brats_file_loaded_as_a_segmentation_is_scored_by_its_label_values(panel, tmp_path):
    labels = cube(-10, 2) + cube(0, 1) + cube(10, 4)
    write_image(GRID.image(labels), tmp_path / "seg.nii.gz")
    reference = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(tmp_path / "seg.nii.gz"))
    evaluate(panel, segmentation_of(WT=labels, TC=np.isin(labels, (1, 4)), ET=labels == 4), reference)
    assert [(row["Segment"], row["Dice"]) for row in scores(panel)] == [
        (n, "1.000") for n in ("WT", "TC", "ET")
    ]


def test_scores_are_withdrawn_when_a_side_is_edited(panel):
    result, scan = segmentation_of(Cube=cube()), volumes.add_volume(GRID.image(cube()), "Truth")
    evaluate(panel, result, scan)
    user.paint(result, "Cube", scan, cube(shift=5))
    user.wait_until_idle()
    assert "Press Evaluate again" in panel.evaluation.job_bar.message.text
    assert not panel.evaluation.tables.views[0].visible
    assert result.GetDisplayVisibility()
    count = slicer.mrmlScene.GetNumberOfNodes()
    evaluate(panel, result, scan)
    assert scores(panel)[0]["Dice"] == "0.500"
    assert slicer.mrmlScene.GetNumberOfNodes() == count


def test_a_segments_name_does_not_become_a_formula_in_the_saved_table(panel):
    panel.logic.evaluate(*(segmentation_of(**{"=1+1": cube()}) for _ in range(2)))
    assert slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLTableNode").GetCellText(0, 0) == "'=1+1"


def test_what_cannot_be_compared_is_explained(panel):
    result = segmentation_of(Cube=cube())
    scan = volumes.add_volume(GRID.image(np.random.default_rng(0).random(GRID.shape, np.float32)), "Scan")
    blank = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "Blank")
    causes = {
        None: "Choose a result and a reference",
        result: "same node",
        scan: "not a label map",
        blank: "is empty",
    }
    for reference, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            panel.logic.evaluate(result, reference)
