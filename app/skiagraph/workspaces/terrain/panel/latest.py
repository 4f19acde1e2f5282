"""A slow result that follows the settings."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from PyQt6.QtCore import QObject

from skiagraph.core.errors import collecting_notes
from skiagraph.ui.host import Host
from skiagraph.ui.signals import signal
from skiagraph.ui.timers import delay

T = TypeVar("T")
_RETRY_MS = 100


class Latest(QObject, Generic[T]):
    """One job runs at a time, none starts while `busy()`, and one that is out of date is cancelled."""

    changed = signal()
    """A job has ended, with a result or without."""
    _ended = signal()

    def __init__(self, host: Host, title: str, busy: Callable[[], bool] = bool) -> None:
        super().__init__()
        self._host, self._title, self._busy = host, title, busy
        self.result: T | None = None
        self._key: object = None
        self._work: Callable[[], T] | None = None
        self._task: Any = None
        self._timer = delay(self, 0, self._start)
        self._ended.connect(self._end)

    @property
    def pending(self) -> bool:
        return bool(self._work or self._task)

    def want(self, key: object, work: Callable[[], T] | None) -> None:
        """`work` runs on a thread, unless it was wanted for this key already."""
        if key != self._key:
            self._key, self._work, self.result = key, work, None
            if self._task:
                self._task.progress.cancel()
            self._timer.start(0)

    def forget(self) -> None:
        self.want(None, None)

    def _start(self) -> None:
        key, work = self._key, self._work
        if work is None:
            return
        if self._task or self._busy():
            self._timer.start(_RETRY_MS)
            return

        def run() -> T:
            try:
                with collecting_notes():  # frames and exports tell the same
                    return work()
            finally:
                self._ended.emit()

        def done(result: T) -> None:
            if key == self._key:
                self.result = result
                self.changed.emit()

        self._work, self._task = None, self._host.run(self._title, run, done)

    def _end(self) -> None:
        self._task = None
        self.changed.emit()
