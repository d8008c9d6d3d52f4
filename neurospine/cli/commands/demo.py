"""Try it out on a generated scan; nothing is downloaded.

example:
  neurospine demo -o demo
"""

from argparse import ArgumentParser, Namespace

from neurospine.cli.task import add_network_options, add_result_options, run_task


def add_arguments(parser: ArgumentParser) -> None:
    add_result_options(parser, dicom=False)
    add_network_options(parser)
    parser.set_defaults(label="Generated phantom")


def run(arguments: Namespace) -> int:
    from neurospine import brain

    return run_task(
        arguments,
        lambda progress: brain.segment(
            **brain.phantom().images, device=arguments.device, models=arguments.models, progress=progress
        ),
    )
