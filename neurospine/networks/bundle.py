"""MONAI's `brats_mri_segmentation` bundle. Only its tensors are read: its configuration can name code."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from neurospine.errors import InputError
from neurospine.networks.model import Model

BUNDLE_WEIGHTS = Path("models", "model.pt")
BUNDLE_ROLE = "brain-refine"
"""The shipped network that it stands in for."""


@dataclass(frozen=True)
class Bundle(Model):
    """It sees the whole brain at once, with its axes as (i, j, k), and gives independent logits."""

    @classmethod
    def open(cls, folder: Path) -> Self:
        try:
            checksum = hashlib.sha256((folder / BUNDLE_WEIGHTS).read_bytes()).hexdigest()
        except OSError as error:
            raise InputError(f"{folder / BUNDLE_WEIGHTS} is missing. Download the whole bundle.") from error
        channels = ("t1c", "t1", "t2", "flair"), ("TC", "WT", "ET")
        return cls(folder, "brats_mri_segmentation", *channels, (16,), checksum)


def is_bundle(folder: Path) -> bool:
    return (folder / BUNDLE_WEIGHTS).exists() or (folder / "configs" / "metadata.json").exists()
