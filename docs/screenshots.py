"""Take the manual's screenshots of the real window: python docs/screenshots.py [FOLDER]"""

import sys
from pathlib import Path

from PIL import Image, ImageQt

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


def main(folder: Path) -> None:
    width, height = SIZE
    sheet = Image.new("RGB", (2 * width + 12, 2 * height + 12), "#555a66")
    with fresh_window("auto") as user:
        user.window.resize(*SIZE)
        for index, key in enumerate(sliders()):
            picture = shot(user, key)
            picture.save(folder / f"{key}.webp", quality=88)
            sheet.paste(picture.resize(SIZE), (index % 2 * (width + 12), index // 2 * (height + 12)))
    sheet.thumbnail((1920, 1920), Image.Resampling.LANCZOS)
    sheet.save(folder / "workspaces.webp", quality=88)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "pictures")
