"""The widgets of CTK and Slicer that the panels use, with the behaviour of their C++ sources."""

from typing import ClassVar
from weakref import WeakSet

import shiboken6
import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets

from Testing.standin.pythonqt import Declared, Enumerator


class qMRMLWidget(QtWidgets.QWidget, Declared):
    scene = None

    def mrmlScene(self):
        return self.scene

    def setMRMLScene(self, scene):
        self.scene = scene
        self.fire("mrmlSceneChanged(vtkMRMLScene*)", scene)


class qMRMLSegmentEditorWidget(qMRMLWidget):
    segmentation = volume = None

    def __init__(self):
        super().__init__()
        self.settings = slicer.vtkMRMLSegmentEditorNode()

    def mrmlSegmentEditorNode(self):
        return self.settings

    def setSegmentationNode(self, node):
        self.segmentation = node

    def setSourceVolumeNode(self, node):
        if self.segmentation is None:
            raise ValueError("The segmentation must be set before the source volume")
        self.volume = node

    def segmentationNode(self):
        return self.segmentation

    def sourceVolumeNode(self):
        return self.volume


class qMRMLNodeComboBox(QtWidgets.QWidget, Declared):
    """Lists the scene's nodes of some types. Without a None item, the first node selects itself.

    As in any QComboBox, when the current item is removed its neighbour takes its place. The list is made
    afresh at the end of an import, which drops the choice.
    """

    def __init__(self, parent=None):
        super().__init__(parent)
        self.nodeTypes, self.hideChildNodeTypes = [], []
        self.showChildNodeTypes = self.addEnabled = self.removeEnabled = self.selectNodeUponCreation = True
        self.noneEnabled = self.showHidden = self.renameEnabled = self.editEnabled = False
        self.noneDisplay = "None"
        self.scene = self.current = None
        self.attributes = {}
        self.box = QtWidgets.QComboBox()
        self.box.setSizePolicy(QtWidgets.QSizePolicy.Policy.Ignored, QtWidgets.QSizePolicy.Policy.Fixed)
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.box)
        self.setEnabled(False)

    def setMRMLScene(self, scene):
        self.scene = scene
        scene.AddObserver(scene.NodeAboutToBeRemovedEvent, self.on_removing, -10)
        scene.AddObserver(scene.EndImportEvent, lambda *_: self.setCurrentNode(None))
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent):
            scene.AddObserver(event, self.on_scene_changed, 10)
        self.setEnabled(True)
        self.on_scene_changed()

    def mrmlScene(self):
        return self.scene

    def addAttribute(self, node_type, name, value=None):
        self.attributes[node_type] = name, value

    def accepts(self, node):
        if node.GetHideFromEditors() and not self.showHidden:
            return False
        if any(node.IsA(hidden) for hidden in self.hideChildNodeTypes):
            return False
        for kind in self.nodeTypes:
            if node.GetClassName() == kind or (self.showChildNodeTypes and node.IsA(kind)):
                if kind not in self.attributes:
                    return True
                name, value = self.attributes[kind]
                return node.GetAttribute(name) is not None and value in (None, node.GetAttribute(name))
        return False

    def offers(self, node):
        return bool(node and self.scene and self.scene.IsNodePresent(node) and self.accepts(node))

    def listed(self):
        return [node for node in self.scene.GetNodes() if self.accepts(node)] if self.scene else []

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def on_removing(self, _scene, _event, node):
        if node is self.current:
            self.setCurrentNode(next((other for other in self.listed() if other is not node), None))

    def on_scene_changed(self, *_):
        if self.scene.IsBatchProcessing():
            return
        fallback = None if self.noneEnabled else next(iter(self.listed()), None)
        self.setCurrentNode(self.currentNode() or fallback)

    def currentNode(self):
        return self.current if self.current and self.scene.IsNodePresent(self.current) else None

    @property
    def currentNodeID(self):
        return self.current.GetID() if self.currentNode() else ""

    @currentNodeID.setter
    def currentNodeID(self, node_id):
        self.setCurrentNodeID(node_id)

    def setCurrentNodeID(self, node_id):
        self.setCurrentNode(self.scene.GetNodeByID(node_id) if node_id else None)

    def setCurrentNode(self, node):
        if not isinstance(node, vtk.vtkObject | None):
            raise TypeError(f"{node!r} is no node")
        if not shiboken6.isValid(self):  # A deleted selector no longer watches the scene.
            return
        previous, self.current = self.current, node if self.offers(node) else None
        self.box.clear()
        self.box.addItem(self.current.GetName() if self.current else self.noneDisplay)
        if self.current is not previous:
            self.fire("currentNodeChanged(vtkMRMLNode*)", self.current)
            self.fire("currentNodeChanged(bool)", self.current is not None)
            self.fire("currentNodeIDChanged(QString)", self.currentNodeID)

    def activate(self, node):
        """What a pick with the mouse does."""
        assert node is None or node in self.listed(), f"{node.GetName()} is not on offer"
        self.setCurrentNode(node)
        self.fire("nodeActivated(vtkMRMLNode*)", node)


