"""Make the guides' pictures from the phantoms: `python -m Testing.extension.pictures [FOLDER]`.

The panels are the real ones in the stand-in, and the views are drawn by Slicer's displayable managers.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import slicer
from PIL import Image, ImageOps, ImageQt

from neurospine import brain
from Testing.shapes import ellipsoid
from Testing.standin import application, user, views
from Testing.standin.pythonqt import unwrap

VIEW_PX, PANEL_PX = 450, 480
STROKES = {
    "inside": [(20, -8, 14.5), (30, -12, 14.5), (41, -7, 14.5)],
    "outside": [(18, 52, 14.5), (34, 52, 14.5)],
}


def screen(panel, pictures):
    """A panel beside some square pictures, in two rows."""
    widget = unwrap(slicer.util.getModule(panel.logic.moduleName).widgetRepresentation())
    widget.setFixedSize(PANEL_PX, 4 * VIEW_PX)
    slicer.app.processEvents()
    stretch = widget.layout().itemAt(widget.layout().count() - 2)
    widget.setFixedHeight(max(2 * VIEW_PX, widget.height() - stretch.geometry().height()))
    slicer.app.processEvents()
    left, columns = ImageQt.fromqpixmap(widget.grab()), len(pictures) // 2
    whole = Image.new("RGB", (PANEL_PX + columns * VIEW_PX, left.height), left.getpixel((0, 0)))
    whole.paste(left)
    for place, picture in enumerate(pictures):
        whole.paste(picture, (PANEL_PX + place % columns * VIEW_PX, place // columns * VIEW_PX))
    return whole


def drawn(four_up):
    user.wait_until_idle()
    return [view.picture() for view in four_up]


def evaluation(panel, four_up, _sample):
    from NeuroSpineLib.scene import segments

    truth = brain.BrainResult.from_masks(brain.phantom().masks)
    reference = segments.add_segmentation("Truth", truth.grid, truth.segments)
    user.choose(panel.evaluation.reference.selector, reference)
    user.press(panel.evaluation.button)
    user.wait_until_idle()
    user.fold(panel.apply_button)
    user.fold(panel.results.edit_button)
    picture = screen(panel, drawn(four_up))
    user.fold(panel.evaluation.button)
    slicer.mrmlScene.RemoveNode(reference)
    return picture


def corrections(panel, four_up, sample):
    from NeuroSpineLib.scene.views import jump_to

    masks = brain.phantom().masks
    missed = ellipsoid(masks["WT"].grid, (22,) * 3, (30, -22, 14.5))
    excess = ellipsoid(masks["WT"].grid, (14,) * 3, (26, 46, 14.5))
    wrong = brain.BrainResult.from_masks(masks | {"WT": (masks["WT"] - missed) | excess | masks["TC"]})
    panel.logic.add_result(wrong, {name: sample[name] for name in ("flair", "t1", "t1c", "t2")}, np.eye(4))
    user.wait_until_idle()
    for kind, corners in STROKES.items():
        user.press(getattr(panel.tools, f"{kind}_button"))
        for corner in corners:
            user.click_in_view(corner)
    jump_to(STROKES["inside"][0])
    before = drawn(four_up[:1])
    user.press(panel.tools.refine_button)
    return screen(panel, before + drawn(four_up[:1]))


def neck(panel, four_up, _sample):
    user.click_row(panel.results.tables.views[0], 1)
    return screen(panel, drawn(four_up))


def report(panel, _four_up, _sample):
    with tempfile.TemporaryDirectory() as folder:
        page, shot = panel.logic.export(None, folder, label="Generated phantom"), Path(folder, "page.png")
        options = "--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=900,1300"
        command = ["chromium", *options, f"--screenshot={shot}", page.as_uri()]
        subprocess.run(command, check=True, capture_output=True)
        return Image.open(shot).convert("RGB").crop((0, 0, 900, 1192))


FURTHER = {
    "BrainTumorSeg": {"evaluation": evaluation, "corrections": corrections},
    "AneurysmSeg": {"aneurysm-neck": neck, "aneurysm-report": report},
}


def save(picture, path):
    """With six bits a colour, which the eye does not miss. A palette would tint the scans' greys."""
    ImageOps.posterize(picture, 6).save(path.with_suffix(".png"), optimize=True)
    print(path.with_suffix(".png"))


def main(folder=application.CHECKOUT / "docs" / "images"):
    os.environ["VTK_DEFAULT_OPENGL_WINDOW"] = "vtkOSOpenGLRenderWindow"
    standin = application.start()
    with views.four_up(VIEW_PX) as four_up:
        for module in slicer.selfTests:
            user.close_scene()
            panel = user.open_module(module)
            drawn(four_up)
            sample = panel.logic.load_sample()
            panel.logic.segment(**sample)
            save(screen(panel, drawn(four_up)), Path(folder, f"{module}-screen"))
            for name, make in FURTHER.get(module, {}).items():
                save(make(panel, four_up, sample), Path(folder, name))
    standin.quit()


if __name__ == "__main__":
    main(*sys.argv[1:])
