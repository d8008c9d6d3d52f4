"""Filing nodes in the tree of the Data module, where a folder can be hidden or deleted as a whole."""

from collections.abc import Iterable, Sequence
from typing import Any

import slicer


def folder_of(node: Any) -> int:
    """The item of the folder or study that holds a node, or else the tree's root."""
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = node and tree.GetItemByDataNode(node)
    return tree.GetItemParent(item) if item else tree.GetSceneItemID()


def add(name: str, nodes: Iterable[Any], beside: Any = None) -> None:
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    folder = tree.CreateFolderItem(folder_of(beside), name)
    for node in nodes:
        tree.CreateItem(folder, node)


def file_beside(node: Any, neighbour: Any) -> None:
    slicer.mrmlScene.GetSubjectHierarchyNode().CreateItem(folder_of(neighbour), node)


def remove(nodes: Sequence[Any]) -> None:
    """Remove nodes from the scene, and the first one's folder if that leaves it empty."""
    tree, folder = slicer.mrmlScene.GetSubjectHierarchyNode(), folder_of(nodes[0])
    for node in nodes:
        slicer.mrmlScene.RemoveNode(node)
    if tree.GetItemLevel(folder) == "Folder" and not tree.GetNumberOfItemChildren(folder):
        tree.RemoveItem(folder)
