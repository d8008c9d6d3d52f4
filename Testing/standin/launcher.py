"""PythonSlicer is a launcher: the interpreter is its child, and lives on if the launcher alone is killed."""

import sys


def write_launcher(folder, python=sys.executable):
    launcher = folder / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\n"{python}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    return launcher
