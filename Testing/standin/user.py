"""What a person does in Slicer. Hidden or disabled controls cannot be used."""

import time

import numpy as np
import slicer
import vtk
from PySide6 import QtWidgets
from vtk.util.numpy_support import numpy_to_vtk

from Testing.standin.pythonqt import unwrap
from Testing.standin.widgets import QTimer, ctkCollapsibleButton, dialogs


def open_module(name):
    """Switch to a module and return its panel."""
    slicer.util.selectModule(name)
    slicer.app.processEvents()
    return slicer.util.getModuleWidget(name).panel


def wait_until(condition, timeout_s=90):
    """Run the event loop until something is true."""
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "What was waited for did not happen"
        slicer.app.processEvents()
        time.sleep(0.002)


def wait_until_idle():
    """Run the event loop until no timer is pending: the worker is done, and edits have been measured."""
    wait_until(lambda: not any(timer.isActive() for timer in QTimer.all))


def fold(control, collapsed=True):
    """Fold or unfold the section that a control is in."""
    ancestor = unwrap(control)
    while ancestor := ancestor.parentWidget():
        if isinstance(ancestor, ctkCollapsibleButton):
            ancestor.collapsed = collapsed


def _reach(control):
    fold(control, False)
    widget = unwrap(control)
    assert widget.isVisible(), "The control is hidden"
    assert widget.isEnabled(), "The control is disabled"
    return widget


def press(button, *answers):
    """Click a button, and give these answers to the dialogs that it opens."""
    dialogs.answers += answers
    _reach(button).click()
    assert not dialogs.answers, "A dialog that was expected did not open"


def choose(selector, item):
    """Pick a node in a node selector, or an item's key in a drop-down list."""
    widget = _reach(selector)
    if isinstance(widget, QtWidgets.QComboBox):
        assert widget.findData(item) >= 0, f"{item} is not on offer"
        widget.setCurrentIndex(widget.findData(item))
        widget.activated.emit(widget.currentIndex())
    else:
        widget.activate(item)


def type_text(field, text):
    widget = _reach(field)
    widget.setText(text)
    widget.textEdited.emit(text)
    widget.editingFinished.emit()


def click_row(table, row):
    widget = _reach(table)
    assert row < widget.rowCount(), "The table has no such row"
    widget.selectRow(row)
    widget.cellClicked.emit(row, 0)


def read_table(table):
    """The rows of a table widget, each as a dict from column heading to text."""
    widget = unwrap(table)
    columns = range(widget.columnCount())
    headings = [" ".join(widget.horizontalHeaderItem(column).text().split()) for column in columns]
    return [{headings[c]: widget.item(row, c).text() for c in columns} for row in range(widget.rowCount())]


def click_in_view(point_ras):
    """Click in a view while a markup is being placed."""
    logic = slicer.app.applicationLogic()
    interaction = logic.GetInteractionNode()
    assert interaction.GetCurrentInteractionMode() == interaction.Place, "Slicer is not placing anything"
    node = slicer.mrmlScene.GetNodeByID(logic.GetSelectionNode().GetActivePlaceNodeID())
    node.AddControlPointWorld(*map(float, point_ras))
    complete = node.GetNumberOfControlPoints() >= node.GetRequiredNumberOfControlPoints()
    if (complete or node.GetControlPointPlacementComplete()) and not interaction.GetPlaceModePersistence():
        interaction.SetCurrentInteractionMode(interaction.ViewTransform)


def drag(markup, index, point_ras):
    """Drag one control point of a markup to a place in the world."""
    assert not markup.GetLocked(), "The markup is locked"
    markup.InvokeEvent(markup.PointStartInteractionEvent)
    markup.SetNthControlPointPositionWorld(index, *map(float, point_ras))
    markup.InvokeEvent(markup.PointEndInteractionEvent)


def paint(segmentation, segment_id, volume, mask):
    """Make a segment equal to a mask on a volume's grid, as the Segment Editor does. Both share a parent."""
    image = slicer.vtkOrientedImageData()
    image.SetDimensions(mask.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk((mask > 0).astype(np.uint8).ravel(), deep=True))
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    image.SetImageToWorldMatrix(matrix)
    assert slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(
        image, segmentation, segment_id
    )


def load_volume(path, name=None, *, labels=False):
    volume = slicer.modules.volumes.logic().AddArchetypeVolume(
        str(path), name or path.name.split(".")[0], labels
    )
    assert volume is not None, f"{path} did not load"
    return volume


def add_transform(matrix, *nodes):
    """Put nodes under a new linear transform."""
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(np.asarray(matrix, float)))
    for node in nodes:
        node.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def add_warp(shift_mm, *nodes):
    """Put nodes under a transform that Slicer treats as a warp, but whose effect is a known shift."""
    corners = np.array(list(np.ndindex(2, 2, 2))) * 200.0 - 100
    spline = vtk.vtkThinPlateSplineTransform()
    spline.SetBasisToR()
    for landmarks, setter in (
        (corners, spline.SetSourceLandmarks),
        (corners + shift_mm, spline.SetTargetLandmarks),
    ):
        points = vtk.vtkPoints()
        points.SetData(numpy_to_vtk(landmarks, deep=True))
        setter(points)
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    transform.SetAndObserveTransformToParent(spline)
    for node in nodes:
        node.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def load_sample(name):
    """Press a button of the Sample Data module."""
    sources = [source for category in slicer.modules.sampleDataSources.values() for source in category]
    (source,) = (source for source in sources if source.sampleName == name)
    source.customDownloader(source)


def save_scene(path):
    assert slicer.mrmlScene.WriteToMRB(str(path))


def close_scene():
    slicer.mrmlScene.Clear(False)
    slicer.app.processEvents()


def open_scene(path):
    assert slicer.mrmlScene.ReadFromMRB(str(path), False)
    slicer.app.processEvents()
