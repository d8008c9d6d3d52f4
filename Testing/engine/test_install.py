import os
import subprocess
import sys

from Testing.data import REPOSITORY


def run(*command, **options):
    return subprocess.run(
        [sys.executable, *map(str, command)], check=True, capture_output=True, text=True, **options
    )


def test_the_wheel_holds_all_that_the_demo_needs_outside_the_checkout(tmp_path):
    run("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=REPOSITORY)
    run(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        tmp_path / "site",
        *tmp_path.glob("*.whl"),
    )
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert run("-c", "import neurospine; print(neurospine.__file__)", **outside).stdout.startswith(
        str(tmp_path)
    )
    printed = run(tmp_path / "site" / "bin" / "neurospine", "demo", "-o", "demo", **outside).stdout
    reports = list((tmp_path / "demo").rglob("report.html"))
    assert reports
    assert all(str(report) in printed for report in reports)
