"""Getting pictures and films out of the window."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PyQt6.QtCore import QObject
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QApplication, QCheckBox, QComboBox, QDialog, QFormLayout

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import check_replaceable, replacing
from skiagraph.core.inputs import Inputs, sparing, status_of
from skiagraph.core.pictures import SOFTWARE
from skiagraph.jobs import movies
from skiagraph.jobs.embedding import embed_state
from skiagraph.jobs.exporter import View, export, exporter_for, exporting
from skiagraph.jobs.inputs import given_inputs
from skiagraph.jobs.paper import PAPERS, PRINT_DPI, page
from skiagraph.jobs.projects import Saved
from skiagraph.ui.controls import NumberField
from skiagraph.ui.dialogs import agrees, ask_save_path, ok_or_cancel
from skiagraph.ui.panel import Export, Movie

if TYPE_CHECKING:
    from skiagraph.ui.window import MainWindow


class ExportActions(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)  # type: ignore[arg-type]
        self._window = window

    def choices(self) -> list[Export]:
        """The workspace's own exports, its films, a print, and the view as it is."""
        panel = self._window.panel
        if panel is None:
            return []
        return [
            *panel.exports(),
            *(self._film(movie, panel.view()) for movie in panel.movies()),
            *([self._print(panel.view())] if self._window.session.workspace.has("marks") else []),
            self._view(),
        ]

    def export(self, export: Export) -> None:
        window = self._window
        chosen = export.options() if export.options else export
        if chosen is None:
            return
        session = window.session
        key, saved, kept = session.key, Saved(session.params, session.source), session.kept_inputs.copy()
        stem = f"{window.session.source.name.split('.')[0]} {chosen.title.rstrip('…')}".lower()
        proposal = window.settings.folder / "-".join("".join(c if c.isalnum() else " " for c in stem).split())
        path = ask_save_path(window, f"Export: {chosen.title.rstrip('…')}", proposal, chosen.formats)
        if path is None:
            return
        numbered = chosen.formats.get(path.suffix.lower()) == movies.FORMATS[".png"]
        first = movies.frame_path(path, 0) if numbered else path
        if (
            numbered
            and first.exists()
            and not agrees(window, "Export", f"Replace the frames from {first.name} on?")
        ):
            return
        window.settings.folder = path.parent
        inputs = {file for one in window.sessions.values() for file in one.inputs}
        inputs -= set(session.source.paths if chosen.saves else ())

        def write() -> None:
            before = status_of(path)
            with sparing(Inputs(*inputs)):
                check_replaceable(first)
                chosen.write(path)
            if path.suffix.lower() == ".png" and status_of(path) != before:  # frames have names of their own
                embed_state(path, key, saved, kept)

        window.run(
            f"Exporting {path.name}", write, lambda _: window.show_probe(f"Exported {path}"), writes=True
        )

    def _picture(self) -> QImage:
        return self._window.stage.grab().toImage()

    def copy_picture(self) -> None:
        if clipboard := QApplication.clipboard():
            clipboard.setImage(self._picture())
            self._window.show_probe("Copied the picture")

    def copy_command(self, *, view: bool = False) -> None:
        """A command that writes the workspace's result, or else a pane's picture as it is shown."""
        from skiagraph.jobs.copying import as_command
        from skiagraph.jobs.copying.shells import OWN_SHELL, needs_powershell

        self._require_files()
        session, panel = self._window.session, self._window.panel
        shown = panel.view() if view and panel else None
        line = as_command(session.key, session.source, session.params, session.data, view=shown)
        self._copy(
            line, "command for PowerShell, not cmd.exe" if needs_powershell(line, OWN_SHELL) else "command"
        )

    def copy_python(self) -> None:
        from skiagraph.jobs.copying import as_python

        self._require_files()
        session = self._window.session
        self._copy(as_python(session.key, session.source, session.params, session.data), "script")

    def _require_files(self) -> None:
        session = self._window.session
        for one in given_inputs(session.params):
            if str(one.path) in session.made:
                raise ParameterError(
                    f"No file holds the {one.mark.name} yet. Save the project, which writes them to one."
                )

    def _copy(self, text: str, what: str) -> None:
        if clipboard := QApplication.clipboard():
            clipboard.setText(text)
            self._window.show_probe(f"Copied the {what}")

    def _view(self) -> Export:
        def take() -> Export:
            image = self._picture()
            image.setText("Software", SOFTWARE)

            def write(path: Path) -> None:
                with replacing(path) as scratch:
                    if not image.save(str(scratch)):
                        raise OSError("the picture could not be stored")

            return Export(title, formats, write)

        title, formats = "View as on screen", {".png": "PNG picture"}
        return Export(title, formats, lambda path: take().write(path), take)

    def _print(self, shown: View) -> Export:
        session = self._window.session
        job = session.key, session.data, session.params, self._window.backend
        kept = session.kept_inputs.copy()

        def sized(answer: dict[str, Any]) -> Export:
            exporter_for(job[0]).check(view := shown.replace(**answer))
            return Export("Print…", {".png": "PNG picture"}, partial(export, *job, view=view, kept=kept))

        def ask() -> Export | None:
            dialog = PrintDialog(self._window)
            accepted = dialog.exec()
            dialog.deleteLater()
            return sized(dialog.answer()) if accepted else None

        return replace(sized(page("A4", PRINT_DPI)), options=ask)

    def _film(self, movie: Movie, shown: View) -> Export:
        session, backend = self._window.session, self._window.backend
        key, data, params, kept = session.key, session.data, session.params, session.kept_inputs.copy()

        def sized(width: int, height: int, seconds: float, marks: bool = True) -> Export:
            count = max(1, round(seconds * movies.FRAMES_PER_SECOND))
            view = shown.replace(size=(width, height), marks=marks)

            def write(path: Path) -> None:
                with exporting(key, data, params, backend, kept) as exporter:
                    movies.write_movie(path, exporter.film(movie.params_at, count, view))

            return Export(f"Movie: {movie.title}", movies.FORMATS, write)

        def ask() -> Export | None:
            dialog = MovieDialog(self._window, movie)
            accepted = dialog.exec()
            dialog.deleteLater()
            return sized(*dialog.answer(), dialog.marks.isChecked()) if accepted else None

        usual = sized(1280, 720, movie.seconds)
        return Export(usual.title, usual.formats, usual.write, ask)


