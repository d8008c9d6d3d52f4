"""Make the picture of docs/corrections.md: `python -m Testing.extension.correction_picture`."""

import os

import numpy as np

from neurospine import brain
from NeuroSpineLib.scene.views import jump_to
from Testing.extension.pictures import PANEL_PX, VIEW_PX, save, screen
from Testing.shapes import ellipsoid
from Testing.standin import application, user, views

STROKES = {
    "inside": [(20, -8, 14.5), (30, -12, 14.5), (41, -7, 14.5)],
    "outside": [(18, 52, 14.5), (34, 52, 14.5)],
}


def main():
    os.environ["VTK_DEFAULT_OPENGL_WINDOW"] = "vtkOSOpenGLRenderWindow"
    standin = application.start()
    four_up = views.four_up(VIEW_PX)
    panel = user.open_module("BrainTumorSeg")
    for view in four_up:
        view.picture()
    sample, masks = panel.logic.load_sample(), brain.phantom().masks
    missed, excess = (
        ellipsoid(masks["WT"].grid, (r,) * 3, at) for r, at in ((22, (30, -22, 14.5)), (14, (26, 46, 14.5)))
    )
    wrong = brain.BrainResult.from_masks(masks | {"WT": (masks["WT"] - missed) | excess | masks["TC"]})
    panel.logic.add_result(wrong, {name: sample[name] for name in ("flair", "t1", "t1c", "t2")}, np.eye(4))
    user.wait_until_idle()
    for kind, corners in STROKES.items():
        user.press(getattr(panel.tools, f"{kind}_button"))
        for corner in corners:
            user.click_in_view(corner)
    user.fold(panel.apply_button)
    user.wait_until_idle()
    jump_to(STROKES["inside"][0])
    stroked = four_up[0].picture()
    user.press(panel.tools.refine_button)
    user.wait_until_idle()
    picture = screen("BrainTumorSeg", [])
    picture.paste(stroked, (PANEL_PX, 0))
    picture.paste(four_up[0].picture(), (PANEL_PX, VIEW_PX))
    save(picture.crop((0, 0, PANEL_PX + VIEW_PX, 2 * VIEW_PX)), "corrections.png")
    standin.fire("aboutToQuit()")


if __name__ == "__main__":
    main()
