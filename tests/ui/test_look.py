"""Every workspace on a small screen, by keyboard and for a screen reader; and comparing methods."""

import numpy as np
import pytest
from PyQt6.QtCore import QEvent, Qt
from PyQt6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QCheckBox,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QScrollBar,
    QTabBar,
    QWidget,
)

from skiagraph import Volume
from skiagraph.jobs.methods import methods_of
from skiagraph.jobs.projects import Source
from skiagraph.ui.bench.user import pause
from skiagraph.ui.controls import Control, Section
from skiagraph.workspaces import KEYS
from skiagraph.workspaces.filters.panel.step_list import StepList
from window_tester import Button, press

INPUTS = (QAbstractButton, QAbstractItemView, QAbstractSlider, QAbstractSpinBox, QComboBox, QLineEdit)
LAPTOP = (1366, 700)  # 768, less a task bar and a title bar


def inputs_of(panel):
    def is_part_of_another(widget):
        return isinstance(widget, QScrollBar | QHeaderView) or isinstance(widget.parent(), (*INPUTS, QTabBar))

    found = (widget for widget in panel.findChildren(QWidget) if isinstance(widget, INPUTS))
    return [w for w in found if w.isVisible() and w.isEnabled() and not is_part_of_another(w)]


@pytest.mark.parametrize("key", KEYS)
def test_on_a_laptop_nothing_is_clipped_and_every_input_has_a_name_and_takes_the_keyboard(start, key):
    window = start(key, "cpu", LAPTOP).window
    for section in window.panel.findChildren(Section):
        section.heading.setChecked(True)
    for _ in range(8):  # each layout tells its parent in a later turn of the event loop
        pause(0.01)
    assert (window.width(), window.height()) == LAPTOP
    assert window.stage.width() * window.stage.height() > 0.45 * LAPTOP[0] * LAPTOP[1]
    assert window.findChild(QScrollArea, key).horizontalScrollBar().maximum() == 0
    assert window.status.probe.shown == window.panel.hint
    inputs = inputs_of(window.panel)
    assert len(inputs) > 10
    for widget in inputs:
        name = widget.accessibleName() or (widget.text() if isinstance(widget, QAbstractButton) else "")
        assert name, widget
        assert widget.focusPolicy().value & Qt.FocusPolicy.TabFocus.value, name
        if isinstance(widget, QPushButton | QCheckBox):
            assert widget.width() >= widget.fontMetrics().horizontalAdvance(widget.text()) + 6, name
    for control in window.panel.findChildren(Control):
        assert control.spec.help, control.spec.name
        assert control.fields or not control.slider


@pytest.mark.parametrize("key", KEYS)
def test_comparing_methods_lists_each_with_its_time_and_difference(start, backend, display, key, tmp_path):
    if backend == "cpu" and key != "terrain":
        pytest.skip("one workspace is enough where it is slow")
    user = start(key, display)
    comparison = user.window.timing.comparison
    user.window.timing.setCurrentWidget(comparison)
    user.click(comparison.button)
    user.settle()
    items = map(comparison.table.topLevelItem, range(comparison.table.topLevelItemCount()))
    rows = [[item.text(column) for column in range(5)] for item in items]
    assert tuple(row[0] for row in rows) == methods_of(user.params)
    timed = [row for row in rows if row[1]]
    assert len(timed) >= 3
    assert min(float(row[2]) for row in timed) == 1
    assert timed[0][3] == "in use"
    assert all(0 <= float(row[3]) < float("inf") for row in timed[1:])
    # Exact shadows do no fixed amount of work, so they have no rate.
    rated = next(row for row in timed if row[0] == "scan") if key == "terrain" else timed[0]
    assert backend == "cpu" or "% of the" in rated[4]


def test_a_panel_that_is_left_half_built_is_finished_for_the_data_of_that_time(start, fifth_workspace):
    user = start("ripples", "cpu")
    window, session = user.window, user.window.sessions["filters"]
    session.load(Volume(np.zeros((4, 5, 6), np.uint8)), session.params, Source("first"))
    window.switch("filters")
    while not window.findChild(StepList):
        QApplication.processEvents()
    assert window.panel is None
    user.switch("ripples")
    user.on_dialog(press(Button.Discard))
    window.send("filters", Volume(np.ones((30, 5, 6), np.uint8)), "second")
    user.settle()
    assert len(window.findChildren(StepList)) == 1
    assert (user.control("z").slider.span.high, user.control("z").fields[0].value()) == (29, 15)
    assert (user.picture() == 1).all()


def test_on_a_denser_screen_the_picture_gets_more_pixels(start, monkeypatch):
    user = start("terrain", "cpu", (800, 520))
    user.settle(finished=True)
    rows = len(user.picture())
    monkeypatch.setattr(user.window.canvas.native, "devicePixelRatioF", lambda: 2.0)
    QApplication.sendEvent(user.window.stage, QEvent(QEvent.Type.DevicePixelRatioChange))
    user.settle(finished=True)
    assert len(user.picture()) == pytest.approx(2 * rows, abs=2)
