"""Lay out the development data for `neurospine train`: `python -m Testing.engine.training.corpus OUT`.

This writes OUT/brain, OUT/aneurysm and OUT/spine, on which the shipped networks are trained. Validation
cases are left out, and so are the two heads without a brain mask.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from neurospine.images import Grid, read_image
from Testing.data import brain_names, brain_pack, data_path, sequences_of, write_images

UNNAMED_VERTEBRA = 99


def brain(group, name):
    pack = brain_pack(group, name)
    return {"labels": pack["brain"] * 0} | pack


def head(name):
    """A head with multiple sclerosis, its sequences where the data set's own registration put them."""
    pack = brain_pack("heads", name)
    if "flair-mask" not in pack:
        return None
    with np.load(data_path(f"brain/heads/{name}.npz")) as stored:

        def aligned(image, sequence):
            voxels = sitk.GetArrayFromImage(image)
            return Grid.from_ijk_to_ras(voxels.shape, stored[f"{sequence}.aligned"]).image(voxels)

        mask = aligned(pack["flair-mask"], "flair")
        sequences = {sequence: aligned(image, sequence) for sequence, image in sequences_of(pack).items()}
    return sequences | {"brain": mask, "labels": mask * 0}


def aneurysm(path):
    with np.load(path) as pack:
        grid = Grid(pack["sac"].shape[::-1], (0.3, 0.3, 0.3))
        return {name: grid.image(pack[name] / np.float32(15)) for name in ("lumen", "sac")}


def simulated_spine(path):
    organs = data_path("spine/organs") / path.name
    return {"labels": read_image(path)} | ({"organs": read_image(organs)} if organs.exists() else {})


def real_spine(folder):
    """A CT with its labels, and a mask of where they are known to be wrong or missing."""
    model_labelled = not (folder / "labels.nii.gz").exists()
    names = "ct.nii.gz", "guess.nii.gz" if model_labelled else "labels.nii.gz"
    ct, image = (sitk.DICOMOrient(read_image(folder / name), "LPS") for name in names)
    grid, labels = Grid.of(image), sitk.GetArrayFromImage(image)
    spine = (labels > 0) & (labels < UNNAMED_VERTEBRA)
    ignore = np.zeros_like(spine)
    if model_labelled:  # neither its edges nor its levels are reliable
        share = ndimage.gaussian_filter(spine.astype(np.float32), 0.9 / grid.voxel_mm)
        ignore, labels = (share > 0.02) & (share < 0.85), spine * np.uint8(UNNAMED_VERTEBRA)
    elif folder.name.startswith("verse"):  # the sacrum and the vertebrae at either end are not labelled
        heights = [ndimage.center_of_mass(labels == value)[0] for value in np.unique(labels[spine])]
        height_mm = (np.arange(len(labels)) - min(heights))[:, None, None] * grid.voxel_mm[0]
        ends = (height_mm < 12) | (height_mm > np.ptp(heights) * grid.voxel_mm[0] - 25)
        ignore = ends & ~ndimage.binary_dilation(spine, iterations=2)
    elif folder.name == "s0009":  # the labels spill into the contrast-filled canal
        hu = ndimage.gaussian_filter(sitk.GetArrayFromImage(ct).astype(np.float32), 1.5 / grid.voxel_mm)
        ignore = (hu > 280) & ndimage.binary_dilation(spine)
    return {"ct": ct, "labels": grid.image(labels), "ignore": grid.image(ignore)}


def cases(task):
    """Each case's folder name, the function that makes its images, and that function's arguments."""
    if task == "brain":
        stripped = [(group, name) for group in ("train", "tumour-free") for name in brain_names(group)]
        return [(name, brain, group, name) for group, name in stripped] + [
            (f"{name[:-2]}/{name[-1]}", head, name) for name in brain_names("heads")
        ]
    if task == "aneurysm":
        return [(path.stem, aneurysm, path) for path in sorted(data_path("aneurysm/voxels").iterdir())]
    real = sorted([*data_path("spine/train").iterdir(), *data_path("spine/unlabelled").iterdir()])
    return [(folder.name, real_spine, folder) for folder in real] + [
        (path.name.removesuffix(".nii.gz"), simulated_spine, path)
        for path in sorted(data_path("spine/masks").iterdir())
    ]


def write_case(folder, make, *arguments):
    if images := make(*arguments):
        write_images(images, folder)


def main(output, *tasks):
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        jobs = [
            pool.submit(write_case, Path(output, task, name), *recipe)
            for task in tasks or ("brain", "aneurysm", "spine")
            for name, *recipe in cases(task)
        ]
    for job in jobs:
        job.result()


if __name__ == "__main__":
    main(*sys.argv[1:])
