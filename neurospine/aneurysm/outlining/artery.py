"""Where the healthy artery would run without the aneurysm, which tells how low the sac reaches.

The network tends to stop at the sac's waist. The neck lies lower, where the sac leaves the artery's tube.
"""

import itertools

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse, special
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from neurospine.aneurysm.geometry.neck import Disc, Neck, contact_disc, fit_neck
from neurospine.aneurysm.geometry.voxels import parts_meeting
from neurospine.aneurysm.outlining.search import Sighting
from neurospine.aneurysm.outlining.views import lumen_of
from neurospine.images import Grid, Mask, resample
from neurospine.images.grid import Floats

WEIGHTS = {
    "constant": -2.3,
    "network's log odds": 0.58,
    "log of the distance from the axis, in radii": 4.73,
    "depth in the lumen, in radii of the neck": 5.26,
}
"""A logistic regression on the training shapes. The `artery` benchmark fits one afresh, and compares it."""

_REACH_MM = 4.0
"""How far past the neck's edge the artery is followed."""
_NECK_VIEW_VOXELS = 48
_SURE_SAC = 0.95
_RIM_VOXELS = 1.5
_STEPS = np.array(list(itertools.product((-1, 0, 1), repeat=3))[:13])
_AXIS_DISTANCE_LIMITS = 0.6, 1.8


def base_and_neck(sighting: Sighting) -> tuple[Mask, Neck | None]:
    """The sac around its neck, once the course of the artery is weighed in, and the plane under it."""
    if not (disc := contact_disc(sighting.sac, sighting.close.lumen - sighting.sac)):
        return sighting.sac, None
    lumen, by_network = around_neck(sighting, disc)
    if not lumen:
        return sighting.sac, disc.plane
    terms = evidence(lumen, by_network, disc)
    log_odds = np.full(lumen.grid.shape, -np.inf)
    log_odds[lumen.box][lumen.voxels] = by_network if terms is None else terms @ list(WEIGHTS.values())
    base = parts_meeting(Mask.from_array(log_odds > 0, lumen.grid), sighting.sac.onto(lumen.grid))
    return base, fit_neck(base, lumen - base, log_odds) or disc.plane


def around_neck(sighting: Sighting, disc: Disc) -> tuple[Mask, Floats]:
    """The lumen there, on an isotropic grid, and the network's log odds of sac at each of its voxels."""
    close, reach_mm = sighting.close, disc.radius_mm + _REACH_MM + 1
    grid = Grid.around(disc.plane.origin_ras, 2 * reach_mm / _NECK_VIEW_VOXELS, reach_mm)
    lumen = parts_meeting(lumen_of([sighting.wide, close], grid), sighting.sac.onto(grid))
    chance = resample(close.grid.image(close.sac_chance), grid)[lumen.box][lumen.voxels]
    return lumen, special.logit(chance.clip(1e-3, 1 - 1e-3))


def evidence(lumen: Mask, sac_log_odds: Floats, disc: Disc) -> Floats | None:
    """For each voxel, the terms that `WEIGHTS` names. None unless an artery both arrives and leaves."""
    neck_ras, neck_radius_mm = disc.plane.origin_ras, disc.radius_mm
    voxel_mm = lumen.grid.spacing[0]
    points = lumen.points_ras
    depths_mm = (
        voxel_mm * ndimage.distance_transform_edt(np.pad(lumen.voxels, 1))[1:-1, 1:-1, 1:-1][lumen.voxels]
    )
    from_neck_mm, reach_mm = np.linalg.norm(points - neck_ras, axis=1), neck_radius_mm + _REACH_MM
    passable = (from_neck_mm < reach_mm) & (sac_log_odds < np.log(_SURE_SAC / (1 - _SURE_SAC)))
    graph = _neighbour_graph(lumen, passable, 1 / depths_mm)
    _, piece = csgraph.connected_components(graph, directed=False)
    joined = piece == np.bincount(piece[passable & (from_neck_mm < neck_radius_mm)], minlength=1).argmax()
    on_rim = joined & passable & (sac_log_odds < 0) & (from_neck_mm > reach_mm - _RIM_VOXELS * voxel_mm)
    mouths = _mouths(graph, np.flatnonzero(on_rim), depths_mm)
    if len(mouths) < 2:
        return None

    axis = _paths(graph, mouths[0], mouths[1:])
    radii_mm = depths_mm[axis]
    clear_of_neck = from_neck_mm[axis] > neck_radius_mm + 0.7 * radii_mm
    if clear_of_neck.any():  # Under the neck, the largest ball swells into the sac.
        radii_mm = radii_mm.clip(None, np.percentile(radii_mm[clear_of_neck], 85))
    from_axis = (cdist(points, points[axis]) / radii_mm).min(1).clip(*_AXIS_DISTANCE_LIMITS)
    return np.column_stack(
        [np.ones(len(points)), sac_log_odds, np.log(from_axis), depths_mm / neck_radius_mm]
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
