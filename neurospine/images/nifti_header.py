"""A NIfTI header, and where it puts the voxels: as Slicer does, but also when ITK would refuse or round."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from neurospine.images.grid import Floats
from neurospine.images.shear import skew

HEADER_BYTES = 540
SFORM_OFFSET = 280

_LAYOUTS = {  # By the header's size: NIfTI-1 and NIfTI-2.
    348: {
        "dim": ("8i2", 40), "datatype": ("i2", 70), "pixdim": ("8f4", 76), "vox_offset": ("f4", 108),
        "scale": ("2f4", 112), "units": ("u1", 123), "codes": ("2i2", 252), "quatern": ("6f4", 256),
        "srow": ("12f4", SFORM_OFFSET),
    },
    540: {
        "dim": ("8i8", 16), "datatype": ("i2", 12), "pixdim": ("8f8", 104), "vox_offset": ("i8", 168),
        "scale": ("2f8", 176), "units": ("i4", 500), "codes": ("2i4", 344), "quatern": ("6f8", 352),
        "srow": ("12f8", 400),
    },
}  # fmt: skip
_DATATYPES = {
    2: "u1", 4: "i2", 8: "i4", 16: "f4", 32: "2f4", 64: "f8", 128: "3u1", 256: "i1", 512: "u2", 768: "u4",
    1024: "i8", 1280: "u8", 1792: "2f8", 2304: "4u1",
}  # fmt: skip
_UNITS_MM = {1: 1000.0, 3: 0.001}
_SCANNER_SPACE = 1
_ROUNDING = 1e-4
_SAME_FORM_MM = 1e-2


@dataclass(frozen=True)
class NiftiHeader:
    """`size` starts with i. `stored` has a shape of its own for colour or complex voxels."""

    size: tuple[int, ...]
    stored: np.dtype[np.generic]
    offset: int
    scale: tuple[float, float] | None
    ijk_to_ras: Floats
    notes: list[str]

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """Raises ValueError or KeyError if this is no header."""
        order: Literal["<", ">"] = "<" if int.from_bytes(content[:4], "little") in _LAYOUTS else ">"
        length = int(np.frombuffer(content, f"{order}i4", 1)[0])
        fields = {
            name: np.frombuffer(content, np.dtype(kind).newbyteorder(order), 1, offset)[0].tolist()
            for name, (kind, offset) in _LAYOUTS[length].items()
        }
        size = fields["dim"][1 : 1 + fields["dim"][0]]
        size = size[:3] + [side for side in size[3:] if side > 1]
        if len(size) < 2 or min(size) < 1:
            raise ValueError(f"A size of {size}")
        slope, intercept = np.nan_to_num(fields["scale"], posinf=0, neginf=0).tolist()
        ijk_to_ras, notes = _placement(fields, len(size))
        return cls(
            size=tuple(size),
            stored=np.dtype(_DATATYPES[fields["datatype"]]).newbyteorder(order),
            offset=max(int(fields["vox_offset"]), length + 4),
            scale=None if slope == 0 or (slope, intercept) == (1, 0) else (slope, intercept),
            ijk_to_ras=ijk_to_ras * _UNITS_MM.get(fields["units"] % 8, 1),
            notes=notes,
        )


def _placement(fields: dict[str, list[float]], dimension: int) -> tuple[Floats, list[str]]:
    """Three rows of the matrix. The sform is preferred, unless it is a registration to some other space."""
    qform_code, sform_code = fields["codes"]
    spacing = np.abs(fields["pixdim"][1:4])
    if dimension == 2:
        spacing[2] = spacing[2] or 1
    qform, sform = _qform(fields, spacing), np.reshape(fields["srow"], (3, 4))
    has_qform, has_sform = qform_code > 0 and _is_sound(qform), sform_code > 0 and _is_sound(sform)
    if has_sform and (not has_qform or sform_code == _SCANNER_SPACE or _refines(sform, qform)):
        lengths = np.linalg.norm(sform[:, :3], axis=0)
        if np.allclose(lengths, spacing, rtol=_ROUNDING):
            return sform * [*spacing / lengths, 1], []
        if np.allclose(lengths, spacing, rtol=100 * _ROUNDING):
            return sform, ["the header's two voxel sizes differ slightly; that of its sform was used."]
        return sform, ["the header gives two voxel sizes; that of its sform was used. Check it."]
    if has_qform:
        return qform, ["the header gives two positions; as in Slicer, its qform was used."] * has_sform
    upright = np.diag([-1, -1, 1]) * spacing
    if not _is_sound(upright):
        raise ValueError("No voxel size")
    note = "the header gives no orientation; as in Slicer, LPS was assumed. Left and right may be swapped."
    return np.column_stack([upright, np.zeros(3)]), [note] * (dimension > 2)


def _qform(fields: dict[str, list[float]], spacing: Floats) -> Floats:
    axis, origin = np.reshape(fields["quatern"], (2, 3))
    rest = 1 - axis @ axis
    real = np.sqrt(rest) if rest > 1e-7 else 0.0  # The standard's rule for a half turn.
    cross = np.cross(np.eye(3), axis)
    rotation = np.eye(3) + 2 * (real * cross + cross @ cross) / (real**2 + axis @ axis)
    return np.column_stack([rotation * spacing * (1, 1, -1 if fields["pixdim"][0] < 0 else 1), origin])


def _is_sound(form: Floats) -> bool:
    return bool(np.isfinite(form).all() and np.linalg.matrix_rank(form[:, :3]) == 3)


def _refines(sform: Floats, qform: Floats) -> bool:
    """A qform holds neither a shear nor, near a half turn, an exact rotation."""
    same = np.abs(sform - qform).max(0) < _SAME_FORM_MM
    return bool(same.all() or (same[3] and skew(sform[:, :3]) > _ROUNDING))
