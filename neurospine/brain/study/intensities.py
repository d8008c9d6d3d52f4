"""Bring MR values back to what a scanner gives and the networks expect: air at zero, and tissue above it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from neurospine.errors import InputError
from neurospine.images import Scan

_SAMPLE_COUNT = 60_000
_MIN_FILL_SHARE = 0.3
_MAX_LABEL_COUNT = 5
_NEGLIGIBLE_SHARE = 0.03
_MAX_GAP_SHARE = 0.45
_OUTLIER_FACTOR = 6
_SAFE_TOPS = 1e-2, 1e7


@dataclass(frozen=True)
class _Levels:
    """`fill` is the one value outside a mask, if there is one. The other values run from `zero`, which
    stands for no signal, past `typical` tissue to `top`."""

    fill: float | None
    zero: float
    typical: float
    top: float

    @classmethod
    def of(cls, voxels: NDArray[np.float32]) -> Self | None:
        """None for an image with next to nothing in it."""
        stride = max(int((voxels.size / _SAMPLE_COUNT) ** (1 / 3)), 1)
        sample = voxels[::stride, ::stride, ::stride].astype(float)
        faces = np.concatenate([sample.take((0, -1), axis).ravel() for axis in range(3)])
        values, counts = np.unique(np.nan_to_num(faces, posinf=0, neginf=0), return_counts=True)
        fill = float(values[counts.argmax()]) if counts.max() >= _MIN_FILL_SHARE * len(faces) else None
        rest = sample[np.isfinite(sample) & (sample != fill)]
        if len(np.unique(rest)) <= _MAX_LABEL_COUNT:
            return None
        floor, low, top = np.quantile(rest, (0.002, 0.05, 0.99)).tolist()
        floor = max(floor, low - (top - low))  # Outliers are no floor.
        natural = 0.0 if fill is None else fill
        gap_share = _NEGLIGIBLE_SHARE if fill is None else _MAX_GAP_SHARE
        above = low - natural > -_NEGLIGIBLE_SHARE * (top - low)
        zero = natural if above and floor - natural < gap_share * (top - natural) else floor
        return cls(fill, zero, float(np.median(rest[rest >= (floor + top) / 4 + floor / 2])), top)


def as_scanned(scan: Scan) -> Scan:
    """Undo z-scoring, offsets and extreme scales, and remove NaN and outliers. A usual scan is untouched."""
    levels = _Levels.of(scan.voxels)
    if levels is None or levels.top <= levels.zero:
        scan = scan.cleaned(background=0)
        if levels is None and len(np.unique(scan.voxels)) > 2:
            raise InputError(f"{scan.name} holds only a few values, like a label map. Give the MR image.")
        return scan
    scan = scan.cleaned(background=levels.zero if levels.fill is None else levels.fill)
    span = levels.top - levels.zero
    voxels = scan.voxels
    highest, lowest = levels.zero + _OUTLIER_FACTOR * span, levels.zero - span
    shifted = levels.zero != 0 or bool(levels.fill)
    scaled = not _SAFE_TOPS[0] < span < _SAFE_TOPS[1]
    if not (shifted or scaled or float(voxels.max()) > highest or float(voxels.min()) < lowest):
        return scan
    outside = np.zeros_like(voxels, bool) if levels.fill is None else voxels == levels.fill
    outliers = ((voxels > highest) | (voxels < lowest)) & ~outside
    values = np.where(outliers, levels.typical, voxels) - levels.zero
    values = (values / (span if scaled else 1)).astype(np.float32)
    if levels.fill is not None:
        values = np.where(outside, np.float32(0), values.clip(np.finfo(np.float32).eps))
    notes = [
        f"{scan.role}: its values had been normalised or offset, and were shifted back to zero."
    ] * shifted
    if count := np.count_nonzero(outliers):
        notes.append(f"{scan.role}: {count:,} voxels lay far outside its range, and got a typical value.")
    return replace(scan, image=scan.grid.image(values), notes=(*scan.notes, *notes))
