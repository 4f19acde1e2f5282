"""Zarr stores, channels and times in the window."""

import numpy as np
import zarr
from PyQt6.QtCore import QMimeData, QPointF, Qt, QUrl
from PyQt6.QtGui import QDropEvent

from skiagraph.jobs.job import load_source
from skiagraph.ui.bench.user import wait_until
from skiagraph.ui.frame_chooser import FrameChooser
from skiagraph.ui.questions.dialog import number_field


def test_another_channel_and_time_keep_the_parameters_and_their_history(start, tmp_path):
    frames = np.random.default_rng(0).integers(0, 255, (3, 2, 8, 9, 10), np.uint8)
    zarr.create_array(path := tmp_path / "a.zarr", data=frames, attributes={"element_size_um": [4, 1, 1]})
    user = start("filters")
    session = user.window.session
    chooser = FrameChooser(session, user.window, user.window)
    assert chooser.isHidden()
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(f"{path}/")])
    user.on_dialog(lambda dialog: dialog.accept())
    keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, dropped, *keys))
    wait_until(lambda: session.source.name == path.name)
    session.set(z=2)
    params = session.params
    chooser.channel.setCurrentIndex(1)
    chooser.time.setValue(2)  # while the channel is being read
    wait_until(lambda: session.data.time == 2 and not session.stale)
    assert np.array_equal(session.data.data, frames[2, 1]) and not chooser.isHidden()
    assert session.params == params and session.can_undo
    assert np.array_equal(load_source("filters", session.source).data, frames[2, 1])


def test_a_spacing_is_shown_and_typed_in_any_unit(qapp):
    field = number_field("Spacing", 0.004407, 1e-9, 1e6, "mm")
    assert field.text() == "4.407 µm"
    field.lineEdit().setText("0,4um")
    assert field.value() == 0.0004
