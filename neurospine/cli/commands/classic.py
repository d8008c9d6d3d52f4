"""Outline a lesion from seeds or a box, by a classical method.

It needs no network, and so takes any kind of scan and lesion. Give one or more aligned images, or
the folder of a brain study. The lesion is looked for in the box, or within 80 mm of the inside seeds.

methods, by what they need:
  seeds inside, or a box      threshold, k-means, fuzzy-c-means, mrf, som
  seeds inside                region-growing, watershed, pcnn, snake, level-set
  seeds inside and outside    knn, crf and, with scikit-learn, svm, random-forest, mlp

examples:
  neurospine classic flair.nii.gz --inside=30,14,14 -o result
  neurospine classic study --inside="20,10,14; 44,20,14" --outside=around.mrk.json -o result
  neurospine classic t2.nii.gz --method k-means --box=0,-25,-15,60,50,45 -o result
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from neurospine.cli.task import add_result_options, run_task
from neurospine.errors import InputError
from neurospine.points import is_point_list, parse_points, read_points


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "images", metavar="IMAGE", type=Path, nargs="+", help="an image file, a DICOM folder or a study"
    )
    seeds = parser.add_argument_group(
        "seeds",
        "SEEDS is a point R,A,S in mm, several that a stroke joins, a point list saved by Slicer,\n"
        "or an image of painted voxels. Repeat an option for more.",
    )
    for kind, aliases in ("inside", ["--seed"]), ("outside", []):
        seeds.add_argument(
            f"--{kind}", *aliases, metavar="SEEDS", action="append", default=[], help=f"{kind} the lesion"
        )
    seeds.add_argument("--box", metavar="R,A,S,R,A,S", help="two opposite corners around the lesion, in mm")
    parser.add_argument(
        "--method",
        metavar="NAME",
        default="auto",
        help="default: auto, which is knn for strokes of both kinds, k-means for a box, else region-growing",
    )
    add_result_options(parser)


def run(arguments: Namespace) -> int:
    from neurospine.brain.correction import outline_lesion
    from neurospine.classic.seeded.methods import find_method, is_automatic

    if not is_automatic(arguments.method):
        find_method(arguments.method).check_installed()
    options = {
        "inside": [point for text in arguments.inside for point in _points(text)],
        "outside": [point for text in arguments.outside for point in _points(text)],
        "box_ras": None if arguments.box is None else parse_points(arguments.box),
        "method": arguments.method,
    }
    return run_task(
        arguments,
        lambda progress: outline_lesion(*arguments.images, **options, progress=progress),
        image=arguments.images[0],
    )


def _points(text: str) -> Any:
    from neurospine.classic.seeded.seeds import stroke
    from neurospine.images import Mask, open_scan
    from neurospine.images.paths import as_path
    from neurospine.images.read import is_image_file

    path = as_path(text)
    if not (is_point_list(path) or is_image_file(path)):
        return stroke(parse_points(text))
    if is_point_list(path):
        points: Any = read_points(path)
    else:
        painted = open_scan(path, "The seeds", allow_slice=True)
        if painted.voxels.max() != painted.voxels.min(
            where=painted.voxels != 0, initial=painted.voxels.max()
        ):
            raise InputError(
                f"{path} has several values. Give an image with one kind of seed, and 0 elsewhere."
            )
        points = Mask.from_image(painted.image).points_ras
    if not len(points):
        raise InputError(f"{path} holds no seeds. Place some, and save it again.")
    return points
