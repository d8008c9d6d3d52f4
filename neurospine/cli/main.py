"""Parse the command line, run the command, and turn its errors into one line and an exit status."""

import argparse
import importlib
import inspect
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

from neurospine import __version__
from neurospine.cli import commands
from neurospine.errors import InputError
from neurospine.process import tune_process

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def command() -> None:
    """Run as a process of its own."""
    tune_process()
    sys.exit(main())


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Windows pipes cannot encode every path or unit.
    arguments = _parser().parse_args(argv)
    try:
        return arguments.run(arguments)
    except InputError as error:
        print(f"neurospine {arguments.command}: {error}", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except OSError as error:
        if not error.filename:
            raise
        cause = f"{error.filename} cannot be used: {error.strerror}. Check the path, and your access to it."
        print(f"neurospine {arguments.command}: {cause}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print(f"neurospine {arguments.command}: Out of memory. Free some, or crop the scan.", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        print(f"neurospine {arguments.command}: interrupted", file=sys.stderr)
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="neurospine",
        description="Segment and measure gliomas, aneurysms and vertebrae.",
        epilog="Start with `neurospine demo -o demo`. Research software, not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"neurospine {__version__}")
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        description = inspect.getdoc(module) or ""
        subparser = subparsers.add_parser(
            found.name,
            help=description.partition("\n")[0],
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser
