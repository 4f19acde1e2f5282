"""Prints, as JSON, the OpenGL and the display path that the window would get. `doctor` runs it in a process
of its own, since a broken driver can end that."""

import json

from PyQt6.QtCore import QEventLoop, Qt, QTimer

from skiagraph.ui.application import application
from skiagraph.ui.displays import Displays
from skiagraph.ui.frames import FrameLoop
from skiagraph.view.canvas import Canvas


def probe() -> dict[str, object]:
    application()
    canvas = Canvas()
    canvas.native.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    canvas.native.show()
    if not canvas.native.isValid():
        raise SystemExit("Qt could not create an OpenGL context")
    loop, waiting = FrameLoop(canvas), QEventLoop()
    displays = Displays(loop, "auto")
    displays.changed.connect(waiting.quit)
    QTimer.singleShot(0, displays.start)
    waiting.exec()
    loop.close()
    return {
        "opengl": canvas.describe(),
        "path": displays.name,
        "route": displays.route,
        "reason": displays.reason,
    }


if __name__ == "__main__":
    print(json.dumps(probe()))
