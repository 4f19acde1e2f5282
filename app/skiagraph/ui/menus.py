"""The menus and the tool bar."""

import html
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, get_args

from PyQt6.QtCore import QObject, QSize, Qt
from PyQt6.QtGui import QAction, QActionGroup, QKeySequence
from PyQt6.QtWidgets import QMenu, QMessageBox, QSizePolicy, QToolBar, QToolButton, QWidget

from skiagraph import __version__
from skiagraph.ui.commands import CommandList
from skiagraph.ui.displays import BEST_FIRST, MEANINGS, TITLES
from skiagraph.ui.icons import icon
from skiagraph.ui.presets import fill_presets
from skiagraph.ui.theme import Theme, apply_theme

if TYPE_CHECKING:
    from skiagraph.ui.window import MainWindow

Key = QKeySequence.StandardKey
_ABOUT = (
    f"Skiagraph {__version__}\n\n"
    "Radiographs, CT reconstruction, 3D filters, terrain shadows and fractal flames, live on the GPU.\n\n"
    "Free software under the GNU General Public License, version 3. Not a medical device."
)


class Menus(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)  # type: ignore[arg-type]
        self._window = window
        self.actions: dict[str, QAction] = {}
        """By title."""
        self._panel_commands: dict[str, list[QAction]] = {}
        self._add_file_menu(self._menu("&File"))
        self._add_edit_menu(self._menu("&Edit"))
        self._add_view_menu(self._menu("&View"))
        self._workspace_menu = self._menu("&Workspace")
        self._add_workspace_menu(self._workspace_menu)
        samples = self._menu("&Samples")
        for key, session in window.sessions.items():
            show = partial(window.documents.show_sample, key)
            self._add(samples, f"{session.engine.title} sample", show, "", key)
        self._add_help_menu(self._menu("&Help"))
        self._add_tool_bar()
        window.switched.connect(self._follow_workspace)
        window.project.attached.connect(self._follow_saving)
        window.displays.changed.connect(self._follow_display)
        for session in window.sessions.values():
            session.params_changed.connect(self._follow_session)
            session.playing_changed.connect(self._follow_session)

    def _menu(
        self, title: str, parent: QMenu | None = None, fill: Callable[[QMenu], object] | None = None
    ) -> QMenu:
        """With `fill`, the menu is filled anew each time that it opens."""
        menu = QMenu(title, self._window)
        holder = parent or self._window.menuBar()
        assert holder is not None
        holder.addMenu(menu)
        if fill:
            menu.aboutToShow.connect(menu.clear)
            menu.aboutToShow.connect(lambda: fill(menu))
        return menu

    def _add(
        self, menu: QMenu, title: str, do: Callable[[], object], keys: str | Key = "", picture: str = ""
    ) -> QAction:
        action = self.actions[title.rstrip("…")] = QAction(icon(picture), title, self._window)
        action.setShortcuts(
            QKeySequence.keyBindings(keys) if isinstance(keys, Key) else list(map(QKeySequence, keys.split()))
        )
        action.setToolTip(f"{title.rstrip('…')} ({action.shortcut().toString()})".removesuffix(" ()"))
        action.triggered.connect(lambda: do())
        menu.addAction(action)
        self._window.addAction(action)  # so that its shortcut works in full screen, without the menu bar
        return action

    def _add_switch(
        self, menu: QMenu, title: str, do: Callable[[bool], object], keys: str = "", picture: str = ""
    ) -> QAction:
        action = self._add(menu, title, lambda: do(action.isChecked()), keys, picture)
        action.setCheckable(True)
        return action

    def _add_choices(
        self, menu: QMenu, titles: dict[str, str], do: Callable, chosen: str
    ) -> dict[str, QAction]:
        group, actions = QActionGroup(self), {}
        for value, title in titles.items():
            actions[value] = self._add_switch(menu, title, lambda _, value=value: do(value))  # type: ignore[misc]
            group.addAction(actions[value])
            actions[value].setChecked(value == chosen)
        return actions

    def _add_file_menu(self, menu: QMenu) -> None:
        window, documents = self._window, self._window.documents
        self._add(menu, "Open…", documents.choose_files, Key.Open, "open")
        self._add(menu, "Open folder…", documents.choose_folder, "Ctrl+Shift+O")
        self._add(menu, "Open with options…", self._open_with_options)
        self._add(menu, "Open raw with another layout…", documents.choose_raw_file)
        self._menu("Recent", menu, self._fill_recent)
        menu.addSeparator()
        save = window.project.own_files.save
        self._saving_file = (
            self._add(menu, "Save", lambda: save(window.session.key), "", "save"),
            self._add(menu, "Save as…", lambda: save(window.session.key, ask=True)),
        )
        self._saving_project = (
            self._add(menu, "Save project", window.project.save, Key.Save, "save"),
            self._add(menu, "Save project as…", lambda: window.project.save(ask=True), "Ctrl+Shift+S"),
        )
        menu.addSeparator()
        self._add(
            menu, "Export…", lambda: window.exporter.export(window.exporter.choices()[0]), "Ctrl+E", "export"
        )
        self._exports = self._menu("Export as", menu, self._fill_exports)
        menu.addSeparator()
        self._add(menu, "Quit", window.close, "Ctrl+Q")

    def _open_with_options(self) -> None:
        """The data on show is proposed, so this also changes its channel or spacing."""
        from skiagraph.ui.questions import ask_options

        session = self._window.session
        kind = session.workspace.kind
        paths = session.source.paths if kind.options else ()
        if chosen := ask_options(paths, {**session.source.options, "kind": kind.key}, self._window):
            self._window.documents.open(*chosen)

    def _fill_recent(self, menu: QMenu) -> None:
        for path in self._window.settings.recent:
            menu.addAction(
                str(path).replace("&", "&&"), lambda path=path: self._window.documents.open([path])
            )
        if menu.isEmpty() and (nothing := menu.addAction("Nothing yet")):
            nothing.setEnabled(False)

    def _fill_exports(self, menu: QMenu) -> None:
        exporter = self._window.exporter
        for export in exporter.choices():
            title = export.title.rstrip("…").replace("&", "&&")
            menu.addAction(f"{title}…", lambda export=export: exporter.export(export))

    def _add_edit_menu(self, menu: QMenu) -> None:
        window = self._window
        self._add(menu, "Undo", lambda: window.session.undo(), Key.Undo, "undo")
        self._add(menu, "Redo", lambda: window.session.redo(), "Ctrl+Shift+Z Ctrl+Y", "redo")
        menu.addSeparator()
        self._add(menu, "Copy picture", window.exporter.copy_picture, "Ctrl+Shift+C", "copy")
        self._scripting = [
            self._add(menu, "Copy as command", window.exporter.copy_command),
            self._add(menu, "Copy view as command", lambda: window.exporter.copy_command(view=True)),
            self._add(menu, "Copy as Python", window.exporter.copy_python),
        ]
        menu.addSeparator()
        self._presets = self._menu(
            "Presets", menu, lambda presets: fill_presets(presets, window, window.session)
        )

    def _add_view_menu(self, menu: QMenu) -> None:
        window, overlay, settings = self._window, self._window.overlay, self._window.settings
        self._add(menu, "Fit", overlay.fit, "F Ctrl+0", "fit")
        self._add(menu, "Zoom in", lambda: overlay.zoom(1), "Ctrl++ Ctrl+=")
        self._add(menu, "Zoom out", lambda: overlay.zoom(-1), "Ctrl+-")
        menu.addSeparator()
        self._add_switch(menu, "Ruler and line profile", self._use_ruler, "M", "ruler")
        self._add(menu, "Pin the picture; hold C to compare", self._pin, "P", "pin")
        for title, holder, name in (
            ("Colour bar", overlay, "colour_bar"),
            ("Smooth pixels", window.canvas, "smooth"),
        ):

            def apply(on: bool, holder: object = holder, name: str = name) -> None:
                setattr(holder, name, on)
                settings.setValue(name, on)
                overlay.redraw()

            setattr(holder, name, settings.value(name, getattr(holder, name), bool))
            self._add_switch(menu, title, apply).setChecked(getattr(holder, name))
        self._add(menu, "Dismiss notices", window.notices.clear, "Esc")
        menu.addSeparator()
        for dock, keys in ((window.controls_dock, "F9"), (window.timing_dock, "F10")):
            if toggle := dock.toggleViewAction():
                toggle.setShortcut(keys)
                toggle.setIcon(icon(dock.objectName()))
                self.actions[toggle.text()] = toggle
                menu.addAction(toggle)
        self._add_switch(menu, "Full screen", self._fill_screen, "F11")
        menu.addSeparator()
        themes = {theme: f"{theme.capitalize()} theme" for theme in get_args(Theme)}
        self._add_choices(self._menu("Theme", menu), themes, self._use_theme, settings.theme)
        paths = self._menu("Display path", menu)
        titles: dict[str, str] = {name: f"{TITLES[name]}: {MEANINGS[name]}" for name in BEST_FIRST}
        self._paths = self._add_choices(paths, titles, window.displays.choose, "")
        window.status.path.setMenu(paths)

    def _use_ruler(self, on: bool) -> None:
        overlay = self._window.overlay
        overlay.ruler.on = on
        overlay.setCursor(Qt.CursorShape.CrossCursor if on else Qt.CursorShape.ArrowCursor)
        overlay.update()
        self._window.show_profile()

    def _pin(self) -> None:
        self._window.overlay.pin.take()
        self._window.show_probe("Pinned. Hold C to see this picture again.")

    def _fill_screen(self, on: bool) -> None:
        state = self._window.windowState() & ~Qt.WindowState.WindowFullScreen
        self._window.setWindowState(state | Qt.WindowState.WindowFullScreen if on else state)

    def _use_theme(self, theme: Theme) -> None:
        self._window.settings.setValue("theme", theme)
        apply_theme(theme)

    def _add_workspace_menu(self, menu: QMenu) -> None:
        window = self._window
        titles = {key: session.engine.title for key, session in window.sessions.items()}
        self._switches = self._add_choices(menu, titles, window.switch, "")
        for number, (key, action) in enumerate(self._switches.items(), 1):
            action.setIcon(icon(key))
            action.setShortcut(f"Ctrl+{number}")
            action.setToolTip(f"{action.text()} (Ctrl+{number})")
        menu.addSeparator()
        play = self._add_switch(menu, "Play", lambda on: window.session.set_playing(on), "Space", "play")
        play.toggled.connect(lambda on: play.setIcon(icon("pause" if on else "play")))

    def _add_help_menu(self, menu: QMenu) -> None:
        window, bar = self._window, self._window.menuBar()
        assert bar

        def search() -> None:
            CommandList(bar, window.controls_dock, window.panel, window).open()

        self._add(menu, "Commands and shortcuts…", search, "Ctrl+K F1")
        self._add(menu, "About Skiagraph", lambda: QMessageBox.about(window, "About Skiagraph", _ABOUT))

    def _add_tool_bar(self) -> None:
        self.tool_bar = bar = QToolBar("Tools")
        bar.setObjectName("tools")
        bar.setMovable(False)
        bar.setIconSize(QSize(18, 18))
        bar.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self._window.addToolBar(bar)
        export = QAction(icon("export"), "Export", self)
        export.setMenu(self._exports)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        named = [self.actions["Open"], export, *self._switches.values(), self.actions["Play"]]
        bar.addActions(named[:2])
        bar.addSeparator()
        bar.addActions(named[2:-1])
        bar.addSeparator()
        bar.addAction(named[-1])
        bar.addWidget(gap)
        tools = (
            "Undo",
            "Redo",
            "Fit",
            "Ruler and line profile",
            "Pin the picture; hold C to compare",
            "Timing",
        )
        bar.addActions([self.actions[title] for title in tools])
        for action in bar.actions():
            if isinstance(button := bar.widgetForAction(action), QToolButton):
                button.setAccessibleName(action.text().rstrip("…"))
                button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
                button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # each is in a menu, and Space is for playing
                if action in named:
                    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)

    def _follow_workspace(self) -> None:
        key, panel = self._window.session.key, self._window.panel
        self._switches[key].setChecked(True)
        if panel and key not in self._panel_commands:
            self._panel_commands[key] = list(panel.commands())
        for owner, commands in self._panel_commands.items():
            for command in commands:
                (self._workspace_menu.addAction if owner == key else self._workspace_menu.removeAction)(
                    command
                )
        for needs_panel in (self.actions["Export"], self._exports, self._presets):
            needs_panel.setEnabled(panel is not None)
        for action in self._scripting:
            action.setEnabled(panel is not None)
        self.actions["Copy as Python"].setVisible(self._window.session.workspace.has("copying"))
        self.actions["Play"].setVisible(bool(panel and panel.play_title))
        self.actions["Play"].setText(panel.play_title if panel and panel.play_title else "Play")
        self._follow_saving()
        self._follow_session()

    def _follow_saving(self) -> None:
        window = self._window
        title = window.panel.document_title if window.panel else ""
        for action, text in zip(self._saving_file, (f"Save {title}", f"Save {title} as…"), strict=True):
            action.setText(text)
            action.setVisible(bool(title))
        own = window.project.saves_own_file(window.session.key)
        for (save, save_as), keyed in ((self._saving_file, own), (self._saving_project, not own)):
            save.setShortcuts(QKeySequence.keyBindings(Key.Save) if keyed else [])
            save_as.setShortcut("Ctrl+Shift+S" if keyed else "")

    def _follow_session(self) -> None:
        session, play = self._window.session, self.actions["Play"]
        self.actions["Undo"].setEnabled(session.can_undo)
        self.actions["Redo"].setEnabled(session.can_redo)
        play.setChecked(session.playing)

    def _follow_display(self) -> None:
        displays, button = self._window.displays, self._window.status.path
        summary = button.fontMetrics().elidedText(displays.summary(), Qt.TextElideMode.ElideRight, 460)
        button.setText(summary.replace("&", "&&"))
        button.setToolTip(f"<p>{html.escape(displays.details()).replace(chr(10), '<br>')}</p>")
        for name in BEST_FIRST:
            self._paths[name].setChecked(name == displays.name)
            self._paths[name].setEnabled(name not in displays.obstacles)
