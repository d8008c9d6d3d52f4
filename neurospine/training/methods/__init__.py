"""Ways to supervise a network. Their extra branches serve only in training: the model saved is the U-Net."""

from neurospine.training.methods.deep_supervision import DeepSupervision
from neurospine.training.methods.mesh_edges import MeshEdges
from neurospine.training.methods.plain import Method
from neurospine.training.methods.shape_aware import ShapeAware

METHODS: dict[str, type[Method]] = {
    "plain": Method,
    "deep-supervision": DeepSupervision,
    "shape-aware": ShapeAware,
    "mesh-edges": MeshEdges,
}
