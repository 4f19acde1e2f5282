"""The window's work as a project: what is unsaved, saving it, and getting it back after a crash."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PyQt6.QtCore import QObject

from skiagraph.jobs import projects
from skiagraph.jobs.inputs import given_inputs
from skiagraph.jobs.keeping import keep_beside, kept_as
from skiagraph.jobs.projects import Project, Saved, Source
from skiagraph.ui.dialogs import Button, agrees, ask_save_path, confirm
from skiagraph.ui.made_inputs import with_files
from skiagraph.ui.own_files import OwnFiles
from skiagraph.ui.recovery import Recovery, Work
from skiagraph.ui.signals import signal

if TYPE_CHECKING:
    from skiagraph.ui.window import MainWindow

_LEFT_BY_A_CRASH = "Skiagraph ended last time with unsaved work."


class OpenProject(QObject):
    attached = signal()
    """What Save writes may have changed."""

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)  # type: ignore[arg-type]
        self._window, self._sessions = window, window.sessions
        self.path: Path | None = None
        """Where Save writes."""
        self.from_script: object = None
        """Data that a script still holds, so closing the window does not lose it."""
        self._clean: dict[str, Saved] = {}
        self.own_files = OwnFiles(window, self._file_saved)
        self.recovery = Recovery(self, lambda: self._work() if self._unsaved() else None)
        self.recovery.failed.connect(window.notify)
        for session in self._sessions.values():
            session.data_changed.connect(lambda key=session.key: self._data_changed(key))
            session.params_changed.connect(self._changed)
        window.switched.connect(self._changed)

    def snapshot(self, keys: Sequence[str] | None = None) -> Project:
        sessions = [self._sessions[key] for key in keys or self._sessions]
        saved = {s.key: Saved(s.params, s.source) for s in sessions if s.data is not None}
        return Project(self._window.session.key, saved)

    def _unsaved(self, keys: Sequence[str] | None = None) -> bool:
        return any(self._differs(key, saved) for key, saved in self.snapshot(keys).workspaces.items())

    def _differs(self, key: str, saved: Saved) -> bool:
        if self.saves_own_file(key) and key in self.own_files.current and not saved.source.unstored:
            return self._window.panels[key].is_edited
        return saved != self._clean.get(key)

    def saves_own_file(self, key: str) -> bool:
        """Whether Save writes this workspace's own kind of file, and not a project."""
        panel = self._window.panels.get(key)
        return bool(panel and panel.document_title and (not self.path or self.own_files.path(key)))

    def _file_saved(self, key: str) -> None:
        self._clean[key] = Saved(self._sessions[key].params, self._sessions[key].source)
        self._changed()
        self.attached.emit()

    def _work(self) -> Work:
        made = {name: one for session in self._sessions.values() for name, one in session.made.items()}
        return self.snapshot(), {key: session.data for key, session in self._sessions.items()}, made

    def _data_changed(self, key: str) -> None:
        # Merely looking at a file leaves nothing to save.
        session = self._sessions[key]
        self.own_files.current.add(key)
        if not session.source.unstored or session.data is self.from_script:
            self._clean[key] = Saved(session.params, session.source)

    def _changed(self) -> None:
        session, window = self._window.session, self._window
        name = session.source.name + " (in no file)" * session.source.unstored
        names = [name, *([self.path.stem] if self.path else [])]
        title = " — ".join(names).replace("[*]", "[*][*]") + "[*] — Skiagraph"
        if title != window.windowTitle():
            window.setWindowTitle(title)
        if not (session.moving and window.isWindowModified()):
            window.setWindowModified(self._unsaved())
        self.recovery.schedule()

    def attach(self, path: Path | None) -> None:
        self.path = path
        self.own_files.current.clear()
        self._changed()
        self.attached.emit()

    def save(self, then: Callable[[], object] | None = None, *, ask: bool = False) -> None:
        path = self.path
        if ask or path is None:
            proposal = path or self._window.settings.folder / self._window.session.source.name.split(".")[0]
            path = ask_save_path(
                self._window, "Save project", proposal, {projects.SUFFIX: "Skiagraph project"}
            )
        if path is None:
            return
        (project, data, made), elsewhere = self._work(), path != self.path

        def write() -> dict[str, Saved]:
            kept = dict(project.workspaces)
            for key, saved in project.workspaces.items():
                if saved.source.unstored or (saved.source.kept and elsewhere):
                    kept[key] = kept_as(
                        key, keep_beside(path, key, data[key], saved.source.name), data[key], saved
                    )
                kept[key] = with_files(kept[key], made, path, {})
            projects.save_project(path, Project(project.shown, kept))
            return kept

        def written(kept: dict[str, Saved]) -> None:
            still_open = [key for key in kept if self._sessions[key].data is data[key]]
            for key in still_open:
                session, saved, before = self._sessions[key], kept[key], project.workspaces[key].params
                session.source, self._clean[key] = saved.source, saved
                # What the new file could not hold went into the parameters, and the next save needs it.
                session.set(**{name: new for name, new in saved.params if new != getattr(before, name)})
            self._window.settings.add_recent(path)
            self.attach(path if len(still_open) == len(kept) else None)
            if then:
                then()

        self._window.run(f"Saving {path.name}", write, written, writes=True)

    def may_discard(self, retry: Callable[[], object], keys: Sequence[str] | None = None) -> bool:
        """Ask about unsaved work. If the user saves it, this says no, and `retry` follows the save."""
        unsaved = [key for key in keys or self._sessions if self._unsaved([key])]
        own = [key for key in unsaved if self.own_files.path(key)]
        questions: list[tuple[str, Callable[..., None]]] = [
            (f"Save the changes to {self._sessions[key].source.name}?", partial(self.own_files.save, key))
            for key in own
        ]
        if unsaved != own:
            questions.append(("Save the workspaces as a project first?", self.save))
        for question, save in questions:
            text, buttons = f"{question} Otherwise your changes are lost.", Button.Save | Button.Discard
            answer = confirm(self._window, "Unsaved work", text, buttons | Button.Cancel, Button.Save)
            if answer == Button.Save:
                save(retry)
            if answer != Button.Discard:
                return False
        return True

    def may_quit(self, retry: Callable[[], object]) -> bool:
        if task := next((task for task in self._window.tasks.unfinished if task.writes), None):
            text = f"{task.title} has not finished. Cancel that and quit?"
            if not agrees(self._window, "Still writing", text):
                return False
        return self.may_discard(retry)

    # After a crash.

    def offer_recovery(self, recover: Callable[[Path], object]) -> None:
        if left := self.recovery.left_by_a_crash():
            offers = {"Recover": lambda: recover(left), "Discard": lambda: self._discard_recovery(left)}
            self._window.notices.add(_LEFT_BY_A_CRASH, offers=offers, sticky=True)

    def _discard_recovery(self, copy: Path) -> None:
        if agrees(self._window, "Unsaved work", "Delete the work that was unsaved last time?"):
            self.recovery.discard(copy)
            self._window.notices.remove(_LEFT_BY_A_CRASH)

    def recovered(self, copy: Path, whole: bool) -> None:
        self._clean.clear()
        for session in self._sessions.values():
            if self.recovery.owns(session.source):
                session.source = Source(session.source.name)
            for one in given_inputs(session.params):
                if one.path and self.recovery.holds(one.path):  # a file that is about to go
                    session.apply(session.params.replace(**{one.field: session.name_made(one.load())}))
        if whole:
            self.recovery.supersede(copy)
            self._window.notices.remove(_LEFT_BY_A_CRASH)
        self.attach(None)
