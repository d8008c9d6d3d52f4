"""The application around slicer-core's scene: `slicer.app`, `slicer.modules`, `qt` and `ctk`."""

import os
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType, SimpleNamespace

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets

from Testing.standin import modules, scripted, widgets
from Testing.standin.launcher import write_launcher
from Testing.standin.pythonqt import Declared, wrap, wrapper_class

CHECKOUT = Path(__file__).parents[2]

# Each is in Qt 5.15 and wrapped by PythonQt. Check a class before adding it.
QT_CLASSES = {
    QtCore: "Qt QObject QSize QUrl",
    QtGui: "QBrush QColor QFont QIcon QPalette",
    QtWidgets: "QAbstractItemView QApplication QCheckBox QComboBox QDoubleSpinBox QFormLayout QFrame "
    "QGridLayout QGroupBox QHBoxLayout QHeaderView QLabel QLineEdit QMessageBox QProgressBar QPushButton "
    "QRadioButton QSizePolicy QSlider QSpinBox QTableWidget QTableWidgetItem QToolButton QVBoxLayout QWidget",
    widgets: "QDesktopServices QFileDialog QTimer",
}

LOGICS = {
    "Colors": "vtkSlicerColorLogic",
    "Data": "vtkSlicerDataModuleLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "Terminologies": "vtkSlicerTerminologiesModuleLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Models": "vtkSlicerModelsLogic",
    "Tables": "vtkSlicerTablesLogic",
    "Transforms": "vtkSlicerTransformLogic",
}

SLICE_VIEWS = {"Red": "Axial", "Yellow": "Sagittal", "Green": "Coronal"}


class qSlicerLayoutManager(QtCore.QObject, Declared):
    def __init__(self, application_logic):
        super().__init__()
        self.slice_logics, self.view_logics = vtk.vtkCollection(), vtk.vtkCollection()
        application_logic.SetSliceLogics(self.slice_logics)
        application_logic.SetViewLogics(self.view_logics)

    def add_views(self, application_logic):
        for name, orientation in SLICE_VIEWS.items():
            logic = _attached(slicer.vtkMRMLSliceLogic(), application_logic)
            node = logic.AddSliceNode(name)
            node.SetDefaultOrientation(orientation)
            node.SetOrientation(orientation)
            logic.ResizeSliceNode(400, 400)
            self.slice_logics.AddItem(logic)
        logic = _attached(slicer.vtkMRMLViewLogic(), application_logic)
        logic.AddViewNode("1")
        camera = slicer.vtkMRMLCameraNode()
        camera.SetLayoutName("1")
        slicer.mrmlScene.AddNode(camera)
        self.view_logics.AddItem(logic)

    def mrmlSliceLogics(self):
        return self.slice_logics


class qSlicerApplication(QtCore.QObject, Declared):
    applicationName, majorVersion, minorVersion = "Slicer", 5, 12

    def __init__(self, main_window):
        super().__init__()
        self.scratch = TemporaryDirectory(prefix="Größe 患者 ")
        self.temporaryPath = str(Path(self.scratch.name, "temp"))
        Path(self.temporaryPath).mkdir()
        self.logic = slicer.vtkSlicerApplicationLogic()
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.logic.SetTemporaryPath(self.temporaryPath)
        self.layout_manager = qSlicerLayoutManager(self.logic)
        self.module_logics = [self.add_logic(name, kind) for name, kind in LOGICS.items()]
        self.remote_io = slicer.vtkMRMLRemoteIOLogic()
        self.remote_io.SetMRMLScene(slicer.mrmlScene)
        self.remote_io.GetCacheManager().SetRemoteCacheDirectory(str(Path(self.scratch.name, "cache")))
        self.remote_io.AddDataIOToScene()
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeAboutToBeRemovedEvent, _remove_hierarchy_item)
        self.manager = modules.qSlicerModuleManager()
        self.window = modules.qSlicerMainWindow(self.manager) if main_window else None
        if main_window:
            self.layout_manager.add_views(self.logic)

    def add_logic(self, name, kind):
        logic = getattr(slicer, kind)()
        self.logic.SetModuleLogic(name, logic)
        setattr(slicer.modules, name.lower(), SimpleNamespace(logic=lambda: logic))
        return _attached(logic, self.logic)

    def applicationLogic(self):
        return self.logic

    def layoutManager(self):
        return self.layout_manager if self.window else None

    def moduleManager(self):
        return self.manager

    def topLevelWidgets(self):
        return [self.window] if self.window else []

    def testingEnabled(self):
        return False

    def processEvents(self):
        QtWidgets.QApplication.processEvents()

    def quit(self):
        """Slicer unloads the modules and deletes their widgets, before anyone else hears that it quits."""
        for module in self.manager.loaded.values():
            module.unload()
        self.processEvents()
        self.fire("aboutToQuit()")

    def pauseRender(self):
        """Views are drawn only on request here."""

    resumeRender = pauseRender


