"""Smooth triangle surfaces of masks, which lie between the voxels, and their plane sections."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from neurospine.aneurysm.geometry.neck import Neck
from neurospine.images import Ends, Grid, Mask, as_point
from neurospine.images.boxes import widened
from neurospine.images.grid import LPS_TO_RAS, Floats

Field = tuple[NDArray[np.float32], Grid]

_SMOOTHING_VOXELS = 1.05
_MARGIN_VOXELS = 3
_CLEARANCE = 0.03
_MAX_SWELLING_VOXELS = 0.3
_CHORD_DIRECTIONS = 90
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def smooth_field(mask: Mask) -> Field:
    """A field that is above one half at exactly the mask's voxels, and crosses it without steps."""
    box = widened(mask.box, _MARGIN_VOXELS)
    inside = mask.within(box)
    once = ndimage.gaussian_filter(inside.astype(np.float32), _SMOOTHING_VOXELS, mode="constant", truncate=3)
    # Blurring shrinks whatever is convex. Blurring again shows by how much, so that it can be put back.
    field = 2 * once - ndimage.gaussian_filter(once, _SMOOTHING_VOXELS, mode="constant", truncate=3)
    held = np.where(inside, field.clip(0.5 + _CLEARANCE), field.clip(None, 0.5 - _CLEARANCE))
    return held.astype(np.float32), mask.grid.cropped(box)


def farthest_pair(points_ras: Floats) -> Ends:
    """The two points that are farthest apart, sought among the extremes in many directions, then refined."""
    directions = np.random.default_rng(0).standard_normal((128, 3))
    along = directions.astype(np.float32) @ (points_ras - points_ras[0]).T.astype(np.float32)
    extremes = points_ras[np.union1d(along.argmin(1), along.argmax(1))]
    spans = np.linalg.norm(extremes[:, None] - extremes, axis=2)
    first = second = extremes[spans.max(1).argmax()]
    for _ in range(3):
        first, second = second, points_ras[np.linalg.norm(points_ras - second, axis=1).argmax()]
    return as_point(first), as_point(second)


@dataclass(frozen=True)
class Section:
    """Where a plane cuts a surface: (edge, end, RAS), each running anticlockwise around the normal."""

    edges: Floats
    plane: Neck

    @property
    def area_mm2(self) -> float:
        return float(self._fan_areas_mm2.sum())

    @property
    def diameter_mm(self) -> float:
        """The hydraulic diameter: four times the area over the perimeter."""
        perimeter_mm = float(np.linalg.norm(self.edges[:, 1] - self.edges[:, 0], axis=1).sum())
        return 4 * self.area_mm2 / perimeter_mm if perimeter_mm else 0.0

    @property
    def centre_ras(self) -> Floats:
        return np.average((self.edges.sum(1) + self.plane.origin_ras) / 3, 0, self._fan_areas_mm2)

    def diameter_ends(self) -> Ends:
        """A line as long as the hydraulic diameter, laid where it best fits from wall to wall."""
        angles = np.linspace(0, np.pi, _CHORD_DIRECTIONS, endpoint=False)
        directions = np.column_stack([np.cos(angles), np.sin(angles)]) @ self.plane.axes[:2]
        offsets = self.edges - self.centre_ras
        along, aside = offsets @ directions.T, offsets @ np.cross(directions, self.plane.normal_ras).T
        crossed, reach = aside[:, 0] * aside[:, 1] <= 0, along.mean(1)
        low, high = reach.min(0, where=crossed, initial=0), reach.max(0, where=crossed, initial=0)
        best = np.abs(high - low - self.diameter_mm).argmin()
        middle = self.centre_ras + directions[best] * (low[best] + high[best]) / 2
        half = directions[best] * self.diameter_mm / 2
        return as_point(middle - half), as_point(middle + half)

    @property
    def _fan_areas_mm2(self) -> Floats:
        offsets = self.edges - self.plane.origin_ras
        return np.cross(offsets[:, 0], offsets[:, 1]) @ np.array(self.plane.normal_ras) / 2