class ctkCollapsibleButton(QtWidgets.QAbstractButton, Declared):
    HEADER_PX = 26

    def __init__(self, parent=None):
        super().__init__(parent)
        self.is_collapsed = False
        self.setContentsMargins(0, self.HEADER_PX, 0, 0)

    @property
    def collapsed(self):
        return self.is_collapsed

    @collapsed.setter
    def collapsed(self, collapsed):
        changed, self.is_collapsed = collapsed != self.is_collapsed, collapsed
        self.setMinimumHeight(self.HEADER_PX if collapsed else 0)
        self.setMaximumHeight(self.HEADER_PX if collapsed else 2**24 - 1)
        if changed:
            self.fire("contentsCollapsed(bool)", collapsed)

    def paintEvent(self, _event):
        painter = QtWidgets.QStylePainter(self)
        header = QtWidgets.QStyleOptionButton()
        header.initFrom(self)
        header.rect = QtCore.QRect(0, 0, self.width(), self.HEADER_PX - 2)
        painter.drawControl(QtWidgets.QStyle.ControlElement.CE_PushButtonBevel, header)
        title = f"  {'▸' if self.is_collapsed else '▾'}  {self.text()}"
        painter.drawText(header.rect, QtGui.Qt.AlignmentFlag.AlignVCenter, title)


class ctkPathLineEdit(QtWidgets.QWidget, Declared):
    Dirs, Files, Drives = QtCore.QDir.Filter.Dirs, QtCore.QDir.Filter.Files, QtCore.QDir.Filter.Drives
    Writable, Readable = QtCore.QDir.Filter.Writable, QtCore.QDir.Filter.Readable

    def __init__(self, parent=None):
        super().__init__(parent)
        self.filters, self.nameFilters, self.settingKey = Enumerator(self.Files), [], ""
        self.showBrowseButton = self.showHistoryButton = True
        self.edit = QtWidgets.QLineEdit()
        self.edit.textChanged.connect(lambda path: self.fire("currentPathChanged(QString)", path))
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.edit)
        layout.addWidget(QtWidgets.QToolButton(text="..."))

    @property
    def currentPath(self):
        return self.edit.text()

    @currentPath.setter
    def currentPath(self, path):
        self.setCurrentPath(path)

    def setCurrentPath(self, path):
        self.edit.setText(path)


class Dialogs:
    """What dialogs have shown, and the answers that the next ones get. One with no answer fails the test."""

    def __init__(self):
        self.shown, self.answers = [], []

    def answer(self, text):
        self.shown.append(text)
        assert self.answers, f"Unexpected dialog: {text}"
        return self.answers.pop(0)


dialogs = Dialogs()


class ctkMessageBox(QtWidgets.QMessageBox, Declared):
    def exec_(self):
        agreed = dialogs.answer(f"{self.text()}\n{self.detailedText()}".strip())
        return self.StandardButton.Ok if agreed else self.StandardButton.Cancel


class QFileDialog(QtWidgets.QFileDialog):
    @staticmethod
    def getExistingDirectory(_parent=None, caption="", _directory="", _options=None):
        return str(dialogs.answer(caption))

    @staticmethod
    def getOpenFileName(_parent=None, caption="", _directory="", _filter=""):
        return str(dialogs.answer(caption))

    getSaveFileName = getOpenFileName


class QDesktopServices:
    opened: ClassVar = []

    @classmethod
    def openUrl(cls, url):
        cls.opened.append(url.toLocalFile())
        return True


class QTimer(QtCore.QTimer):
    """Keeps a list of the timers, so that a test can wait until none is pending."""

    all: ClassVar = WeakSet()

    def __init__(self, parent=None):
        super().__init__(parent)
        self.all.add(self)
