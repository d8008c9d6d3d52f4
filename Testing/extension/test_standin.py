"""Code that would fail in Slicer must fail in the stand-in."""

import sys
from functools import partial

import ctk
import pytest
import qt
import slicer
from PySide6 import QtCore

MISTAKES = {
    "calling a property": (TypeError, lambda: qt.QLabel("a").text()),
    "calling a property that looks like a method": (TypeError, lambda: qt.QComboBox().count()),
    "assigning an unknown name": (AttributeError, lambda: setattr(qt.QLabel(), "caption", "a")),
    "assigning a read-only property": (AttributeError, lambda: setattr(qt.QComboBox(), "count", 1)),
    "overwriting a slot": (AttributeError, lambda: setattr(qt.QPushButton(), "click", print)),
    "None as text": (AttributeError, lambda: setattr(qt.QLabel(), "text", None)),
    "a float as an int": (AttributeError, lambda: setattr(qt.QProgressBar(), "value", 0.5)),
    "a C++ setter that is no slot": (AttributeError, lambda: slicer.qMRMLNodeComboBox().setNodeTypes([])),
    "a setter of CTK's": (AttributeError, lambda: ctk.ctkCollapsibleButton().setCollapsed(True)),
    "the stand-in's own members": (AttributeError, lambda: slicer.qMRMLNodeComboBox().listed()),
    "keywords in a constructor": (ValueError, lambda: qt.QLabel(text="a")),
    "keywords in a method": (ValueError, lambda: qt.QComboBox().addItem("a", userData=1)),
    "wrong arguments": (ValueError, lambda: qt.QLabel().setText(1, 2)),
    "a wrong signature": (ValueError, lambda: qt.QPushButton().connect("clicked(int)", print)),
    "a signal that 5.10 lacks": (AttributeError, lambda: slicer.qMRMLNodeComboBox().nodeAddedByUserAction),
    "a signal of Qt 6": (AttributeError, lambda: qt.QCheckBox().checkStateChanged),
    "a method of Qt 6": (AttributeError, lambda: qt.QFormLayout().setRowVisible(0, False)),
    "a scoped enum": (AttributeError, lambda: qt.Qt.CheckState.Checked),
    "a name of PySide's": (AttributeError, lambda: qt.Signal),
    "a shortcut of slicer-core's": (AttributeError, lambda: slicer.arrayFromVolume),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_under_pythonqt_raises(mistake):
    error, make = MISTAKES[mistake]
    with pytest.raises(error):
        make()


def test_properties_write_through_and_lists_come_back_as_tuples():
    box, selector = qt.QCheckBox(), slicer.qMRMLNodeComboBox()
    box.checked = True
    selector.nodeTypes = ["vtkMRMLTableNode"]
    assert box.isChecked()
    assert selector.nodeTypes == ("vtkMRMLTableNode",)
    assert not selector.enabled


def test_a_slot_gets_as_many_arguments_as_it_has_parameters():
    button, heard = qt.QPushButton(), []
    button.connect("clicked(bool)", lambda: heard.append("none"))
    button.connect("clicked(bool)", lambda name="default": heard.append(name))
    button.clicked.connect(partial(lambda *values: heard.append(values), 1))
    button.click()
    assert heard == ["none", False, (1, False)]


def test_an_error_in_a_slot_is_reported_and_swallowed(monkeypatch):
    reported = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, *_: reported.append(kind))
    button = qt.QPushButton()
    button.connect("clicked()", lambda: 1 / 0)
    button.click()
    assert reported == [ZeroDivisionError]


def test_wrapper_classes_do_not_inherit_from_each_other():
    assert not isinstance(qt.QPushButton(), qt.QWidget)
    assert qt.QPushButton().inherits("QWidget")


def test_a_destroyed_object_is_false_and_cannot_be_used():
    label = qt.QLabel()
    label.deleteLater()
    QtCore.QCoreApplication.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)
    assert not label
    with pytest.raises(ValueError, match="destroyed"):
        label.setText("a")
