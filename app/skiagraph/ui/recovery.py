"""A copy of unsaved work on disk, which only a crash leaves behind. It includes data that is in no file."""

import secrets
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QLockFile, QObject

from skiagraph.core.errors import SkiagraphError, collecting_notes
from skiagraph.core.folders import config_folder
from skiagraph.core.progress import Progress, watching
from skiagraph.jobs.inputs import files_named
from skiagraph.jobs.keeping import keep_beside, kept_as
from skiagraph.jobs.projects import SUFFIX, Project, Source, save_project
from skiagraph.ui.made_inputs import Made, with_files
from skiagraph.ui.signals import signal
from skiagraph.ui.timers import delay

_DELAY_MS = 2000

Work = tuple[Project, Mapping[str, Any], Made]
"""With each workspace's data, and the further inputs that no file holds."""


def _lock(copy: Path) -> QLockFile:
    lock = QLockFile(str(copy.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # stale only when its process is gone, however old it is
    return lock


def _remove(copy: Path, but: Collection[Path] = ()) -> None:
    """The copy with its data."""
    for path in copy.parent.glob(f"{copy.stem}.*"):
        if path not in but and path.suffix != ".lock":
            with suppress(OSError):
                path.unlink()


class Recovery(QObject):
    failed = signal(str)

    def __init__(self, parent: QObject, unsaved: Callable[[], Work | None]) -> None:
        super().__init__(parent)  # type: ignore[arg-type]
        self.path = config_folder("recovery", secrets.token_hex(8) + SUFFIX)
        self._held = {self.path: _lock(self.path)}
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="skiagraph-recovery")
        self._unsaved, self._timer = unsaved, delay(self, _DELAY_MS, self.write_now)
        self._progress = Progress()
        self._kept: dict[str, tuple[Any, Source]] = {}
        self._made: dict[str, Path] = {}
        self._spent: list[Path] = []
        self._has_failed = False
        with suppress(OSError):
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._held[self.path].tryLock(0)

    def left_by_a_crash(self) -> Path | None:
        """The newest copy whose window is gone. It is ours until we close."""
        with suppress(OSError):
            for copy in sorted(
                self.path.parent.glob(f"[!.]*{SUFFIX}"), key=lambda path: -path.stat().st_mtime
            ):
                if (lock := _lock(copy)).tryLock(0):
                    self._held[copy] = lock
                    return copy
        return None

    def owns(self, source: Source) -> bool:
        return source.kept and self.holds(source.paths[0])

    def holds(self, path: Path) -> bool:
        return path.parent == self.path.parent.resolve()

    def supersede(self, copy: Path) -> None:
        """A crash's copy is open again. It goes once this window's own copy holds the work."""
        self._spent.append(copy)
        self.schedule()

    def discard(self, copy: Path) -> None:
        _remove(copy)

    def schedule(self) -> None:
        if not (self._timer.isActive() or self._progress.cancelled):
            self._timer.start()

    def write_now(self) -> Future[None]:
        return self._writer.submit(self._write, self._unsaved(), [*self._spent])

    def _write(self, work: Work | None, spent: list[Path]) -> None:
        try:
            with watching(self._progress), collecting_notes():
                needed = self._save(*work) if work else []
        except (OSError, SkiagraphError) as error:
            if not self._has_failed:
                self.failed.emit(f"Unsaved work would not outlast a crash. {error}")
            self._has_failed = True
            return
        self._kept = {key: kept for key, kept in self._kept.items() if kept[1].paths[0] in needed}
        self._made = {name: path for name, path in self._made.items() if path in needed}
        for copy in (self.path, *spent):
            _remove(copy, but=needed)

    def _save(self, project: Project, data: Mapping[str, Any], made: Made) -> list[Path]:
        workspaces, written = dict(project.workspaces), [self.path]
        for key, saved in project.workspaces.items():
            if saved.source.unstored:
                if self._kept.get(key, [None])[0] is not data[key]:
                    self._kept[key] = data[key], keep_beside(self.path, key, data[key], saved.source.name)
                workspaces[key] = kept_as(key, self._kept[key][1], data[key], saved)
                written += workspaces[key].source.paths
            workspaces[key] = with_files(workspaces[key], made, self.path, self._made)
            written += files_named(workspaces[key].params).values()
        save_project(self.path, Project(project.shown, workspaces))
        return written

    def close(self) -> None:
        self._progress.cancel()
        self._timer.stop()
        self._writer.shutdown(cancel_futures=True)
        for copy in (self.path, *self._spent):
            _remove(copy)
        for lock in self._held.values():
            lock.unlock()
