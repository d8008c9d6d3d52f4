"""The three ways in: a checkout dropped on Slicer, a CMake build, and the archive."""

import json
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from Resources import package
from Testing.standin.application import CHECKOUT
from Testing.standin.modules import module_files

MODULES = [file.stem for file in module_files(CHECKOUT)]

# Slicer's macros, reduced to a list of what they would install. Like them, this stops at a missing file.
STUB_SLICER = """
set(Slicer_USE_FILE "${CMAKE_CURRENT_LIST_DIR}/empty.cmake")
set(Slicer_EXTENSION_GENERATE_CONFIG "${Slicer_USE_FILE}")
set(Slicer_EXTENSION_CPACK "${Slicer_USE_FILE}")
set(Slicer_QTSCRIPTEDMODULES_LIB_DIR lib)
set(Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR lib)
function(record)
  cmake_parse_arguments(MY "WITH_GENERIC_TESTS;NO_INSTALL_SUBDIR"
    "NAME;TARGET_NAME;DESTINATION_DIR;INSTALL_DIR" "SCRIPTS;RESOURCES" ${ARGN})
  if(MY_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Unknown arguments: ${MY_UNPARSED_ARGUMENTS}")
  endif()
  list(TRANSFORM MY_SCRIPTS REPLACE "(\\\\.py)+$" "")
  list(TRANSFORM MY_SCRIPTS APPEND ".py")
  foreach(file IN LISTS MY_SCRIPTS MY_RESOURCES)
    file(SIZE "${CMAKE_CURRENT_SOURCE_DIR}/${file}" size)
    file(APPEND "${CMAKE_BINARY_DIR}/installed.txt" "${file}\\n")
  endforeach()
endfunction()
macro(slicerMacroBuildScriptedModule)
  record(${ARGN})
endmacro()
macro(ctkMacroCompilePythonScript)
  record(${ARGN})
endmacro()
"""


