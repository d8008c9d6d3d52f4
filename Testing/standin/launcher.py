"""PythonSlicer is a launcher: the interpreter is its child, and lives on if the launcher alone is killed.

When a signal ends the interpreter, the launcher adds a line of its own and exits with 1.
"""

import sys

SCRIPT = """#!/bin/sh
exec 3>&2 2>/dev/null
(exec "{python}" "$@" 2>&3)
status=$?
[ $status -le 128 ] && exit $status
echo "error: [{python}] exit abnormally - Report the problem." >&3
exit 1
"""


def write_launcher(folder, python=sys.executable):
    launcher = folder / "PythonSlicer"
    launcher.write_text(SCRIPT.format(python=python))
    launcher.chmod(0o755)
    return launcher
