"""Cohorts from the panel and the console."""

import os

import pytest
import qt
import slicer

from neurospine import Cancelled, InputError, brain
from NeuroSpineLib import background
from Testing import data
from Testing.standin import user
from Testing.standin.widgets import QDesktopServices


@pytest.fixture
def panel(scene):
    return user.open_module("BrainTumorSeg")


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Fälle 患者")
    data.write_images(brain.phantom().images, folder / "good", ".nrrd")
    (folder / "bad").mkdir()
    (folder / "bad" / "t1c.nii.gz").write_text("not an image")
    return folder


def test_a_batch_outlives_the_scene_leaves_the_panels_free_and_its_cases_open(panel, cases, tmp_path):
    panel.batch.cases.currentPath = f'"{cases}"'
    panel.batch.output.currentPath = str(tmp_path / "out")
    user.press(panel.batch.button)
    (job,) = background.batch_worker().jobs
    user.close_scene()
    assert job not in background.worker().jobs
    assert background.worker().submit(os.getpid).wait()
    user.wait_until_idle()
    assert panel.batch.job_bar.message.text == "2 cases: 1 done, 1 failed."
    listed = panel.batch.tables.views[0]
    assert [(row["Case"], row["Status"]) for row in user.read_table(listed)] == [
        ("bad", "failed"),
        ("good", "done"),
    ]
    user.click_row(listed, 0)
    user.click_row(listed, 1)
    user.wait_until_idle()
    assert list(panel.logic.nodes().inputs()) == ["t1c", "t1", "t2", "flair"]
    assert panel.results.headline.text.startswith("1 lesion")
    assert not panel.logic.result().provenance.edited
    user.press(panel.batch.page_button)
    assert QDesktopServices.opened == [str(tmp_path / "out" / "index.html")]


def test_a_batch_from_the_console_shows_in_the_panel_and_is_cancelled_there(panel, cases, tmp_path):
    slicer.util.selectModule("SegmentEditor")

    def cancel():
        assert slicer.util.moduleSelector().selectedModule == "BrainTumorSeg"
        with pytest.raises(InputError, match="A batch is running"):
            panel.logic.start_batch(cases, tmp_path / "other")
        user.press(panel.batch.job_bar.cancel_button)

    soon = qt.QTimer()
    soon.setSingleShot(True)
    soon.connect("timeout()", cancel)
    soon.start()
    with pytest.raises(Cancelled):
        panel.logic.batch(cases, tmp_path / "out")
    assert panel.batch.button.enabled


def test_what_is_missing_or_wrong_is_said(panel, tmp_path):
    panel.batch.cases.currentPath = ""
    user.press(panel.batch.button)
    assert panel.batch.job_bar.message.text == "Choose the cases and an output folder."
    user.press(panel.batch.open_button, tmp_path)
    user.wait_until_idle()
    assert "holds no finished result" in panel.batch.open_bar.message.text
