"""The engine's tables as table nodes, which are saved with the scene and can be shown in a table view."""

from collections.abc import Sequence
from typing import Any

import slicer
import vtk

from neurospine.reports import Table
from NeuroSpineLib.scene.result_nodes import ResultNodes


def fill(node: Any, table: Table) -> None:
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        for index, heading in enumerate(table.columns):
            column = vtk.vtkStringArray()
            column.SetName(heading)
            for row in table.rows:
                # Slicer saves tables for spreadsheets, where a segment's name must not become a formula.
                is_formula = index < table.text_columns and row[index].startswith(("=", "+", "-", "@"))
                column.InsertNextValue("'" * is_formula + row[index])
            node.AddColumn(column)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)


def draw_tables(nodes: ResultNodes, tables: Sequence[Table]) -> None:
    keyed = {f"table/{number}": table for number, table in enumerate(tables)}
    nodes.remove_parts("table/", keep=keyed)
    for key, table in keyed.items():
        fill(nodes.part(key, "vtkMRMLTableNode", f"{nodes.name}: {table.title}"), table)
