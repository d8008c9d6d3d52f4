"""Segment and measure a glioma on MRI.

Outlines the whole tumour (WT), tumour core (TC) and enhancing tumour (ET), and measures their
volumes and RANO diameters. The skull may be on or off. WT needs T2 or FLAIR; TC and ET need T1c.

examples:
  neurospine brain study -o result
  neurospine brain --t1c post.nii.gz --flair flair.nii.gz -o result --label "Case 12"
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from neurospine.cli.task import add_network_options, add_result_options, run_task

_SEQUENCE_HELP = {"t1": "T1 without contrast", "t1c": "T1 with contrast", "t2": "T2", "flair": "FLAIR"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "study", metavar="STUDY", type=Path, nargs="?", help="a folder whose sequences are recognised by name"
    )
    sequences = parser.add_argument_group("sequences (each overrides what STUDY has)")
    for name, text in _SEQUENCE_HELP.items():
        sequences.add_argument(f"--{name}", metavar="IMAGE", type=Path, help=text)
    add_result_options(parser)
    add_network_options(parser)


def run(arguments: Namespace) -> int:
    from neurospine import brain

    options = {name: getattr(arguments, name) for name in (*_SEQUENCE_HELP, "device", "models")}
    return run_task(arguments, lambda progress: brain.segment(arguments.study, **options, progress=progress))
