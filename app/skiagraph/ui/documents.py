"""Opening data and projects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PyQt6.QtCore import QObject
from PyQt6.QtWidgets import QFileDialog

from skiagraph.core.errors import collecting_notes
from skiagraph.core.files import PathLike
from skiagraph.core.inputs import collecting_inputs
from skiagraph.core.params import Params
from skiagraph.core.questions import Question
from skiagraph.jobs import projects
from skiagraph.jobs.opening import Opened, open_file
from skiagraph.jobs.projects import SAMPLE, Project, Saved, Source
from skiagraph.jobs.reopening import as_read, load_data, relocated
from skiagraph.jobs.workspaces import kinds

if TYPE_CHECKING:
    from skiagraph.ui.window import MainWindow


@dataclass(frozen=True)
class _Loaded:
    """Data that is ready to be shown, by workspace, and what its reader had to say."""

    workspaces: Mapping[str, tuple[Any, Saved]]
    notes: Sequence[str] = ()


class Documents(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)  # type: ignore[arg-type]
        self._window, self._sessions = window, window.sessions
        self._latest: dict[str, int] = {}  # for each workspace, the newest request for other data
        self._requests = 0
        self._project = window.project
        self._project.offer_recovery(lambda copy: self.open_project(copy, recovered=True))

    # Data.

    def choose_files(self) -> None:
        filters = ["All files (*)", *(f"{kind.title} ({kind.patterns})" for kind in kinds().values())]
        filters += [f"Projects (*{projects.SUFFIX} *.png)"]
        folder = str(self._window.settings.folder)
        self.open(QFileDialog.getOpenFileNames(self._window, "Open", folder, ";;".join(filters))[0])

    def choose_raw_file(self) -> None:
        """For a raw file whose remembered layout was wrong."""
        title, folder = "Open a raw file with another layout", str(self._window.settings.folder)
        if name := QFileDialog.getOpenFileName(self._window, title, folder)[0]:
            self.open([name], afresh=True)

    def choose_folder(self) -> None:
        title = "Open a folder of DICOM files, slices or projections, or a Zarr store"
        if folder := QFileDialog.getExistingDirectory(self._window, title, str(self._window.settings.folder)):
            self.open([folder])

    def open(
        self, names: Sequence[PathLike], options: Mapping[str, Any] | None = None, *, afresh: bool = False
    ) -> None:
        """Load files into every workspace of their kind. Until that has worked, nothing changes."""
        paths, answers = tuple(Path(name).absolute() for name in names), dict(options or {})
        panel = self._window.panel
        if not paths or (panel and not (answers or afresh) and panel.takes(paths)):
            return
        in_use = {key: session.params for key, session in self._sessions.items()}
        request = self._request()

        def load() -> Any:
            if projects.holds_project(paths[0]):
                return None
            try:
                with collecting_inputs() as inputs, collecting_notes() as notes:
                    opened = open_file(paths, afresh=afresh, ask=True, **answers)
            except Question as question:
                return question
            source = as_read(Source(opened.name, paths, answers | {"kind": opened.kind}), inputs)
            in_kind = {key: in_use[key] for key in self._keys_for(opened.kind)}
            return _Loaded(self._adapted(in_kind, opened.data, source), notes)

        def loaded(result: Any) -> None:
            if result is None:
                self.open_project(paths[0])
            elif isinstance(result, Question):
                from skiagraph.ui.questions import ask

                if (more := ask(result, self._window)) is not None:
                    self.open(paths, answers | more, afresh=afresh)
            else:
                self._show(request, result)
                self._window.settings.add_recent(paths[0])

        self._window.run(f"Opening {paths[0].name}", load, loaded)

    def show_sample(self, key: str) -> None:
        self._show_made([key], self._sessions[key].engine.sample, SAMPLE)

    def show_data(
        self, key: str, data: Any, source: Source, then: Callable[[], object] = lambda: None
    ) -> None:
        self._show_made([key], lambda: data, source, then)

    def show_opened(self, opened: Opened) -> None:
        """Data from a script, in every workspace of its kind."""
        self._project.from_script = opened.data
        self._show_made(self._keys_for(opened.kind), lambda: opened.data, Source(opened.name))

    def _show_made(
        self,
        keys: Sequence[str],
        make: Callable[[], Any],
        source: Source,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        in_use, request = {key: self._sessions[key].params for key in keys}, self._request()

        def show(loaded: _Loaded) -> None:
            if self._show(request, loaded, retry=lambda: show(loaded)):
                then()

        self._window.run(
            f"Opening {source.name}", lambda: _Loaded(self._adapted(in_use, make(), source)), show
        )

    def _keys_for(self, kind: str) -> list[str]:
        return [key for key, session in self._sessions.items() if session.workspace.kind.key == kind]

    def _adapted(
        self, in_use: Mapping[str, Params], data: Any, source: Source
    ) -> dict[str, tuple[Any, Saved]]:
        """On a worker: how each of these workspaces first shows the data."""
        return {
            key: (data, Saved(self._sessions[key].engine.adapt(params, data), source))
            for key, params in in_use.items()
        }

    def _request(self) -> int:
        self._requests += 1
        return self._requests

    def _show(
        self,
        request: int,
        loaded: _Loaded,
        key: str | None = None,
        retry: Callable[[], object] | None = None,
    ) -> bool:
        """Whether it was shown. A slow file does not replace a later one, and unsaved work is asked about."""
        wanted = [name for name in loaded.workspaces if self._latest.get(name, 0) < request]
        if not (wanted and self._project.may_discard(retry or (lambda: self._show(request, loaded)), wanted)):
            return False
        self._window.notices.clear()
        for name in wanted:
            data, saved = loaded.workspaces[name]
            if self._sessions[name].data is not None and not saved.source.unstored:
                self._project.path = None  # this is other work, which Save must not write over the project
            self._latest[name] = request
            self._sessions[name].load(data, saved.params, saved.source)
        shown = self._window.session.key
        self._window.switch(key or (shown if shown in wanted else wanted[0]))
        for text in loaded.notes:
            self._window.notify(text)
        return True

    # Projects.

    def open_project(self, path: Path, *, recovered: bool = False) -> None:
        request = self._request()

        def locate(project: Project) -> None:
            found = relocated(project, self._ask_where)
            self._window.run(f"Opening {path.name}", lambda: load(found), lambda data: show(found, data))

        def load(project: Project) -> _Loaded:
            with collecting_notes() as notes:
                return _Loaded(load_data(project), notes)

        def show(found: Project, loaded: _Loaded) -> None:
            # A save on the way may change this very project, so it is read again.
            if not self._show(
                request, loaded, found.shown, lambda: self.open_project(path, recovered=recovered)
            ):
                return
            # Where a sample stands in, neither Save nor recovery may drop the path of the real data.
            whole = all(self._sessions[key].source == one.source for key, one in found.workspaces.items())
            if recovered:
                self._project.recovered(path, whole)
            else:
                self._project.attach(path if whole and path.suffix.lower() == projects.SUFFIX else None)
                self._window.settings.add_recent(path)

        self._window.run(f"Opening {path.name}", lambda: projects.load_project(path), locate)

    def _ask_where(self, what: str, is_folder: bool) -> list[Path]:
        title, folder = f"Where is {what}?", str(self._window.settings.folder)
        if is_folder:
            names = [QFileDialog.getExistingDirectory(self._window, title, folder)]
        else:
            names = QFileDialog.getOpenFileNames(self._window, title, folder)[0]
        return [Path(name) for name in names if name]
