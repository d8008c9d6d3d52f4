"""The four selectors fill themselves, and never from two studies."""

import numpy as np
import pytest
import slicer

from neurospine.images import Grid, write_image
from NeuroSpineLib.scene import volumes
from Testing.standin import user

IMAGE = Grid((4, 4, 4)).image(np.ones((4, 4, 4), np.int16))


@pytest.fixture
def load(tmp_path):
    def load(*names, labels=False):
        """One file at a time, with the panel reacting in between."""
        for path in (tmp_path / f"{name}.nrrd" for name in names):
            path.parent.mkdir(exist_ok=True)
            write_image(IMAGE, path)
            volume = user.load_volume(path, labels=labels)
            slicer.app.processEvents()
        return volume

    return load


def chosen(panel):
    """The names in the selectors for T1, T1c, T2 and FLAIR."""
    slicer.app.processEvents()
    nodes = [field.selector.currentNode() for field in panel.sequences.values()]
    assert nodes == [field.node for field in panel.sequences.values()]
    return [node and node.GetName() for node in nodes]


@pytest.mark.parametrize(
    "names",
    [
        [
            "BraTS-GLI-00001-000-t1n",
            "BraTS-GLI-00001-000-t1c",
            "BraTS-GLI-00001-000-t2w",
            "BraTS-GLI-00001-000-t2f",
        ],
        ["sub-01_T1w", "sub-01_ce-gad_T1w", "sub-01_T2w", "sub-01_FLAIR"],
        ["3 Ax T1", "12 Sag 3D T1 post", "5 t2_tse_tra_512", "7 Cor FLAIR"],
    ],
)
def test_each_volume_goes_to_its_sequence(panel, load, names):
    load(*reversed(names), "localizer")
    load("t2 tumour", labels=True)
    assert chosen(panel) == names


@pytest.mark.parametrize(
    ("first", "second"), [("a/x", "b/y"), ("case_001", "case_002"), ("sub-01_ses-1", "sub-01_ses-2")]
)
def test_a_second_study_replaces_the_first_and_never_completes_it(panel, load, first, second):
    load(f"{first}_t1c", f"{first}_flair", f"{second}_t2", f"{second}_t1c")
    name = second.rpartition("/")[2]
    assert chosen(panel) == [None, f"{name}_t1c", f"{name}_t2", None]


def test_dicom_studies_are_told_apart_by_where_they_are_filed(panel):
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    for names in ["301: T1 post", "401: FLAIR"], ["501: T2", "601: T1 gd"]:
        study = tree.CreateStudyItem(tree.GetSceneItemID(), "MR")
        for name in names:
            tree.CreateItem(study, volumes.add_volume(IMAGE, name))
            slicer.app.processEvents()
    assert chosen(panel) == [None, "601: T1 gd", "501: T2", None]


def test_a_volume_that_is_filed_or_named_only_after_it_was_added_is_placed_by_where_it_ends_up(panel):
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    study = tree.CreateStudyItem(tree.GetSceneItemID(), "MR")
    for name in "301: T1 post", "401: FLAIR":
        volume = volumes.add_volume(IMAGE, name)
        slicer.app.processEvents()
        tree.CreateItem(study, volume)
        slicer.app.processEvents()
    assert chosen(panel) == [None, "301: T1 post", None, "401: FLAIR"]


def test_a_sequence_with_two_candidates_is_left_to_the_user(panel):
    for name in "T2 ax", "T2 cor", "FLAIR":
        volumes.add_volume(IMAGE, name)
    assert chosen(panel) == [None, None, None, "FLAIR"]


def test_the_users_choice_stays_when_more_is_loaded(panel, load):
    user.choose(panel.sequences["t1c"].selector, load("t1"))
    user.choose(panel.sequences["t1"].selector, None)
    load("flair", "t1c", "dwi")
    assert chosen(panel) == [None, "t1", None, "flair"]


def test_deleting_a_volume_empties_its_selector_and_brings_in_no_other(panel, load):
    load("a/t1c", "a/flair")
    slicer.mrmlScene.RemoveNode(load("b/t2", "b/flair"))
    assert chosen(panel) == [None, None, "t2", None]


def test_a_reopened_scene_keeps_the_choices_that_it_was_saved_with(panel, load, tmp_path):
    odd = load("flair", "series 9")
    user.choose(panel.sequences["t1c"].selector, odd)
    load("t2")
    user.choose(panel.sequences["t2"].selector, None)
    user.save_scene(tmp_path / "scene.mrb")
    user.close_scene()
    assert chosen(panel) == [None] * 4
    user.open_scene(tmp_path / "scene.mrb")
    assert chosen(panel) == [None, "series 9", None, "flair"]
