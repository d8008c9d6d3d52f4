import argparse
import importlib
import os
import pkgutil
import platform

import pytest
import torch

from neurospine.networks import Runner
from Testing import benchmarks


def markdown(table):
    rule = ["---" if index < table.text_columns else "---:" for index in range(len(table.columns))]
    lines = ["| " + " | ".join(cells) + " |" for cells in (table.columns, rule, *table.rows)]
    return "\n".join([f"**{table.title}**", "", *lines])


def main():
    names = [found.name for found in pkgutil.iter_modules(benchmarks.__path__) if found.name[0] != "_"]
    parser = argparse.ArgumentParser(prog="python -m Testing.benchmarks", description=benchmarks.__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(names)} (default: all)")
    chosen = parser.parse_args().names or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no benchmark is named {', '.join(unknown)}")
    machine = f"{os.cpu_count()} cores ({platform.machine()}), {Runner('cpu').device_description}"
    print(f"{machine}, Python {platform.python_version()}, torch {torch.__version__}\n", flush=True)
    for name in chosen:
        try:
            for table in importlib.import_module(f"{benchmarks.__name__}.{name}").run():
                print(markdown(table), end="\n\n", flush=True)
        except pytest.skip.Exception as missing:
            parser.exit(2, f"{missing}\n")


if __name__ == "__main__":
    main()
