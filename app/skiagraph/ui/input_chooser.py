"""Choosing the file of a further input, such as labels."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QFileDialog, QGridLayout, QPushButton, QWidget

from skiagraph.core.errors import ParameterError, collecting_notes
from skiagraph.core.params import Params, specs
from skiagraph.core.questions import Question, asking
from skiagraph.jobs.inputs import NamedInput, named_input
from skiagraph.ui.host import Host
from skiagraph.ui.session import Session
from skiagraph.ui.settings import Settings
from skiagraph.ui.status import Line


class InputChooser(QWidget):
    """A file is used only once it has been read, and `check(input, data)` has not raised.

    `resets` are values for the fields that depend on which file it is. It hides while it has no effect.
    """

    def __init__(
        self,
        session: Session,
        host: Host,
        field: str,
        check: Callable[[Any, Any], object] = lambda loaded, data: None,
        resets: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self._session, self._host, self._field = session, host, field
        self._check, self._resets = check, resets or {}
        self._what = what = self._input.mark.name
        self.choose, self.remove = QPushButton(f"Load {what}…"), QPushButton("Remove")
        params: Params = session.params
        self._spec, self._had_effect = specs(type(params))[field], True
        self.choose.setToolTip(self._spec.help)
        self.remove.setToolTip(f"Do without the {what}")
        self.with_options = QPushButton("With options…")
        self.with_options.setToolTip("Load a file or a folder, and say how it is read")
        self._name = Line(f"File of the {what}")
        self.grid = QGridLayout(self)
        self.grid.setContentsMargins(0, 4, 0, 0)
        for place, widget in enumerate((self.choose, self.with_options, self._name, self.remove)):
            self.grid.addWidget(widget, *divmod(place, 2))
        self.with_options.setVisible(bool(self._input.reading_options))
        self.choose.clicked.connect(self.load)
        self.with_options.clicked.connect(self.load_with_options)
        self.remove.clicked.connect(lambda: session.set(**self._changes(None, {})))
        session.params_changed.connect(self._show_name)
        self._show_name()

    @property
    def has_effect(self) -> bool:
        return self._spec.only is None or self._spec.only.test(self._session.params)

    @property
    def _input(self) -> NamedInput:
        return named_input(self._session.params, self._field)

    def _changes(self, name: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
        holder = self._input.mark.options
        return {self._field: name, **({holder: options} if holder else {}), **self._resets}

    def _show_name(self) -> None:
        name = getattr(self._session.params, self._field)
        self._name.set_text(Path(name or "").name)
        for widget in (self.remove, self._name):
            widget.setVisible(name is not None)
        if self.has_effect != self._had_effect:  # to be shown before it has a parent would make it a window
            self._had_effect = self.has_effect
            self.setVisible(self._had_effect)

    def load(self) -> None:
        if name := QFileDialog.getOpenFileName(self, f"Load {self._what}", str(Settings().folder))[0]:
            self._read(name, {})

    def load_with_options(self) -> None:
        from skiagraph.ui.questions import ask_options

        current = self._input
        if answer := ask_options([current.path] if current.path else [], current.options, self, of=current):
            (path, *others), options = answer
            if others:
                raise ParameterError(f"Choose one file for the {self._what}, or the folder of several.")
            self._read(str(path), options)

    def _read(self, name: str, options: dict[str, Any]) -> None:
        session, data, changes = self._session, self._session.data, self._changes(name, options)
        before, wanted = self._input, named_input(session.params.replace(**changes), self._field)

        def try_it() -> Question | None:
            try:
                with asking(True), collecting_notes():  # the frame loop shows them
                    self._check(wanted.load(), data)
            except Question as question:
                return question
            return None

        def use(question: Question | None) -> None:
            from skiagraph.ui.questions import ask

            if session.data is not data:
                return
            if question is None:
                session.set(**changes)
                if wanted == before:  # it may have been edited since
                    session.reload_inputs()
            elif answer := ask(question, self):
                if answer.pop("kind", wanted.kind.key) != wanted.kind.key:
                    raise ParameterError(f"The {self._what} must be {wanted.kind.name}.")
                self._read(name, options | answer)

        self._host.run(f"Reading {self._what}", try_it, use)
