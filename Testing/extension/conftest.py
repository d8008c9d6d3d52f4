import sys

import pytest
import slicer
import vtk

from Testing.standin import application, user
from Testing.standin.widgets import QDesktopServices, dialogs

application.start()


@pytest.fixture(scope="session")
def _worker_is_stopped_at_the_end():
    yield
    application.start().quit()


@pytest.fixture
def scene(monkeypatch, _worker_is_stopped_at_the_end):
    """An empty scene. The test fails on what Slicer would only log: errors in slots, observers and VTK."""
    swallowed = []
    monkeypatch.setattr(sys, "excepthook", lambda _kind, error, _traceback: swallowed.append(error))
    log = vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(log)
    dialogs.shown.clear()
    dialogs.answers.clear()
    QDesktopServices.opened.clear()
    yield slicer.mrmlScene
    user.close_scene()
    user.wait_until_idle()
    if swallowed:
        raise swallowed[0]
    errors = [entry for entry in log.GetOutput().split("\n\n") if "ERROR" in entry]
    assert not errors, errors[0]
