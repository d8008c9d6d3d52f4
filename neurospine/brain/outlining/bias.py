"""Remove the smooth shading that a coil gives an MR image, with N4."""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from neurospine.images import Grid, Mask, Scan, resample

_FIT_SPACING_MM = 5
_MARGIN_MM = 10
_ITERATIONS = 30, 30


def without_bias(scan: Scan, healthy: Mask) -> Scan:
    """The field is fitted to `healthy` brain only: it would take a large tumour for shading."""
    grid = Grid.around(healthy.grid.corners_ras(healthy.box), _FIT_SPACING_MM, _MARGIN_MM)
    values = resample(scan.image, grid)
    fitted = healthy.onto(grid).within(grid.box) & (values > 0)
    if not fitted.any():
        return scan
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(_ITERATIONS)
    coarse = grid.image(values)
    n4.Execute(coarse, grid.image(fitted))
    log_field = sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(coarse))
    gain = grid.image(np.exp(log_field[fitted].mean() - log_field))
    return replace(scan, image=scan.grid.image(scan.voxels * resample(gain, scan.grid, outside=1)))
