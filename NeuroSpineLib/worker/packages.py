"""Installing the Python packages that Slicer lacks, without changing any that it ships."""

import importlib
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.version import Version

from neurospine.progress import Progress
from NeuroSpineLib.worker import FOLDER_VARIABLE, JobError
from NeuroSpineLib.worker.process import hidden_console
from NeuroSpineLib.worker.server import call_with_progress

NETWORKS = ("torch>=2.2.2", "safetensors>=0.4")
"""What running one of our networks needs, beyond what Slicer ships."""

MONAI = "monai>=1.4"

BUNDLED = (
    *("certifi", "cffi", "chardet", "charset-normalizer", "couchdb", "cryptography", "dcmqi", "Deprecated"),
    *("dicomweb-client", "gitdb", "GitPython", "highdicom", "idna", "numpy", "packaging", "pillow"),
    *("pip", "pycparser", "pydicom", "PyGithub", "pyjpegls", "PyJWT", "PyNaCl"),
    *("pyparsing", "python-dateutil", "requests", "retrying", "scipy", "setuptools", "SimpleITK"),
    *("six", "smmap", "typing_extensions", "urllib3", "vtk", "wheel", "wrapt"),
)
"""What Slicer 5.10 or 5.12 ships."""

_IMPORT_NAMES = {"scikit-learn": "sklearn"}
_TORCH_BUILDS = "https://download.pytorch.org/whl"
_FIRST_CAPABILITY_NEEDING_CUDA_13 = 10.0
_OLDEST_TORCH_FOR_MONAI_1_5 = Version("2.4.1")


def installed_version(name: str) -> Version | None:
    try:
        return Version(metadata.version(name))
    except metadata.PackageNotFoundError:
        return None


def missing(requirements: Sequence[str]) -> list[str]:
    """The requirements that are not met. Imports none of them."""

    def is_met(requirement: Requirement) -> bool:
        version = installed_version(requirement.name)
        return version is not None and requirement.specifier.contains(version, prereleases=True)

    return [text for text in requirements if not is_met(Requirement(text))]


def run_with(requirements: Sequence[str], call: Callable[..., Any], progress: Progress) -> Any:
    """Install what is missing, make sure that it all loads, then make the call."""
    for requirement in missing(requirements):
        install(requirement, progress)
    for name in (Requirement(text).name for text in requirements):
        if _IMPORT_NAMES.get(name, name) not in sys.modules:
            progress(0.0, f"Loading {name}")
            _load(name)
    return call_with_progress(call, progress)


def pip_arguments(requirement: str) -> list[str]:
    """What to ask pip for, on this computer."""
    name = Requirement(requirement).name
    if name == "torch" and platform.system() != "Darwin":
        # The default index has no CUDA build for Windows, and for Linux nothing but that large one.
        return [requirement, "--index-url", f"{_TORCH_BUILDS}/{_torch_build()}"]
    if name == "monai" and (installed_version("torch") or Version("0")) < _OLDEST_TORCH_FOR_MONAI_1_5:
        # The case on macOS. This release asks for numpy 1, but what the engine uses of it runs on numpy 2.
        return ["monai==1.4.0", "--no-deps"]
    return [requirement]


def _torch_build() -> str:
    command = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    try:
        answer = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, check=True, **hidden_console()
        )
        capability = max(map(float, answer.stdout.split()))
    except (OSError, subprocess.CalledProcessError, ValueError):
        return "cpu"
    return "cu130" if capability >= _FIRST_CAPABILITY_NEEDING_CUDA_13 else "cu126"


def install(requirement: str, progress: Progress) -> None:
    """Install one requirement, holding Slicer's own packages and the chosen build of torch as they are."""
    name = Requirement(requirement).name
    held = BUNDLED if name == "torch" else (*BUNDLED, "torch")
    pins = [f"{package}=={version}" for package in held if (version := installed_version(package))]
    progress(0.0, f"Installing {name}")
    with tempfile.TemporaryDirectory(
        dir=os.environ.get(FOLDER_VARIABLE), ignore_cleanup_errors=True
    ) as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("\n".join(pins), encoding="ascii")
        options = ["-c", str(constraints), "--only-binary", ":all:", "--progress-bar", "raw", "--no-input"]
        succeeded, log = _run_pip([*pip_arguments(requirement), *options], folder, name, progress)
    importlib.invalidate_caches()
    if not succeeded:
        cause = next((line for line in log if line.startswith("ERROR")), log[-1] if log else "")
        raise JobError(
            f"{name} could not be installed. Check the internet connection, the free disk space and that "
            f"you may write to Slicer's folder, then try again. pip said: {cause}",
            "\n".join(log),
        )


def _run_pip(arguments: list[str], scratch: str, name: str, progress: Progress) -> tuple[bool, list[str]]:
    log = []
    text = f"Installing {name}"
    with subprocess.Popen(
        [sys.executable, "-X", "utf8", "-u", "-m", "pip", "install", *arguments],
        env=os.environ | {"TMPDIR": scratch},  # so that Cancel leaves no half of a large download
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        **hidden_console(),
    ) as pip:
        assert pip.stdout
        try:
            for line in map(str.strip, pip.stdout):
                if counted := re.fullmatch(r"Progress (\d+) of (\d+)", line):
                    progress(min(1.0, int(counted[1]) / max(int(counted[2]), 1)), text)
                    continue
                log.append(line)
                if download := re.match(r"Downloading (?:\S*/)?([^-/]+)-\S+\.whl (\(.+\))", line):
                    text = f"Downloading {download[1]} {download[2]}"
                elif line.startswith("Installing collected"):
                    progress(0.0, f"Unpacking {name}, which can take some minutes")
        except BaseException:
            pip.terminate()
            raise
    return pip.returncode == 0, log


def _load(name: str) -> None:
    try:
        importlib.import_module(_IMPORT_NAMES.get(name, name))
    except Exception as error:
        raise JobError(
            f"{name} is installed but does not load ({error}). To repair it, enter "
            f'slicer.util.pip_uninstall("{name}") in the Python console, restart Slicer and try again.'
        ) from error
