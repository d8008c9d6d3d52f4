"""What the commands that produce a result folder have in common."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neurospine.cli.progress import progress_bar
from neurospine.progress import Progress, between

if TYPE_CHECKING:
    from neurospine.results import Result


def add_network_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        dest="models",
        metavar="FOLDER",
        type=Path,
        action="append",
        default=[],
        help="a trained model to use in place of the shipped one. Several make an ensemble, to which "
        "`--model shipped` adds ours",
    )
    add_device_option(parser)


def add_device_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        type=str.lower,
        choices=("auto", "cpu", "cuda"),
        default="auto",
        help="where the networks run (default: auto, which takes an NVIDIA GPU if there is one)",
    )


def add_result_options(parser: ArgumentParser, *, dicom: bool = True) -> None:
    parser.add_argument(
        "-o", "--output", metavar="OUT", type=Path, required=True, help="a new or empty folder"
    )
    parser.add_argument("--label", metavar="TEXT", default="", help="a case label for the head of the report")
    parser.set_defaults(dicom=False)
    if dicom:
        parser.add_argument(
            "--dicom",
            action="store_true",
            help="for DICOM input, also write a DICOM SEG and structured report; these name the patient",
        )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace an earlier result in OUT; edited files are kept"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="print only errors")


def run_task(
    arguments: Namespace,
    make_result: Callable[[Progress], "Result[Any]"],
    image: Path | Callable[[], Any] | None = None,
) -> int:
    """Make a result, save it and print it.

    `image` is the input whose grid the result has, or a function that finds it: `--dicom` refers to it.
    """
    from neurospine.results import check_destination
    from neurospine.results.dicom import open_source

    advice = "Choose a new or empty folder, or add --overwrite."
    check_destination(arguments.output, overwrite=arguments.overwrite, advice=advice)
    source = arguments.dicom and open_source(image() if callable(image) else image)
    with progress_bar(hidden=arguments.quiet) as progress:
        result = make_result(between(progress, 0, 0.9))
        progress(0.9, "Writing the result")
        report = result.save(
            arguments.output, label=arguments.label, overwrite=arguments.overwrite, dicom=source
        )
    if not arguments.quiet:
        print(f"{result}\n\nReport: {report.resolve()}")
    return 0
