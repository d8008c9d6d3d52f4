"""Segment and measure a glioma on MRI.

Outlines the whole tumour (WT), tumour core (TC) and enhancing tumour (ET), and measures their
volumes and RANO diameters. The skull may be on or off. WT needs T2 or FLAIR; TC and ET need T1c.
Sequences are found in STUDY, and aligned with one another.

examples:
  neurospine brain dicom_folder -o result
  neurospine brain dicom_folder --t1c 12 --t2 none -o result
  neurospine brain --t1c post.nii.gz --flair flair.nii.gz -o result --label "Case 12"
"""

import functools
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from neurospine.cli.task import add_network_options, add_result_options, run_task

_SEQUENCE_HELP = {"t1": "T1 without contrast", "t1c": "T1 with contrast", "t2": "T2", "flair": "FLAIR"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "study", metavar="STUDY", type=Path, nargs="?", help="a folder of DICOM series, or of named files"
    )
    sequences = parser.add_argument_group(
        "sequences",
        "Each overrides what STUDY has: a file, a DICOM folder, a series number in STUDY, or none.",
    )
    for name, text in _SEQUENCE_HELP.items():
        sequences.add_argument(f"--{name}", metavar="IMAGE", type=Path, help=text)
    sequences.add_argument(
        "--channels",
        metavar="ORDER",
        default="",
        help="for a STUDY that is one 4D file, as in flair,t1,t1c,t2",
    )
    add_settings(parser)
    add_result_options(parser)
    add_network_options(parser)


def add_settings(parser: ArgumentParser) -> None:
    """The options that apply to any study, and so to a batch."""
    parser.add_argument(
        "--thorough", action="store_true", help="average four mirrored passes and search further; slower"
    )
    preparation = parser.add_argument_group("preparation")
    preparation.add_argument(
        "--no-align", dest="align", action="store_false", help="leave each sequence where its header puts it"
    )
    preparation.add_argument(
        "--bias-correction", action="store_true", help="remove strong coil shading with N4"
    )


def settings(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("align", "bias_correction", "thorough")}


def run(arguments: Namespace) -> int:
    from tqdm import tqdm

    from neurospine import brain
    from neurospine.brain.study.choice import choose_sources

    @functools.cache
    def sources() -> Mapping[str, Any]:
        given = {name: getattr(arguments, name) for name in _SEQUENCE_HELP}
        chosen = choose_sources(arguments.study, given, arguments.channels)
        if not arguments.quiet:
            lines = (
                f"{title + ':':7}{_described(chosen.get(name))}" for name, title in brain.SEQUENCES.items()
            )
            tqdm.write("\n".join([*lines, ""]))
        return chosen

    options = settings(arguments) | {"device": arguments.device, "models": arguments.models}
    return run_task(
        arguments,
        lambda progress: brain.segment(**sources(), **options, progress=progress),
        image=lambda: _path_of(next(iter(sources().values()))),
    )


def _path_of(source: Any) -> Any:
    """One of a file's channels is a tuple that holds that file's path."""
    return source.path if isinstance(source, tuple) else source  # type: ignore[attr-defined]


def _described(source: Any) -> str:
    return "missing" if source is None else str(_path_of(source))
