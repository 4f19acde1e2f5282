"""Saving a workspace's edits into the file that was opened, where that kind of file can hold them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from skiagraph.core.errors import FileError
from skiagraph.core.files import check_replaceable, free_name
from skiagraph.core.inputs import Inputs
from skiagraph.jobs.projects import Source
from skiagraph.jobs.reopening import as_read
from skiagraph.ui.dialogs import Button, ask_save_path, confirm
from skiagraph.ui.worker import Task

if TYPE_CHECKING:
    from skiagraph.ui.window import MainWindow


class OwnFiles:
    def __init__(self, window: "MainWindow", saved: Callable[[str], object]) -> None:
        self._window, self._saved = window, saved
        self.current: set[str] = set()
        """The workspaces whose edits began from their data as it is. Those of a project or a picture may be
        older than the file, and must not replace it unasked."""
        self._writing = False
        self._waiting: Callable[[], object] | None = None

    def path(self, key: str) -> Path | None:
        """The file that Save replaces, if there is just one that can take the whole document."""
        panel, paths = self._window.panels.get(key), self._window.sessions[key].source.paths
        fits = panel and len(paths) == 1 and paths[0].suffix.lower() in panel.document_formats
        return paths[0] if fits and key in self.current else None

    def save(self, key: str, then: Callable[[], object] | None = None, *, ask: bool = False) -> None:
        window, session = self._window, self._window.sessions[key]
        if self._writing:  # or the file would seem changed by another program
            self._waiting = lambda: self.save(key, then, ask=ask)
            return
        data, path = session.data, self._ask_name(key) if ask else self._target(key)
        if path is None or session.data is not data:
            return
        document = window.panels[key].document()

        def write() -> Source:
            document.write(path)
            return as_read(Source(path.name, (path,), {"kind": session.workspace.kind.key}), Inputs(path))

        def written(source: Source) -> None:
            window.settings.add_recent(path)
            window.show_probe(f"Saved {path}")
            if session.data is data:
                session.source = source
                self.current.add(key)
                document.saved()
                self._saved(key)

        def finished(task: Task) -> None:
            waiting, self._waiting, self._writing = self._waiting, None, False
            if task.error:
                window.faults.handle(task.error)
            elif not task.stopped:
                written(task.result)
                if following := waiting or then:
                    following()

        self._writing = True
        window.tasks.start(f"Saving {path.name}", write, finished, writes=True)

    def _target(self, key: str) -> Path | None:
        window = self._window
        if (path := self.path(key)) is None:
            return self._ask_name(key)
        try:
            check_replaceable(path)
        except FileError as error:
            window.notify(f"{error} Save under another name.")
            return self._ask_name(key)
        now = Inputs(path).versions.get(path)
        if now in (None, window.sessions[key].source.read.get(path)):
            return path
        text = (
            f"{path.name} has changed on disk since it was read. Replace it, and lose those changes? "
            "No saves under another name."
        )
        answer = confirm(window, "Changed on disk", text, Button.Yes | Button.No | Button.Cancel, Button.No)
        return path if answer == Button.Yes else self._ask_name(key) if answer == Button.No else None

    def _ask_name(self, key: str) -> Path | None:
        window, panel, source = self._window, self._window.panels[key], self._window.sessions[key].source
        beside = source.paths[0] if source.paths and not source.kept else window.settings.folder / source.name
        proposal = free_name(beside.with_suffix(next(iter(panel.document_formats))))
        path = ask_save_path(window, f"Save {panel.document_title}", proposal, panel.document_formats)
        return path and path.absolute()
