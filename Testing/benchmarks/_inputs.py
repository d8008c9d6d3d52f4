"""For each task a small input, a usual one and one with ten times the usual voxels, made from real scans.

Each is written on first use and kept in build/benchmark-inputs; delete that folder to make them afresh.
The finer ones are interpolated and given fresh noise, so that they compress no better than a scanner's.
"""

import functools
import json
import shutil
import uuid

import numpy as np
import SimpleITK as sitk

from neurospine.images import Grid, moved, read_image, resample, write_image
from neurospine.images.motion import rigid
from neurospine.images.resample import crop
from Testing import spines
from Testing.data import REPOSITORY, brain_pack, data_path, sequences_of, write_images
from Testing.dicom import write_series

SIZES = "small", "usual", "large"
FOLDER = REPOSITORY / "build" / "benchmark-inputs"

_GLIOMA = "BraTS-GLI-00027-000"
"""It has no labels, and so was neither trained on nor scored."""


def _kept(name):
    """Turns `write(size, path)` into a function of the size that returns the path, and writes only once."""

    def decorate(write):
        @functools.wraps(write)
        def path_of(size):
            path = FOLDER / name.format(size=SIZES[SIZES.index(size)])
            if not path.exists():
                partial = FOLDER / uuid.uuid4().hex / path.name
                partial.parent.mkdir(parents=True)
                try:
                    write(size, partial)
                    partial.rename(path)
                finally:
                    shutil.rmtree(partial.parent)
            return path

        return path_of

    return decorate


@_kept("glioma-{size}")
def glioma(size, folder):
    """A study's folder: t1, t1c, t2 and flair.nii.gz, cropped at 1.5 mm, as in BraTS, or at 0.46 mm."""
    from Testing.benchmarks._yardstick import brats_sized  # It brings torch, which would count as memory.

    for name, image in sequences_of(brain_pack("unlabelled", _GLIOMA)).items():
        if size == "small":
            image = _rescanned(image, 1.5**-3)
        else:
            image = _rescanned(brats_sized(image), 1 if size == "usual" else 10)
        write_images({name: image}, folder)


@_kept("glioma-later-{size}")
def later_glioma(size, folder):
    """The same study with the head placed otherwise, for a comparison."""
    motion = rigid((6, -3, 4), (5, -4, 3))
    for path in glioma(size).iterdir():
        write_images({path.name.partition(".")[0]: moved(read_image(path), motion)}, folder)


@_kept("angiogram-{size}.nii.gz")
def angiogram(size, path):
    """A real rotational angiogram: 95³ voxels around `angiogram_click()`, all 256³, or 552³ of 0.19 mm."""
    image = read_image(data_path("aneurysm/real/volvis.nii.gz"))
    if size == "small":
        image = crop(image, Grid.of(image).box_around(angiogram_click(), 19))
    write_image(_rescanned(image, 10 if size == "large" else 1, stripped=False), path)


def angiogram_click():
    """Inside the sac, in RAS millimetres, at every size."""
    return tuple(json.loads(data_path("aneurysm/real/volvis.json").read_text())["seed_ras"])


@_kept("ct-{size}.nii.gz")
def ct(size, path):
    """A lumbar crop, an abdomen in 512 x 512 x 110 voxels, or a whole trunk in 512 x 512 x 1100."""
    if size == "small":
        write_image(spines.ct("validation/verse008"), path)
    else:
        write_image(spines.trunk(3, chest=False) if size == "usual" else spines.trunk(6 / 11), path)


@_kept("ct-dicom-{size}")
def ct_series(size, folder):
    """The same CT as a DICOM folder."""
    write_series(sitk.DICOMOrient(read_image(ct(size)), "LPS"), folder, modality="CT")


def _rescanned(image, voxel_factor, *, stripped=True):
    """In 16 bits, with that many times the voxels. Around a stripped brain it stays blank."""
    grid = Grid.of(image)
    if voxel_factor != 1:
        grid = spines.with_voxel_count(grid, voxel_factor * np.prod(grid.size))
    values = resample(image, grid)
    values *= 4000 / values.max()
    voxels = spines.with_noise(values, 20)
    return grid.image(
        np.where(resample(image, grid, "nearest") > 0, voxels.clip(1), 0) if stripped else voxels
    )