@dataclass(frozen=True)
class Surface:
    """`triangles` index `points`, which are RAS, and run anticlockwise as seen from outside."""

    points: Floats
    triangles: NDArray[np.int64]

    @classmethod
    def of(cls, mask: Mask) -> Self:
        """The closed marching-cubes surface of a mask that is not empty. It encloses the mask's volume."""
        pieces = [cls._of_piece(piece) for piece in mask.parts()]  # The space between them costs nothing.
        starts = np.cumsum([0, *(len(piece.points) for piece in pieces[:-1])])
        return cls(
            np.concatenate([piece.points for piece in pieces]),
            np.concatenate([piece.triangles + start for piece, start in zip(pieces, starts, strict=True)]),
        )

    @classmethod
    def _of_piece(cls, mask: Mask) -> Self:
        from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
        from vtkmodules.vtkCommonDataModel import vtkImageData
        from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

        field, grid = smooth_field(mask)
        image = vtkImageData()
        image.SetDimensions(*grid.size)
        image.GetPointData().SetScalars(numpy_to_vtk(field.ravel()))
        cubes = vtkFlyingEdges3D()
        cubes.SetInputData(image)
        cubes.SetValue(0, 0.5)
        cubes.Update()
        mesh = cubes.GetOutput()
        triangles = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3).astype(np.int64)
        in_voxels = cls(vtk_to_numpy(mesh.GetPoints().GetData()).astype(float), triangles)
        # Flat triangles cut the corners of a round wall, by several per cent of a small sac's volume.
        shortfall = min((mask.count - in_voxels.volume_mm3()) / in_voxels.area_mm2, _MAX_SWELLING_VOXELS)
        swollen = in_voxels.points + shortfall * vtk_to_numpy(mesh.GetPointData().GetNormals())
        mirrored = np.linalg.det(grid.ijk_to_ras) < 0
        return cls(grid.to_ras(swollen[:, ::-1]), triangles[:, ::-1] if mirrored else triangles)

    @property
    def area_mm2(self) -> float:
        return float(np.linalg.norm(self._area_vectors, axis=1).sum())

    def volume_mm3(self, lid: Neck | None = None) -> float:
        """What the surface encloses. One that was cut open needs the plane that closes it."""
        apex = lid.origin_ras if lid else self.points[0]
        return float(((self.points[self.triangles[:, 0]] - apex) * self._area_vectors).sum() / 3)

    def section(self, plane: Neck) -> Section:
        _, crossings, tip_is_above = self._crossings(plane)
        return Section(np.where(tip_is_above[:, None, None], crossings, crossings[:, ::-1]), plane)

    def above(self, plane: Neck) -> Self:
        """The part on the side that the normal points to, left open."""
        corners, crossings, tip_is_above = self._crossings(plane)
        whole = self.triangles[(plane.heights_mm(self.points) > 0)[self.triangles].all(1)]
        # Each crossed triangle has the corners tip, left and right, and then a crossing on either side.
        five = np.concatenate([corners, crossings], axis=1)
        tips, bases = five[tip_is_above], five[~tip_is_above]
        cut = np.concatenate([tips[:, [0, 3, 4]], bases[:, [3, 1, 2]], bases[:, [3, 2, 4]]]).reshape(-1, 3)
        used, renumbered = np.unique(whole, return_inverse=True)
        triangles = np.concatenate([renumbered.ravel(), len(used) + np.arange(len(cut))]).reshape(-1, 3)
        return type(self)(np.concatenate([self.points[used], cut]), triangles)

    def stl(self) -> bytes:
        """As binary STL in LPS millimetres, which the header tells Slicer."""
        records = np.zeros(len(self.triangles), _STL_TRIANGLE)
        vectors = self._area_vectors * LPS_TO_RAS
        records["normal"] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        records["corners"] = self.points[self.triangles] * LPS_TO_RAS
        return b"NeuroSpineSeg. SPACE=LPS".ljust(80) + len(records).to_bytes(4, "little") + records.tobytes()

    @property
    def _area_vectors(self) -> Floats:
        first, second, third = self.points[self.triangles.T]
        return np.cross(second - first, third - first) / 2

    def _crossings(self, plane: Neck) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """The crossed triangles' corners, with the lone one first, and where its two edges meet the plane."""
        heights = plane.heights_mm(self.points)
        first, second, third = (heights > 0)[self.triangles.T]
        triangles = self.triangles[(first != second) | (first != third)]
        is_above = heights[triangles] > 0
        tip_is_above = is_above.sum(1) == 1
        tip = (is_above == tip_is_above[:, None]).argmax(1)
        turned = np.take_along_axis(triangles, (tip[:, None] + np.arange(3)) % 3, 1)
        corners, level = self.points[turned], heights[turned][..., None]
        shares = level[:, :1] / (level[:, :1] - level[:, 1:])
        return corners, corners[:, :1] + shares * (corners[:, 1:] - corners[:, :1]), tip_is_above
