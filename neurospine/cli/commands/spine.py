"""Outline, name and measure the vertebrae on CT.

Gives each vertebra's heights, height loss and trabecular attenuation. Levels are counted from C1, C2
or the sacrum. If none is in view they are estimated: name one vertebra with --level, and the rest follow.

examples:
  neurospine spine dicom_folder -o result
  neurospine spine ct.nii.gz --level T11=T12 -o result --overwrite
  neurospine spine ct.nii.gz --level=-4,31,-210=L3 -o result
  neurospine spine ct.nii.gz --no-prior --method hmrf-em --box=-50,-90,-300,50,20,-100 -o result
"""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from neurospine.cli.task import add_network_options, add_result_options, run_task
from neurospine.errors import InputError
from neurospine.points import Point, parse_points


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("image", metavar="IMAGE", type=Path, help="a CT: an image file or a DICOM folder")
    parser.add_argument(
        "--level",
        metavar="WHICH=LEVEL",
        help="name one vertebra, and count the rest from it. WHICH is the level that it would be given, "
        "top, bottom, or a point R,A,S on it in mm",
    )
    add_settings(parser)
    parser.add_argument(
        "--box", metavar="R,A,S,R,A,S", help="with --no-prior, two opposite corners of the region, in mm"
    )
    add_result_options(parser)
    add_network_options(parser)


def add_settings(parser: ArgumentParser) -> None:
    """The options that apply to any scan, and so to a batch."""
    parser.add_argument(
        "--method",
        metavar="{hmrf-em,ehmrf,hmrf-msa-em}",
        default="hmrf-msa-em",
        help="how the field estimates its classes (default: hmrf-msa-em)",
    )
    parser.add_argument(
        "--no-prior",
        dest="prior",
        action="store_false",
        help="the published method, from intensity alone: one segment of bone, with no network",
    )
    parser.add_argument(
        "--classes", metavar="N", type=int, help="with --no-prior, the classes besides air (default: 4)"
    )


def settings(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("method", "prior", "classes")}


def run(arguments: Namespace) -> int:
    from neurospine import spine

    options = settings(arguments) | {"device": arguments.device, "models": arguments.models}
    if arguments.level is not None:
        options["level"] = _naming(arguments.level)
    if arguments.box is not None:
        options["box_ras"] = parse_points(arguments.box)
    return run_task(
        arguments,
        lambda progress: spine.segment(arguments.image, **options, progress=progress),
        image=arguments.image,
    )


def _naming(text: str) -> tuple[str | Point, str]:
    parts = re.split(r"[=:]", text)
    if len(parts) != 2:
        raise InputError(f"--level {text!r} does not say which vertebra. Write it as T11=T12 or top=T4.")
    which, level = parts
    if len(re.findall(r"\d+", which)) < 2:  # "L 4" is a level, and "L 4, A 31, I 210" a point.
        return which, level
    point, *others = parse_points(which)
    if others:
        raise InputError(f"--level {text!r} has several points. Give one, as in --level=-4,31,-210=L3.")
    return point, level
