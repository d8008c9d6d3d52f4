"""The peer that times are compared with: the recipe of MONAI's brats_mri_segmentation bundle, on the CPU.

Its weights are random, which takes the same time as the published ones.
"""

import functools
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
import torch
from monai.inferers import sliding_window_inference
from monai.transforms import NormalizeIntensity

from neurospine.networks import segresnet
from Testing.benchmarks._timing import in_fresh_process, seconds
from Testing.data import brain_names, brain_pack, sequences_of, write_images

BRATS_SIZE = 240, 240, 155


def brats_sized(image):
    """A cropped study's image, padded back to the size that BraTS files have."""
    spare = np.maximum(np.subtract(BRATS_SIZE, image.GetSize()), 0)
    return sitk.ConstantPad(image, (spare // 2).tolist(), (spare - spare // 2).tolist())


def write_brats_study(name, folder):
    images = sequences_of(brain_pack("validation", name))
    return write_images({sequence: brats_sized(image) for sequence, image in images.items()}, folder)


@functools.cache
def yardstick_seconds():
    """From four 240 x 240 x 155 files to a mask, with the network loaded and warm: the median of three."""
    with tempfile.TemporaryDirectory() as folder:
        return in_fresh_process(_timed, write_brats_study(brain_names("validation")[0], Path(folder)))[0]


def _timed(paths):
    network = segresnet.build().eval()
    _mask(network, paths)
    return seconds(lambda: _mask(network, paths), repeats=3)


@torch.inference_mode()
def _mask(network, paths):
    volumes = [sitk.GetArrayFromImage(sitk.ReadImage(paths[name])).T for name in ("t1c", "t1", "t2", "flair")]
    channels = NormalizeIntensity(nonzero=True, channel_wise=True)(np.stack(volumes)).as_tensor()
    logits = sliding_window_inference(channels[None], (240, 240, 160), 1, network, overlap=0.5)
    core, whole, enhancing = (logits[0].sigmoid() > 0.5).numpy()
    return np.select([enhancing, core, whole], [4, 1, 2])
