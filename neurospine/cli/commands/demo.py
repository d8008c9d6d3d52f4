"""Try all three tasks on generated scans; nothing is downloaded.

OUT gets the result folders brain, aneurysm and spine.

example:
  neurospine demo -o demo
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from neurospine.cli.progress import progress_bar
from neurospine.cli.task import add_device_option, add_result_options


def add_arguments(parser: ArgumentParser) -> None:
    add_result_options(parser, dicom=False)
    add_device_option(parser)
    parser.set_defaults(label="Generated phantom")


def run(arguments: Namespace) -> int:
    from neurospine import aneurysm, brain, spine
    from neurospine.results import Result, check_destination

    tasks: dict[str, Callable[..., Result[Any]]] = {
        "brain": lambda **options: brain.segment(**brain.phantom().images, **options),
        "aneurysm": lambda **options: aneurysm.segment(
            (made := aneurysm.phantom()).image, made.seeds, **options
        ),
        "spine": lambda **options: spine.segment(spine.phantom().image, **options),
    }
    check_destination(arguments.output, overwrite=arguments.overwrite)
    for name, segment in tasks.items():
        with progress_bar(hidden=arguments.quiet) as progress:
            result = segment(device=arguments.device, progress=progress)
            report = result.save(
                arguments.output / name, label=arguments.label, overwrite=arguments.overwrite
            )
        if not arguments.quiet:
            print(f"{result.title}. {result.headline()}\nReport: {report.resolve()}\n", flush=True)
    return 0
