"""Every workspace as it opens, on one sheet for the README."""

from PIL import Image

from skiagraph.ui.bench.frame import sliders
from skiagraph.ui.bench.user import pause, wait_until
from skiagraph.workspaces.flame.panel.strip import Strip

POSES = {"drr": {"preset": "skull-lateral"}}
WIDTH, GAP = 1800, 8


def walk(user):
    pictures = []
    for key in user.window.sessions:
        with user.step(f"Open {key}"):
            user.switch(key)
        pictures.append(_picture(user, key))
    sheet, top = Image.new("RGB", (WIDTH, WIDTH), "#555a66"), 0
    for row in (pictures[:-2], pictures[-2:]):
        width = (WIDTH + GAP) // len(row) - GAP
        height = width * row[0].height // row[0].width
        for place, picture in enumerate(row):
            sheet.paste(picture.resize((width, height), Image.LANCZOS), (place * (width + GAP), top))
        top += height + GAP
    sheet.crop((0, 0, WIDTH, top - GAP)).save(user.output / "workspaces.webp", quality=80, method=6)


def _picture(user, key):
    session = user.window.session
    first = session.params
    if name := sliders().get(key):
        slider = user.control(name).slider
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
    return user.grab()