@vtk.calldata_type(vtk.VTK_OBJECT)
def _remove_hierarchy_item(scene, _event, node):
    """The work of Slicer's subject hierarchy plugin logic."""
    if scene.IsClosing() or node.IsA("vtkMRMLSubjectHierarchyNode"):
        return
    if item := scene.GetSubjectHierarchyNode().GetItemByDataNode(node):
        scene.GetSubjectHierarchyNode().RemoveItem(item, False, False)


def _attached(logic, application_logic):
    logic.SetMRMLApplicationLogic(application_logic)
    logic.SetMRMLScene(slicer.mrmlScene)
    return logic


def _install_module(name, members):
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(members)
    return sys.modules[name]


def _wrappers(source, names):
    return {name: wrapper_class(getattr(source, name)) for name in names.split()}


def _install_namespaces():
    for name, value in vars(slicer.util).items():  # slicer-core copies these onto `slicer`; Slicer does not
        if not name.startswith("_") and vars(slicer).get(name) is value:
            delattr(slicer, name)
    qt = _install_module("qt", {})
    for source, names in QT_CLASSES.items():
        vars(qt).update(_wrappers(source, names))
    _install_module("ctk", _wrappers(widgets, "ctkCollapsibleButton ctkMessageBox ctkPathLineEdit"))
    vars(slicer).update(_wrappers(widgets, "qMRMLNodeComboBox qMRMLWidget"))
    vars(slicer).update(
        _wrappers(modules, "qSlicerScriptedLoadableModule qSlicerScriptedLoadableModuleWidget")
    )
    bases = {name: value for name, value in vars(scripted).items() if name.startswith("ScriptedLoadable")}
    slicer.ScriptedLoadableModule = _install_module("slicer.ScriptedLoadableModule", bases)
    _install_module("SampleData", {"SampleDataLogic": scripted.SampleDataLogic})
    slicer.modules = SimpleNamespace(sampledata=None, sampleDataSources={})
    slicer.selfTests = {}


def _log_qt_message(_kind, _context, text):
    if not text.startswith("This plugin does not support"):
        print(text, file=sys.stderr)


@cache
def start(folder=CHECKOUT, main_window=True):
    """Start the stand-in, once in a process, with the modules found in a folder."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    QtCore.qInstallMessageHandler(_log_qt_message)
    QtWidgets.QApplication([]).setStyle("Fusion")
    _install_namespaces()
    slicer.mrmlScene = slicer.vtkMRMLScene()
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(slicer.mrmlScene)
    vtk.vtkObject.GlobalWarningDisplayOff()  # slicer-core has no colour or terminology files, and says so
    application = qSlicerApplication(main_window)
    vtk.vtkObject.GlobalWarningDisplayOn()
    slicer.app = wrap(application)
    launcher = write_launcher(Path(application.scratch.name))
    os.environ["PATH"] = f"{launcher.parent}{os.pathsep}{os.environ['PATH']}"
    for file in modules.module_files(folder):
        application.manager.load(file)
    application.fire("startupCompleted()")
    return application
