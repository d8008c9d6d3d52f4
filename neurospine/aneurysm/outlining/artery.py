"""Where the healthy artery would run without the aneurysm, which tells how low the sac reaches.

The network tends to stop at the sac's waist. The neck lies lower, where the sac leaves the artery's tube.
"""

import itertools

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from neurospine.aneurysm.geometry.voxels import positions
from neurospine.images import Mask
from neurospine.images.grid import Floats

REACH_MM = 4.0
"""How far past the neck's edge the artery is followed."""

_SURE_SAC = 0.95
_RIM_VOXELS = 1.5
_STEPS = np.array(list(itertools.product((-1, 0, 1), repeat=3))[:13])
_AXIS_DISTANCE_LIMITS = 0.6, 1.8

# A logistic regression on angiograms simulated from the training shapes that have plane necks.
_INTERCEPT, _PER_LOG_ODDS, _PER_LOG_AXIS_DISTANCE, _PER_DEPTH = -2.3, 0.58, 4.73, 5.26


def weighed_against_artery(
    lumen: Mask, sac_log_odds: Floats, neck_ras: Floats, neck_radius_mm: float
) -> Floats:
    """The log-odds of sac at each lumen voxel, raised outside the artery's tube and lowered inside it.

    The grid is isotropic. They stay as they are unless an artery both arrives and leaves.
    """
    voxel_mm = lumen.grid.spacing[0]
    points = positions(lumen)
    depths_mm = (
        voxel_mm * ndimage.distance_transform_edt(np.pad(lumen.voxels, 1))[1:-1, 1:-1, 1:-1][lumen.voxels]
    )
    from_neck_mm, reach_mm = np.linalg.norm(points - neck_ras, axis=1), neck_radius_mm + REACH_MM
    passable = (from_neck_mm < reach_mm) & (sac_log_odds < np.log(_SURE_SAC / (1 - _SURE_SAC)))
    graph = _neighbour_graph(lumen, passable, 1 / depths_mm)
    _, piece = csgraph.connected_components(graph, directed=False)
    joined = piece == np.bincount(piece[passable & (from_neck_mm < neck_radius_mm)], minlength=1).argmax()
    on_rim = joined & passable & (sac_log_odds < 0) & (from_neck_mm > reach_mm - _RIM_VOXELS * voxel_mm)
    mouths = _mouths(graph, np.flatnonzero(on_rim), depths_mm)
    if len(mouths) < 2:
        return sac_log_odds

    axis = _paths(graph, mouths[0], mouths[1:])
    radii_mm = depths_mm[axis]
    clear_of_neck = from_neck_mm[axis] > neck_radius_mm + 0.7 * radii_mm
    if clear_of_neck.any():  # Under the neck, the largest ball swells into the sac.
        radii_mm = radii_mm.clip(None, np.percentile(radii_mm[clear_of_neck], 85))
    from_axis = (cdist(points, points[axis]) / radii_mm).min(1).clip(*_AXIS_DISTANCE_LIMITS)
    return (
        _INTERCEPT
        + _PER_LOG_ODDS * sac_log_odds
        + _PER_LOG_AXIS_DISTANCE * np.log(from_axis)
        + _PER_DEPTH * depths_mm / neck_radius_mm
    )


def _neighbour_graph(lumen: Mask, passable: NDArray[np.bool_], costs: Floats) -> sparse.csr_matrix:
    """Passable voxels that touch, joined by their cost times their distance."""
    own = np.flatnonzero(passable)
    indices = np.argwhere(lumen.voxels)[own] + 1
    numbers = np.full(np.add(lumen.voxels.shape, 2), -1)
    numbers[*indices.T] = own
    neighbours = numbers[*(indices[:, None] + _STEPS).transpose(2, 0, 1)]
    row, step = np.nonzero(neighbours >= 0)
    first, second = own[row], neighbours[row, step]
    weights = (costs[first] + costs[second]) * np.linalg.norm(_STEPS, axis=1)[step]
    return sparse.csr_matrix((weights, (first, second)), (len(costs), len(costs)))


def _mouths(graph: sparse.csr_matrix, rim: NDArray[np.intp], depths_mm: Floats) -> list[int]:
    """The deepest voxel of each vessel that crosses the rim, the widest first."""
    rim = rim[np.argsort(-depths_mm[rim], kind="stable")]
    _, vessel = csgraph.connected_components(graph[rim][:, rim], directed=False)
    return rim[np.sort(np.unique(vessel, return_index=True)[1])].tolist()


def _paths(graph: sparse.csr_matrix, start: int, ends: list[int]) -> list[int]:
    """The voxels on the cheapest way to each end, which keeps to the middle of the lumen."""
    _, previous = csgraph.dijkstra(graph, directed=False, indices=start, return_predecessors=True)
    visited = set()
    for voxel in ends:
        while voxel >= 0:
            visited.add(voxel)
            voxel = previous[voxel]
    return sorted(visited)
