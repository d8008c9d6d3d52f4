"""Make the guides' pictures from the phantoms: `python -m Testing.extension.pictures [MODULE ...]`.

The panels are the real ones in the stand-in, and the views are drawn by Slicer's displayable managers.
"""

import os
import sys

import slicer
from PIL import Image, ImageQt

from Testing.standin import application, user, views
from Testing.standin.pythonqt import unwrap

IMAGES = application.CHECKOUT / "docs" / "images"
VIEW_PX, PANEL_PX = 440, 480


def screen(module, four_up):
    """A module's panel beside the four views."""
    user.wait_until_idle()
    widget = unwrap(slicer.util.getModule(module).widgetRepresentation())
    widget.setFixedSize(PANEL_PX, 4 * VIEW_PX)
    slicer.app.processEvents()
    stretch = widget.layout().itemAt(widget.layout().count() - 2)
    widget.setFixedHeight(max(2 * VIEW_PX, widget.height() - stretch.geometry().height()))
    slicer.app.processEvents()
    panel = ImageQt.fromqpixmap(widget.grab())
    picture = Image.new("RGB", (panel.width + 2 * VIEW_PX, panel.height), panel.getpixel((0, 0)))
    picture.paste(panel)
    for place, view in enumerate(four_up):
        picture.paste(view.picture(), (panel.width + place % 2 * VIEW_PX, place // 2 * VIEW_PX))
    return picture


def save(picture, name):
    IMAGES.mkdir(parents=True, exist_ok=True)
    picture.save(IMAGES / name, optimize=True)
    print(IMAGES / name)


def evaluation(panel, four_up):
    from neurospine import brain
    from NeuroSpineLib.scene import segments

    truth = brain.BrainResult.from_masks(brain.phantom().masks)
    user.choose(
        panel.evaluation.reference.selector, segments.add_segmentation("Truth", truth.grid, truth.segments)
    )
    user.press(panel.evaluation.button)
    user.wait_until_idle()
    user.fold(panel.apply_button)
    user.fold(panel.results.edit_button)
    save(screen("BrainTumorSeg", four_up), "evaluation.png")


def main(modules):
    os.environ["VTK_DEFAULT_OPENGL_WINDOW"] = "vtkOSOpenGLRenderWindow"
    standin = application.start()
    four_up = views.four_up(VIEW_PX)
    for module in modules or slicer.selfTests:
        user.close_scene()
        panel = user.open_module(module)
        for view in four_up:
            view.picture()
        panel.logic.segment(**panel.logic.load_sample())
        save(screen(module, four_up), f"{module}-screen.png")
        if module == "BrainTumorSeg":
            evaluation(panel, four_up)
    standin.fire("aboutToQuit()")


if __name__ == "__main__":
    main(sys.argv[1:])
