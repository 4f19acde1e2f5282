"""A searchable list of every command in the menus, with its shortcut, and of the panel's controls."""

from collections.abc import Iterator
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction, QKeyEvent, QKeySequence
from PyQt6.QtWidgets import (
    QDialog,
    QHeaderView,
    QLineEdit,
    QMenuBar,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from skiagraph.ui import actions
from skiagraph.ui.controls.form import Control
from skiagraph.ui.controls.section import Section, reveal


def commands(menu: QWidget, trail: str = "") -> Iterator[tuple[str, QAction]]:
    for action in menu.actions():
        if action.isSeparator() or not (action.isEnabled() and action.isVisible()):
            continue
        title = trail + action.text().replace("&&", "\0").replace("&", "").replace("\0", "&")
        if inner := action.menu():
            inner.aboutToShow.emit()  # some are filled only then
            yield from commands(inner, f"{title} › ")
        else:
            yield title, action


def controls(holder: QWidget, trail: str = "Controls › ") -> Iterator[tuple[str, QWidget]]:
    """The sections and controls that have an effect, folded or not."""
    for child in holder.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly):
        if child.isWindow() or (child.isHidden() and not isinstance(holder, Section)):
            continue
        if isinstance(child, Control):
            yield trail + child.spec.label, child
        elif isinstance(child, Section):
            yield (title := trail + child.heading.accessibleName()), child
            yield from controls(child, f"{title} › ")
        else:
            yield from controls(child, trail)


def _go_to(dock: QWidget, widget: QWidget) -> None:
    dock.show()
    if isinstance(widget, Section):
        widget.heading.setChecked(True)
    reveal(widget)
    editors = (one for one in widget.findChildren(QWidget) if one.isVisible() and one.isEnabled())
    if editor := next((one for one in editors if one.focusPolicy() & Qt.FocusPolicy.TabFocus), None):
        editor.setFocus(Qt.FocusReason.TabFocusReason)


class CommandList(QDialog):
    def __init__(self, bar: QMenuBar, dock: QWidget, panel: QWidget | None, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Commands and shortcuts")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(560, 440)
        self._commands = list(commands(bar))
        for title, widget in controls(panel) if panel else ():
            self._commands.append((title, actions.action(self, title, partial(_go_to, dock, widget))))
        self.search, self.list = QLineEdit(), QTreeWidget()
        self.search.setPlaceholderText("Type to search commands and controls")
        self.search.setAccessibleName("Search")
        self.list.setAccessibleName("Commands")
        self.list.setColumnCount(2)
        self.list.setRootIsDecorated(False)
        self.list.setHeaderHidden(True)
        if header := self.list.header():
            header.setStretchLastSection(False)
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
            header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        column = QVBoxLayout(self)
        column.addWidget(self.search)
        column.addWidget(self.list)
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._run)
        self.list.itemActivated.connect(self._run)
        self._filter("")

    def _filter(self, text: str) -> None:
        self.list.clear()
        self._matches = [
            pair for pair in self._commands if all(w in pair[0].lower() for w in text.lower().split())
        ]
        for title, action in self._matches:
            keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
            self.list.addTopLevelItem(QTreeWidgetItem([title, keys]))
        self.list.setCurrentItem(self.list.topLevelItem(0))

    def _run(self) -> None:
        index = self.list.currentIndex().row()
        if index >= 0 and self.isVisible():
            action = self._matches[index][1]
            self.accept()
            action.trigger()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.search.hasFocus():
            self.list.keyPressEvent(event)
        else:
            super().keyPressEvent(event)
