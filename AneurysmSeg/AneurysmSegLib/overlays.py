"""What is drawn over an aneurysm: its measured lines, and its neck's plane."""

from AneurysmSegLib import necks
from neurospine.aneurysm import AneurysmResult
from neurospine.aneurysm.structures import LINE_COLOURS
from NeuroSpineLib.scene import markups
from NeuroSpineLib.scene.result_nodes import ResultNodes

_LINES = "lines/"


def draw(nodes: ResultNodes, result: AneurysmResult) -> None:
    lines = []
    for sac in result.measurements.aneurysms:
        necks.draw(nodes, sac)
        for name, ends in sac.lines.items():
            lines.append(f"{_LINES}{sac.name}/{name}")
            title = f"{sac.name} {name.lower()}"
            markups.draw_line(nodes, lines[-1], title, ends, LINE_COLOURS[name], locked=True)
    nodes.remove_parts(_LINES, keep=lines)
    nodes.remove_parts(necks.PREFIX, keep=[necks.PREFIX + name for name in result.necks])
