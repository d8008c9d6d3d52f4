"""Installing, with the real pip, into an empty environment, from small wheels that carry the real names."""

import os
import subprocess
import sys
import tomllib
import venv
import zipfile
from functools import partial
from importlib import metadata
from pathlib import Path

import packaging
import pip
import pytest
from packaging.version import Version

from NeuroSpineLib import background
from NeuroSpineLib.worker import JobError, packages
from NeuroSpineLib.worker.client import Worker
from Testing.extension.test_worker import is_running, until
from Testing.standin.application import CHECKOUT


def write_wheel(folder, name, version, requires=(), source=""):
    info = f"{name}-{version}.dist-info"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", source)
        wheel.writestr(f"{info}/METADATA", "\n".join(fields + [f"Requires-Dist: {r}" for r in requires]))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


class FreshSlicer:
    """A Python that has only pip, packaging and numpy 2, and can reach only the wheels in `shelf`."""

    def __init__(self, folder, monkeypatch):
        venv.create(folder / "python", symlinks=True)
        (site,) = (folder / "python").glob("lib/*/site-packages")
        for package in (pip, packaging):
            (site / package.__name__).symlink_to(Path(package.__file__).parent)
        self.shelf = folder / "shelf"
        self.shelf.mkdir()
        write_wheel(self.shelf, "numpy", "2.0.2")
        write_wheel(self.shelf, "numpy", "1.26.4")
        zipfile.ZipFile(self.shelf / "numpy-2.0.2-py3-none-any.whl").extractall(site)
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_NO_INDEX", "1")
        monkeypatch.setenv("PIP_FIND_LINKS", str(self.shelf))
        self.worker = Worker(str(folder / "python" / "bin" / "python"), folder)

    def version(self, name, requirements=()):
        return self.worker.submit(
            partial(packages.run_with, requirements, partial(metadata.version, name))
        ).wait()


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    fresh = FreshSlicer(tmp_path, monkeypatch)
    yield fresh
    fresh.worker.stop()


def test_everything_is_installed_and_the_job_then_runs_with_numpy_unchanged(fresh):
    write_wheel(fresh.shelf, "torch", "2.9.0")
    write_wheel(fresh.shelf, "safetensors", "0.5")
    write_wheel(fresh.shelf, "monai", "1.5.1", ["torch", "numpy"])
    write_wheel(fresh.shelf, "monai", "1.9.0", ["torch", "numpy<2"])
    assert fresh.version("monai", [*packages.NETWORKS, packages.MONAI]) == "1.5.1"
    assert fresh.version("numpy") == "2.0.2"


def test_the_old_torch_of_macos_gets_the_old_monai_without_its_old_numpy(fresh):
    write_wheel(fresh.shelf, "torch", "2.2.2")
    write_wheel(fresh.shelf, "monai", "1.4.0", ["torch", "numpy<2"])
    write_wheel(fresh.shelf, "monai", "1.6.2", ["torch>=2.8"])
    assert fresh.version("monai", [packages.NETWORKS[0], packages.MONAI]) == "1.4.0"
    assert fresh.version("numpy") == "2.0.2"


def test_a_failed_install_says_what_to_do_and_other_work_goes_on(fresh):
    with pytest.raises(JobError, match=r"torch could not be installed\. Check the internet.*ERROR"):
        fresh.version("torch", packages.NETWORKS)
    assert fresh.version("numpy") == "2.0.2"


def test_a_torch_that_does_not_load_gets_its_repair_explained(fresh):
    write_wheel(fresh.shelf, "torch", "2.9.0", source="raise OSError('c10.dll is missing')")
    with pytest.raises(JobError, match=r'c10\.dll is missing.*pip_uninstall\("torch"\)'):
        fresh.version("torch", packages.NETWORKS[:1])


@pytest.mark.parametrize(
    ("system", "cards", "build"),
    [
        ("Windows", "8.6", "cu126"),
        ("Windows", "6.1\n12.0", "cu130"),
        ("Linux", "7.5", "cu126"),
        ("Linux", None, "cpu"),
        ("Windows", "No devices were found", "cpu"),
    ],
)
def test_the_torch_build_suits_the_card(monkeypatch, tmp_path, system, cards, build):
    if cards:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{cards}'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("platform.system", lambda: system)
    assert packages.pip_arguments("torch>=2")[-1].endswith(f"/whl/{build}")


def test_macos_takes_torch_from_the_default_index(monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    assert packages.pip_arguments("torch>=2") == ["torch>=2"]


def test_a_package_that_is_too_old_counts_as_missing(monkeypatch):
    versions = {"torch": Version("2.9.0+cu126"), "monai": Version("1.3.2")}
    monkeypatch.setattr(packages, "installed_version", versions.get)
    assert packages.missing([*packages.NETWORKS, packages.MONAI]) == ["safetensors>=0.4", "monai>=1.4"]


def test_a_download_reports_its_progress(monkeypatch, tmp_path):
    (tmp_path / "pip.py").write_text(
        "print('  Downloading https://host/whl/torch-2.9.0%2Bcpu-cp312-win_amd64.whl (109.2 MB)')\n"
        "print('Progress 25 of 100')"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    heard = []
    packages.install("tqdm", lambda *report: heard.append(report))
    assert heard[-1] == (0.25, "Downloading torch (109.2 MB)")


def test_cancelling_a_download_leaves_neither_pip_nor_its_files(monkeypatch, tmp_path):
    (tmp_path / "pip.py").write_text(
        "import os, tempfile, time\n"
        "print(f'Downloading torch-2.whl ({os.getpid()} {tempfile.mkstemp()[1]})')\n"
        "print('Progress 1 of 100')\n"
        "time.sleep(60)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    worker = Worker(sys.executable, tmp_path)
    job = worker.submit(partial(packages.install, "tqdm"), grace_s=0.05)
    until(lambda: job.fraction > 0, worker)
    pid, download = job.text.removeprefix("Downloading torch (").removesuffix(")").split(" ", 1)
    assert Path(download).exists()
    job.cancel()
    until(lambda: not worker.jobs and not is_running(pid), worker)
    assert not Path(download).exists()


def test_what_is_installed_is_what_the_engine_needs_and_slicer_lacks():
    needed = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    not_bundled = {text for text in needed if text.partition(">")[0] not in packages.BUNDLED}
    unneeded = "tqdm", "filelock"  # one is for the command line, and the other comes with torch
    assert {text for text in not_bundled if not text.startswith(unneeded)} == {
        *packages.NETWORKS,
        packages.MONAI,
    }


def test_asking_what_is_missing_imports_none_of_it():
    code = "import sys, NeuroSpineLib.worker.packages as p; p.missing(p.NETWORKS); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=CHECKOUT, capture_output=True, text=True).stdout
    assert "packaging" in loaded.split()
    assert not {"torch", "monai", "safetensors"} & set(loaded.split())


def test_monai_is_needed_only_for_a_bundle(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "model.pt").touch()
    assert packages.MONAI not in background.network_packages({"models": ["shipped", tmp_path / "models"]})
    assert packages.MONAI in background.network_packages({"models": ["shipped", tmp_path]})
