"""Make the aneurysm guide's pictures from the phantom: `python -m Testing.extension.aneurysm_pictures`."""

import os
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

from Testing.extension.pictures import VIEW_PX, save, screen
from Testing.standin import application, user, views


def main():
    os.environ["VTK_DEFAULT_OPENGL_WINDOW"] = "vtkOSOpenGLRenderWindow"
    standin = application.start()
    four_up = views.four_up(VIEW_PX)
    panel = user.open_module("AneurysmSeg")
    for view in four_up:
        view.picture()
    sample = panel.logic.load_sample()
    segmentation = panel.logic.segment(**sample)
    user.click_row(panel.results.tables.views[0], 1)
    save(screen("AneurysmSeg", four_up), "aneurysm-neck.png")
    with tempfile.TemporaryDirectory() as folder:
        report, shot = (
            panel.logic.export(segmentation, folder, label="Generated phantom"),
            Path(folder, "page.png"),
        )
        options = "--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=900,1300"
        subprocess.run(
            ["chromium", *options, f"--screenshot={shot}", report.as_uri()], check=True, capture_output=True
        )
        save(Image.open(shot).convert("RGB").crop((0, 0, 900, 1192)), "aneurysm-report.png")
    standin.fire("aboutToQuit()")


if __name__ == "__main__":
    main()