class PrintDialog(QDialog):
    def __init__(self, parent: "MainWindow") -> None:
        super().__init__(parent)
        self.setWindowTitle("Print")
        self.paper, self.dpi = QComboBox(), NumberField(48, 2400, "dpi", whole=True)
        self.sides = [NumberField(16, 1_000_000, "px", whole=True) for _ in range(2)]
        self.paper.addItems([*PAPERS, "Other size"])
        self.paper.setCurrentText("A4")
        self.dpi.setValue(PRINT_DPI)
        form, titles = QFormLayout(self), ("Paper", "Resolution", "Largest width", "Largest height")
        for title, field in zip(titles, (self.paper, self.dpi, *self.sides), strict=True):
            field.setAccessibleName(title)
            form.addRow(title, field)
        form.addRow(ok_or_cancel(self))
        self.paper.currentTextChanged.connect(self._follow_paper)
        self.dpi.valueChanged.connect(self._follow_paper)
        self._follow_paper()

    def _follow_paper(self) -> None:
        for field, pixels in zip(self.sides, self.answer()["size"], strict=True):
            field.setEnabled(self.paper.currentText() not in PAPERS)
            field.setValue(pixels)

    def answer(self) -> dict[str, Any]:
        paper, typed = self.paper.currentText(), tuple(int(field.value()) for field in self.sides)
        return page(paper if paper in PAPERS else typed, self.dpi.value())


class MovieDialog(QDialog):
    def __init__(self, parent: "MainWindow", movie: Movie) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Movie: {movie.title}")
        self.fields = {
            "Largest width": (NumberField(16, 7680, "px", whole=True), 1280),
            "Largest height": (NumberField(16, 4320, "px", whole=True), 720),
            "Length": (NumberField(0.1, 600, "s"), movie.seconds),
        }
        form = QFormLayout(self)
        for title, (field, value) in self.fields.items():
            field.setValue(value)
            field.setAccessibleName(title)
            form.addRow(title, field)
        self.marks = QCheckBox("With legends and captions")
        self.marks.setChecked(True)
        if parent.session.workspace.has("marks"):
            form.addRow(self.marks)
        form.addRow(ok_or_cancel(self))

    def answer(self) -> tuple[int, int, float]:
        width, height, seconds = (field.value() for field, _ in self.fields.values())
        return int(width), int(height), seconds
