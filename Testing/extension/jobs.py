"""Calls for the worker's tests to run in it."""

import ctypes
import os
import subprocess
import sys
import time

from neurospine.errors import InputError


def count(steps, progress):
    for step in range(steps):
        progress(step / steps, f"Schritt {step} 患者")
        time.sleep(0.02)
    return steps


def hang_with_a_child(progress):
    child = subprocess.Popen(["sleep", "60"])
    progress(0.5, f"{os.getpid()} {child.pid}")
    time.sleep(60)


def refuse():
    raise InputError("The scan is flat. Choose a 3D volume.")


class Unreadable:
    def __reduce__(self):
        return int, ("not a number",)


def chatter():
    os.write(1, b"\xff\xfe noise\n" * 100_000)
    return "heard"


def die(last_words, **_ignored):
    os.write(2, b"\xff\xfe noise\n" + last_words)
    os._exit(3)


def segfault():
    ctypes.string_at(0)


def loaded(name):
    return name in sys.modules
