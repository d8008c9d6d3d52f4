"""Write an image file."""

from pathlib import Path

import SimpleITK as sitk


def write_image(image: sitk.Image, path: Path) -> None:
    """Write in the format that the suffix names, with the quickest compression."""
    sitk.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
