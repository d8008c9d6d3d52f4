"""The slice views and the 3D view, drawn off screen by Slicer's own displayable managers."""

from contextlib import contextmanager

import numpy as np
import slicer
import vtk
from PIL import Image
from vtk.util.numpy_support import vtk_to_numpy

SLICE_MANAGERS = ("vtkMRMLSegmentationsDisplayableManager2D", "vtkMRMLMarkupsDisplayableManager")
THREE_D_MANAGERS = (
    *("vtkMRMLCameraDisplayableManager", "vtkMRMLViewDisplayableManager", "vtkMRMLModelDisplayableManager"),
    *("vtkMRMLMarkupsDisplayableManager", "vtkMRMLSegmentationsDisplayableManager3D"),
)


class View:
    def __init__(self, factory, managers, node, size):
        self.window = vtk.vtkRenderWindow()
        self.window.SetOffScreenRendering(True)
        self.window.SetMultiSamples(0)
        self.window.SetSize(size, size)
        self.renderer = vtk.vtkRenderer()
        self.window.AddRenderer(self.renderer)
        self.interactor = vtk.vtkRenderWindowInteractor()
        self.interactor.SetRenderWindow(self.window)
        factory.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        for manager in managers:
            if not factory.IsDisplayableManagerRegistered(manager):
                factory.RegisterDisplayableManager(manager)
        self.managers = factory.InstantiateDisplayableManagers(self.renderer)
        self.managers.SetMRMLDisplayableNode(node)

    def picture(self):
        self.window.Render()
        grabber = vtk.vtkWindowToImageFilter()
        grabber.SetInput(self.window)
        grabber.ReadFrontBufferOff()
        grabber.Update()
        width, height = self.window.GetSize()
        pixels = vtk_to_numpy(grabber.GetOutput().GetPointData().GetScalars()).reshape(height, width, 3)
        return Image.fromarray(np.flipud(pixels))


class SliceView(View):
    def __init__(self, logic, size):
        logic.ResizeSliceNode(size, size)
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        super().__init__(factory, SLICE_MANAGERS, logic.GetSliceNode(), size)
        self.renderer.GetActiveCamera().ParallelProjectionOn()  # Interaction handles count on it.
        self.logic = logic
        self.mapper = vtk.vtkImageMapper()
        self.mapper.SetColorWindow(255)
        self.mapper.SetColorLevel(127.5)
        self.actor = vtk.vtkActor2D()
        self.actor.SetMapper(self.mapper)
        self.actor.GetProperty().SetDisplayLocationToBackground()
        self.renderer.AddViewProp(self.actor)

    def picture(self):
        self.mapper.SetInputConnection(self.logic.GetImageDataConnection())
        self.actor.SetVisibility(self.logic.GetImageDataConnection() is not None)
        return super().picture()


class ThreeDView(View):
    def __init__(self, node, size):
        factory = slicer.vtkMRMLThreeDViewDisplayableManagerFactory.GetInstance()
        super().__init__(factory, THREE_D_MANAGERS, node, size)
        self.node = node

    def picture(self):
        self.node.SetBoxVisible(False)
        self.node.SetAxisLabelsVisible(False)
        self.renderer.ResetCameraClippingRange()
        return super().picture()


@contextmanager
def four_up(size):
    """Slicer's default layout, in reading order. Make the views before the work that they are to show."""
    red, yellow, green = (SliceView(logic, size) for logic in slicer.app.layoutManager().mrmlSliceLogics())
    views = [red, ThreeDView(slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLViewNode"), size), green, yellow]
    yield views
    # slicer-core keeps a markup's handles in a static table, which would free them after OSMesa has gone.
    for view in views:
        view.window.Finalize()
