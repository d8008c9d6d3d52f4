"""Run a task on a cohort, into one table.

CASES is a folder with a subfolder or an image file for each case, or a CSV with the columns case,
image (for brain: study, or t1, t1c, t2 and flair) and, as needed, seed, reference and group.

OUT gets a result folder for each case, summary.csv and index.html. A case that fails is recorded
and the rest go on; the exit status is then 1. Run the same command again to carry on: only what is
unfinished or has changed is redone, and never a result that you have edited.

examples:
  neurospine batch brain studies -o results
  neurospine batch aneurysm cases.csv -o results --scheduler tcp://node1:8786
"""

import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from pathlib import Path

from neurospine.cli.commands import aneurysm, brain, spine
from neurospine.cli.progress import progress_bar
from neurospine.cli.task import add_network_options


def add_arguments(parser: ArgumentParser) -> None:
    tasks = parser.add_subparsers(title="tasks", dest="task", metavar="TASK", required=True)
    for name, command in {"brain": brain, "aneurysm": aneurysm, "spine": spine}.items():
        task = tasks.add_parser(
            name,
            help=str(command.__doc__).partition("\n")[0],
            description=__doc__,
            formatter_class=RawDescriptionHelpFormatter,
        )
        _add_options(task)
        task.set_defaults(settings=getattr(command, "settings", lambda arguments: {}))
        if hasattr(command, "add_settings"):
            command.add_settings(task)


def _add_options(parser: ArgumentParser) -> None:
    parser.add_argument("cases", metavar="CASES", type=Path, help="a folder of cases, or a CSV")
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        type=Path,
        required=True,
        help="a new folder, or that of an earlier run",
    )
    parser.add_argument(
        "--convention",
        metavar="NAME",
        type=str.lower,
        default="auto",
        help="what the references' label values mean: see `neurospine evaluate --help`",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", metavar="N", type=int, help="processes on this machine (default: 2)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler")
    parser.add_argument("-q", "--quiet", action="store_true", help="print only errors")
    add_network_options(parser)


def run(arguments: Namespace) -> int:
    from tqdm import tqdm

    from neurospine import batch
    from neurospine.batch.workers import DEFAULT_WORKERS, open_executor

    workers = DEFAULT_WORKERS if arguments.workers is None else arguments.workers
    with (
        open_executor(workers, arguments.scheduler) as executor,  # They load the engine while we do.
        progress_bar(hidden=arguments.quiet, time_left=True) as progress,
    ):
        cohort = batch.run(
            arguments.task,
            arguments.cases,
            arguments.output,
            device=arguments.device,
            models=arguments.models,
            convention=arguments.convention,
            executor=executor,
            **arguments.settings(arguments),
            progress=progress,
            on_failure=lambda outcome: tqdm.write(f"{outcome.case.name}: {outcome.cause}", sys.stderr),
        )
    if not arguments.quiet:
        print(cohort.text(with_causes=False))
    return int(bool(cohort.failed))
