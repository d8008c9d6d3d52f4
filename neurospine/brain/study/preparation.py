"""What was done to a study before it was outlined, as plain JSON so that any later report can show it."""

import base64
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import SimpleITK as sitk

from neurospine.brain.inputs import StudyScan
from neurospine.brain.sequences import SEQUENCES
from neurospine.images import Grid, Mask, moved, resample
from neurospine.images.boxes import widened
from neurospine.reports import Figure, Outline, Picture, SliceView
from neurospine.reports.slices import Orientation

_BRAIN_COLOUR = "#4db8ff"
_MAX_BRAIN_VOXELS = 512**3
_SAME_PLACE_MM = 0.01
_FRAME_MARGIN_VOXELS = 7
_SAGITTAL_OFFSET_RAS = np.array([10.0, 0, 0])


def preparation_settings(scans: Mapping[str, StudyScan], brain: Mask, bias_corrected: bool) -> dict[str, Any]:
    """For a result's provenance."""
    alignments = {
        name: {
            "to_reference_ras": scan.alignment.motion.tolist(),
            "aligned_origin_ras": scan.grid.to_ras((0, 0, 0)).tolist(),
            "travel_mm": scan.alignment.travel_mm,
            "agreement": scan.alignment.fit.agreement,
        }
        for name, scan in scans.items()
        if scan.alignment
    }
    mask = {
        "shape": list(brain.voxels.shape),
        "ijk_to_ras": brain.grid.cropped(brain.box).ijk_to_ras.tolist(),
        "packed_bits": base64.b64encode(zlib.compress(np.packbits(brain.voxels).tobytes())).decode(),
    }
    return {"alignment": alignments, "bias_correction": bias_corrected, "brain_mask": mask}


@dataclass(frozen=True)
class Preparation:
    alignments: Mapping[str, Mapping[str, Any]]
    bias_corrected: bool
    packed_brain: Mapping[str, Any] | None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        return cls(
            settings.get("alignment", {}), bool(settings.get("bias_correction")), settings.get("brain_mask")
        )

    def brain(self) -> Mask | None:
        if not self.packed_brain:
            return None
        grid = Grid.from_ijk_to_ras(tuple(self.packed_brain["shape"]), self.packed_brain["ijk_to_ras"])
        packed = base64.b64decode(self.packed_brain["packed_bits"])
        bits = np.unpackbits(
            np.frombuffer(zlib.decompressobj().decompress(packed, _MAX_BRAIN_VOXELS // 8), np.uint8)
        )
        return Mask.from_array(bits[: np.prod(grid.shape)].reshape(grid.shape), grid)

    def aligned(self, images: Mapping[str, sitk.Image]) -> dict[str, sitk.Image]:
        """The sequences in the reference's space, whether they are there yet or lie as scanned."""
        return {name: self._in_place(name, image) for name, image in images.items()}

    def figures(self, images: Mapping[str, sitk.Image], grid: Grid) -> list[Figure]:
        """One outline over every aligned sequence: it fits them all if both it and they are right."""
        brain = self.brain()
        if not brain:
            return []
        frame = brain.grid.corners_ras(widened(brain.box, _FRAME_MARGIN_VOXELS))
        membership = brain.grid.image(brain.within(brain.grid.box).astype(np.float32))
        orientations: list[Orientation] = ["axial"]
        if len(images) < 3 or any(each["travel_mm"] for each in self.alignments.values()):
            orientations.append("sagittal")
        pictures: list[Picture] = []
        for orientation in orientations:
            view = SliceView.through(brain.centre_ras + _SAGITTAL_OFFSET_RAS, orientation, grid, frame)
            outline = Outline(resample(membership, view.grid)[0] > 0.5, _BRAIN_COLOUR)
            pictures += [
                replace(view.picture(image, self._caption(name)), outlines=[outline])
                for name, image in images.items()
            ]
        return [
            Figure(
                "Alignment and brain mask",
                pictures,
                {"Brain mask": _BRAIN_COLOUR},
                3 if len(images) == 3 else 4,
            )
        ]

    def method(self) -> list[str]:
        sentences = ["Sequences that were out of place were aligned rigidly, by mutual information."] * bool(
            self.alignments
        ) + ["The bias field was removed with N4."] * self.bias_corrected
        return [" ".join(sentences)] * bool(sentences)

    def _in_place(self, name: str, image: sitk.Image) -> sitk.Image:
        record = self.alignments.get(name)
        origin = Grid.of(image).to_ras((0, 0, 0))
        if not record or np.abs(origin - record["aligned_origin_ras"]).max() < _SAME_PLACE_MM:
            return image
        return moved(image, record["to_reference_ras"])

    def _caption(self, name: str) -> str:
        if name not in self.alignments:
            return SEQUENCES[name] + ", the reference" * bool(self.alignments)
        travel_mm = self.alignments[name]["travel_mm"]
        return f"{SEQUENCES[name]}, " + (f"moved {travel_mm:.1f} mm" if travel_mm else "in place")
