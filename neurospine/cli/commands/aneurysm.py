"""Segment and measure an aneurysm from one click.

Outlines the sac under each click, with its parent vessel, on a 3D rotational angiogram, CTA or MRA,
and measures its diameters, neck, volume and shape. Also writes STL surfaces.

examples:
  neurospine aneurysm angiogram.nii.gz --seed=-12.5,31,8 -o result
  neurospine aneurysm angiogram.nii.gz --seed "L 12.5, A 31, S 8" -o result
  neurospine aneurysm dicom-folder --seed=-12.5,31,8 --seed=20,28.5,11 -o result --dicom
"""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from neurospine.cli.task import add_network_options, add_result_options, run_task
from neurospine.points import is_point_list, parse_points, read_points


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("image", metavar="IMAGE", type=Path, help="an image file or a DICOM folder")
    parser.add_argument(
        "--seed",
        dest="seeds",
        metavar="R,A,S",
        action="append",
        required=True,
        help="a point inside a sac, in RAS millimetres or as Slicer's data probe shows it, or a point list "
        "that Slicer saved (.mrk.json, .fcsv); repeat it for each aneurysm",
    )
    # Before Python 3.14, argparse takes "-12.5,31,8" for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    add_result_options(parser)
    add_network_options(parser)


def run(arguments: Namespace) -> int:
    from neurospine import aneurysm
    from neurospine.images.paths import as_path

    seeds = [
        seed
        for text in arguments.seeds
        for seed in (read_points(as_path(text)) if is_point_list(Path(text)) else parse_points(text))
    ]
    options = {"device": arguments.device, "models": arguments.models}
    return run_task(
        arguments,
        lambda progress: aneurysm.segment(arguments.image, seeds, **options, progress=progress),
        image=arguments.image,
    )