def run_python(code, *arguments, cwd):
    done = subprocess.run([sys.executable, "-c", code, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return package.build_archive(tmp_path_factory.mktemp("dist"), "5.12")


def test_cmake_installs_every_file_once_and_the_same_as_the_archive(tmp_path):
    (tmp_path / "SlicerConfig.cmake").write_text(STUB_SLICER)
    (tmp_path / "empty.cmake").touch()
    configure = ["cmake", "-S", CHECKOUT, "-B", tmp_path / "build", f"-DSlicer_DIR={tmp_path}"]
    done = subprocess.run(configure, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    installed = (tmp_path / "build" / "installed.txt").read_text().splitlines()
    assert sorted(installed) == sorted(package.installed_files())
    assert sorted(name for name in installed if "/" not in name) == [f"{module}.py" for module in MODULES]
    assert any(name.endswith(".safetensors") for name in installed)
    assert not any("__pycache__" in name for name in installed)


def test_the_archive_has_the_layout_that_slicer_unpacks(archive):
    names = zipfile.ZipFile(archive).namelist()
    top = "NeuroSpineSeg-Slicer-5.12"
    assert names[0] == f"{top}/share/Slicer-5.12/NeuroSpineSeg.s4ext"
    assert f"{top}/lib/Slicer-5.12/qt-scripted-modules/BrainTumorSeg.py" in names
    assert {name.split("/")[0] for name in names} == {top}
    assert b"category Segmentation\n" in zipfile.ZipFile(archive).read(names[0])


def test_the_archive_for_macos_lies_in_a_bundle_of_that_revision(tmp_path):
    names = zipfile.ZipFile(package.build_archive(tmp_path, "5.10", 34045)).namelist()
    assert all("/Slicer.app/Contents/Extensions-34045/NeuroSpineSeg/" in name for name in names)
    assert all("/Slicer-5.10/" in name for name in names)


def test_the_modules_load_and_run_from_the_unpacked_archive_with_no_main_window(archive, tmp_path):
    zipfile.ZipFile(archive).extractall(tmp_path / "Größe 患者 1")
    (installed,) = tmp_path.glob("*/*/lib/*/qt-scripted-modules")
    shutil.copytree(CHECKOUT / "Testing" / "standin", tmp_path / "Testing" / "standin")
    code = """
import importlib, pathlib, sys, slicer
from Testing.standin import application
class NotInSlicer:
    names = "filelock highdicom matplotlib monai nibabel safetensors torch tqdm".split()
    def find_spec(name, *_):
        if name in NotInSlicer.names:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NotInSlicer)
standin = application.start(pathlib.Path(sys.argv[1]), main_window=False)
assert not {"neurospine.images", "SimpleITK"} & set(sys.modules), "start-up is not light"
for name in slicer.selfTests:
    slicer.util.getModuleWidget(name)
for self_test in slicer.selfTests.values():
    self_test()
import neurospine.batch
from NeuroSpineLib import background
for package in "neurospine", "NeuroSpineLib":
    assert sys.modules[package].__file__.startswith(sys.argv[1])
from functools import partial
in_worker = background.worker().submit(partial(importlib.util.find_spec, "neurospine")).wait()
assert in_worker.origin.startswith(sys.argv[1])
standin.quit()
print(*slicer.selfTests)
"""
    assert run_python(code, installed, cwd=tmp_path).split() == MODULES


def test_quitting_in_the_middle_of_work_raises_nothing_and_leaves_no_file(tmp_path):
    code = """
import os, sys, slicer
from Testing.standin import application, user
standin = application.start()
for name in slicer.selfTests:
    user.open_module(name)
panel = user.open_module("AneurysmSeg")
seeds = panel.logic.load_sample()["seeds"]
panel.logic.start_batch(sys.argv[1], sys.argv[1] + "/out")
slicer.app.processEvents()
user.press(panel.place.widget)
user.click_in_view(seeds.GetNthControlPointPositionWorld(0))
user.wait_until(lambda: panel.job_bar.job)
standin.quit()
user.wait_until_idle()
print(*os.listdir(slicer.app.temporaryPath))
"""
    assert run_python(code, tmp_path, cwd=CHECKOUT).split() == []


@pytest.mark.parametrize("module", MODULES)
def test_a_module_folder_holds_one_module_and_its_icon(module):
    assert [file.name for file in (CHECKOUT / module).glob("*.py")] == [f"{module}.py"]
    assert (CHECKOUT / module / "Resources" / "Icons" / f"{module}.svg").is_file()


def test_two_modules_may_not_install_the_same_file(tmp_path):
    for module in "A", "B":
        (tmp_path / module).mkdir()
        (tmp_path / module / "CMakeLists.txt").touch()
        (tmp_path / module / "icon.svg").touch()
    with pytest.raises(ValueError, match=r"both be installed as icon\.svg"):
        package.installed_files(tmp_path)


def test_one_address_gives_what_the_extensions_index_checks(tmp_path):
    shutil.copy(CHECKOUT / "CMakeLists.txt", tmp_path)
    for folder in "Resources", "docs/images":
        shutil.copytree(CHECKOUT / folder, tmp_path / folder)
    package.set_address("https://github.com/owner/SlicerNeuroSpineSeg.git", tmp_path)
    entry = json.loads((tmp_path / "Resources" / "NeuroSpineSeg.json").read_text())
    assert entry["scm_url"] == "https://github.com/owner/SlicerNeuroSpineSeg.git"
    lists = (tmp_path / "CMakeLists.txt").read_text()
    pictures = " ".join(re.findall(r'set\(EXTENSION_(?:ICONURL|SCREENSHOTURLS) "([^"]+)"\)', lists)).split()
    assert len(pictures) >= 2
    for url in pictures:
        file = url.removeprefix("https://raw.githubusercontent.com/owner/SlicerNeuroSpineSeg/main/")
        assert (CHECKOUT / file).read_bytes().startswith(b"\x89PNG")


def test_an_address_that_the_index_would_reject_is_refused():
    with pytest.raises(ValueError, match="must start with Slicer"):
        package.set_address("https://github.com/owner/NeuroSpineSeg")
