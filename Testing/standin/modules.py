"""Finding, loading and switching between scripted modules, by the application's rules."""

import ast
import importlib.util
import sys
from pathlib import Path
from types import SimpleNamespace

import shiboken6
import slicer
from PySide6 import QtCore, QtWidgets

from Testing.standin.pythonqt import Declared, wrap
from Testing.standin.widgets import qMRMLSegmentEditorWidget, qMRMLWidget


def module_files(folder):
    """The modules that Slicer finds when this folder is dropped on it."""
    files = [*Path(folder).glob("*.py"), *Path(folder).glob("*/*.py")]
    return sorted(
        file for file in files if not (file.parent / "__init__.py").exists() and _defines_a_module(file)
    )


def _defines_a_module(file):
    return any(
        isinstance(node, ast.ClassDef)
        and node.name == file.stem
        and "ScriptedLoadableModule" in [getattr(base, "id", None) for base in node.bases]
        for node in ast.parse(file.read_text(encoding="ascii", errors="replace")).body
    )


class qSlicerScriptedLoadableModuleWidget(qMRMLWidget):
    isEntered = False

    def __init__(self, name, make):
        super().__init__()
        QtWidgets.QVBoxLayout(self).setContentsMargins(4, 4, 4, 4)
        self.moduleName = name
        self.setMRMLScene(slicer.mrmlScene)
        self.python_widget = make(wrap(self))

    def self(self):
        return self.python_widget

    def tell(self, method):
        if hasattr(self.python_widget, method):
            getattr(self.python_widget, method)()

    def enter(self):
        self.isEntered = True
        self.tell("enter")

    def exit(self):
        self.isEntered = False
        self.tell("exit")


class qSlicerScriptedLoadableModule(QtCore.QObject, Declared):
    def __init__(self, name, path, make_widget):
        super().__init__()
        self.name, self.path, self.make_widget = name, str(path), make_widget
        self.title = self.helpText = self.acknowledgementText = ""
        self.categories, self.dependencies, self.contributors = [], [], []
        self.hidden = False
        self.icon = self.widget = None

    def widgetRepresentation(self):
        if self.widget is None:
            self.widget = qSlicerScriptedLoadableModuleWidget(self.name, self.make_widget)
            self.widget.tell("setup")
        return self.widget

    def unload(self):
        if self.widget is not None:
            self.widget.tell("cleanup")
            shiboken6.delete(self.widget)


class qSlicerModuleManager(QtCore.QObject, Declared):
    def __init__(self):
        super().__init__()
        self.loaded = {}
        self.add("SegmentEditor", "", lambda _: SimpleNamespace(editor=wrap(qMRMLSegmentEditorWidget())))

    def module(self, name):
        return self.loaded.get(name)

    def add(self, name, path, make_widget):
        self.loaded[name] = qSlicerScriptedLoadableModule(name, path, make_widget)
        setattr(slicer.modules, name.lower(), wrap(self.loaded[name]))
        return self.loaded[name]

    def load(self, file):
        sys.path.append(str(file.parent))
        spec = importlib.util.spec_from_file_location(file.stem, file)
        source = sys.modules[file.stem] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(source)
        module = self.add(file.stem, file, getattr(source, f"{file.stem}Widget"))
        setattr(slicer.modules, f"{file.stem}Instance", getattr(source, file.stem)(wrap(module)))
        for name in module.dependencies:
            assert hasattr(slicer.modules, name.lower()), f"{file.stem} depends on the unknown module {name}"


class qSlicerModuleSelectorToolBar(QtWidgets.QWidget, Declared):
    selectedModule = ""

    def __init__(self, manager):
        super().__init__()
        self.manager = manager

    def selectModule(self, name):
        if name == self.selectedModule:
            return
        if self.selectedModule:
            self.manager.module(self.selectedModule).widgetRepresentation().exit()
        self.selectedModule = name
        if name:
            widget = self.manager.module(name).widgetRepresentation()
            widget.show()
            widget.enter()


class qSlicerMainWindow(QtWidgets.QWidget, Declared):
    def __init__(self, manager):
        super().__init__(objectName="qSlicerMainWindow")
        self.selector = qSlicerModuleSelectorToolBar(manager)

    def moduleSelector(self):
        return self.selector
