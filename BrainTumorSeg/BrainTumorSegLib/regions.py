"""Which of a result's segments are its regions."""

from neurospine.images import Mask
from NeuroSpineLib.scene.result_nodes import ResultNodes
from NeuroSpineLib.scene.segments import ShownSegment


def region_segments(nodes: ResultNodes, shown: list[ShownSegment]) -> dict[str, ShownSegment]:
    """A region's segment may have been renamed, or deleted and made again. One that is gone has no ID."""
    named = {each.id: each for each in shown} | {each.name.strip().upper(): each for each in shown}
    gone = ShownSegment("", "", Mask.empty(nodes.grid))
    return {name: named.get(name, gone) for name in nodes.stored("regions")}
