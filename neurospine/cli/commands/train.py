"""Train a network on your own labelled scans.

DATA holds a folder for each patient, with the scans and a file named labels, or with results that
were corrected. Training starts from the shipped weights, and keeps the state that does best on
held-out patients. To resume a run that was stopped, repeat its command.

  neurospine train brain studies -o our-model
  neurospine brain study --model our-model -o result
"""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

from neurospine.cli.progress import progress_bar
from neurospine.cli.task import add_network_options


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "task",
        metavar="TASK",
        type=str.lower,
        help="brain (which is brain-refine), brain-locate, aneurysm, spine or ct-edges",
    )
    add("data", metavar="DATA", type=Path, help="a folder with a folder for each patient")
    add("-o", "--output", metavar="OUT", type=Path, required=True, help="a new or empty folder for the model")
    add("--method", type=str.lower, help="plain (the default), deep-supervision, shape-aware or mesh-edges")
    add("--minutes", type=float, help="how long to train (default: 10, unless --steps is given)")
    add("--steps", type=int, help="how many steps to train; unlike a time, this repeats exactly")
    add("--validation", metavar="SHARE", type=float, help="the share of patients to hold out (default: 0.2)")
    add("--from-scratch", action="store_true", help="start from random weights, which needs a GPU for hours")
    add(
        "--convention",
        type=str.lower,
        help="a glioma's label values: brats2021, brats2023, brats2024 or decathlon",
    )
    add_network_options(parser)
    add("-q", "--quiet", action="store_true", help="print only errors")
    add = parser.add_argument_group("tuning").add_argument
    add("--rate", type=float, help="the highest learning rate (default: 0.0002, or 0.002 from scratch)")
    add("--frozen", metavar="SHARE", type=float, help="the last share of the run with batch statistics fixed")
    add("--patch", metavar="VOXELS", type=int, help="the side of a sample, a multiple of 16")
    add("--batch", metavar="SAMPLES", type=int, help="samples in a step")
    add("--seed", type=int, help="of the split, the samples and random weights (default: 0)")
    add("--compile", action="store_true", help="use torch.compile, which pays in long runs on a GPU")


def run(arguments: Namespace) -> int:
    from neurospine.training import Run, Settings

    given = {field.name: getattr(arguments, field.name) for field in fields(Settings)}
    settings = Settings(**{name: value for name, value in given.items() if value is not None})
    plan = Run(arguments.task, arguments.data, arguments.output, settings, arguments.models)
    if not arguments.quiet:
        cases = f"Cases: {len(plan.dataset.training)} to train on, {len(plan.dataset.validation)} held out"
        cases += f", {len(plan.dataset.unlabelled)} without labels." if plan.dataset.unlabelled else "."
        print(*plan.dataset.notes, cases + " Resuming the earlier run." * plan.resumes, sep="\n", flush=True)
    with progress_bar(hidden=arguments.quiet, time_left=True) as progress:
        model = plan.train(arguments.device, progress)
    if not arguments.quiet:
        print(f"{model}\n\nUse it with: neurospine {plan.task} --model {model.folder} ...")
    return 0
