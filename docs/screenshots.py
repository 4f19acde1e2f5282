"""Take the manual's screenshots of the real window: python docs/screenshots.py [FOLDER]"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageQt
from PyQt6.QtCore import Qt

from skiagraph import Volume
from skiagraph.filters.notation import parse_step
from skiagraph.jobs.projects import Source
from skiagraph.ui.bench.frame import fresh_window, sliders
from skiagraph.ui.bench.user import User, pause, wait_until
from skiagraph.workspaces.flame.panel.strip import Strip

SIZE = (1366, 768)
POSES = {"drr": {"preset": "skull-lateral"}}


def shot(user: User, key: str) -> Image.Image:
    user.switch(key)
    session, slider = user.window.session, user.control(sliders()[key]).slider
    first = session.params
    user.sweep(slider, 0.5)  # so that compiling stays out of the timing panel
    user.settle()
    user.window.timing.live.forget()
    user.sweep(slider, 2.5)
    session.set_params(first.replace(**POSES.get(key, {})))
    user.window.overlay.setFocus()
    user.settle(finished=True)
    pause(0.5)
    if strip := user.window.panel.findChild(Strip):
        wait_until(lambda: not strip.due)
    return ImageQt.fromqpixmap(user.window.grab()).convert("RGB")


def objects_shot(user: User) -> Image.Image:
    """Touching nuclei, split and measured, with the largest selected."""
    random, grid = np.random.default_rng(1), np.ogrid[:128:2, :160, :160]
    voxels = np.zeros((64, 160, 160))
    for *centre, radius, value in random.uniform((8, 8, 8, 5, 600), (120, 152, 152, 11, 1200), (70, 5)):
        squared = sum((along - at) ** 2 for along, at in zip(grid, centre, strict=True))
        voxels = np.maximum(voxels, value * (squared < radius**2))
    nuclei = Volume(random.normal(voxels + 500, 90).astype(np.uint16), (0.8e-3, 0.4e-3, 0.4e-3))
    user.window.documents.show_data("filters", nuclei, Source("Nuclei"))
    user.settle()
    panel, session = user.window.panel, user.window.session
    steps = [parse_step(text) for text in ("gaussian", "threshold", "split")]
    session.set_params(session.params.with_steps(steps).replace(compare="after"))
    panel.steps.list.setCurrentRow(1)
    user.settle(finished=True)
    panel.table.header.setSortIndicator(3, Qt.SortOrder.DescendingOrder)
    user.click(panel.table.view.viewport(), (0.3, 0.05))
    user.settle(finished=True)
    pause(0.5)
    return ImageQt.fromqpixmap(user.window.grab()).convert("RGB")


def main(folder: Path) -> None:
    width, height = SIZE
    sheet = Image.new("RGB", (2 * width + 12, 2 * height + 12), "#555a66")
    with fresh_window("auto") as user:
        user.window.resize(*SIZE)
        for index, key in enumerate(sliders()):
            picture = shot(user, key)
            picture.save(folder / f"{key}.webp", quality=88)
            sheet.paste(picture.resize(SIZE), (index % 2 * (width + 12), index // 2 * (height + 12)))
        objects_shot(user).save(folder / "objects.webp", quality=88)
    sheet.thumbnail((1920, 1920), Image.Resampling.LANCZOS)
    sheet.save(folder / "workspaces.webp", quality=88)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "pictures")
