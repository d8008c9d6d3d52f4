"""Accuracy and speed on real scans: `python -m Testing.benchmarks [NAME ...]`.

Each module here is a benchmark whose `run()` yields `Table`s; those that start with `_` are shared tools.
Times are compared with a peer's in the same run.
"""
