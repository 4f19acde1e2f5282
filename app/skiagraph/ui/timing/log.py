"""The times of a workspace's latest frames, and their export."""

import csv
import json
import math
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skiagraph.core.errors import DeviceError
from skiagraph.core.files import replacing
from skiagraph.core.timing import Recording, Span

KEPT = 300
_SETTLED_S = 0.1


@dataclass(frozen=True)
class TimedFrame:
    number: int
    shown_at: float
    spans: dict[str, Span]


@dataclass(frozen=True)
class Summary:
    typical: Span
    """The frame of median time, so that its throughput belongs to that time."""
    p95_ms: float


class TimingLog:
    def __init__(self) -> None:
        self.frames: deque[TimedFrame] = deque(maxlen=KEPT)
        self.count = 0
        self._waiting: deque[tuple[int, float, Recording]] = deque(maxlen=KEPT)

    def add(self, recording: Recording) -> None:
        self.count += 1
        self._waiting.append((self.count, time.perf_counter(), recording))

    @property
    def unread(self) -> bool:
        return bool(self._waiting)

    def read_events(self) -> None:
        """Read all frames but a newest one whose kernels may still run."""
        while len(self._waiting) > 1 or (
            self._waiting and time.perf_counter() - self._waiting[0][1] > _SETTLED_S
        ):
            number, shown_at, recording = self._waiting.popleft()
            with suppress(DeviceError):  # the events went with a lost context
                self.frames.append(TimedFrame(number, shown_at, recording.spans()))

    def clear(self) -> None:
        self.frames.clear()
        self._waiting.clear()


def series(frames: Sequence[TimedFrame]) -> dict[str, np.ndarray]:
    """Milliseconds in each frame for each name, NaN where it did not run."""
    names = dict.fromkeys(name for frame in frames for name in frame.spans)
    return {
        name: np.array([frame.spans[name].ms if name in frame.spans else math.nan for frame in frames])
        for name in names
    }


def summarise(frames: Sequence[TimedFrame], name: str) -> Summary:
    """By nearest rank, over the frames in which it ran."""
    spans = sorted((frame.spans[name] for frame in frames if name in frame.spans), key=lambda span: span.ms)
    return Summary(spans[(len(spans) - 1) // 2], spans[math.ceil(0.95 * len(spans)) - 1].ms)


def frame_rate(frames: Sequence[TimedFrame]) -> float | None:
    """Frames a second over the latest run of them, up to a second long."""
    run = [frame.shown_at for frame in frames if frames[-1].shown_at - frame.shown_at <= 1]
    return (len(run) - 1) / (run[-1] - run[0]) if len(run) > 2 else None


def write_csv(path: Path, frames: Sequence[TimedFrame]) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["frame", "shown_at_s", "name", "ms", "work", "work_unit"])
        for frame in frames:
            for span in frame.spans.values():
                work = (span.work.amount, span.work.unit) if span.work else ("", "")
                table.writerow(
                    [frame.number, f"{frame.shown_at - frames[0].shown_at:.6f}", span.name, span.ms, *work]
                )


def write_trace(path: Path, frames: Sequence[TimedFrame]) -> None:
    """Chrome's trace format, a track a name. A frame's spans are laid end to end before its showing."""
    tracks = {name: index + 1 for index, name in enumerate(series(frames))}
    events: list[dict[str, object]] = [
        {"ph": "M", "pid": 1, "tid": track, "name": "thread_name", "args": {"name": name}}
        for name, track in tracks.items()
    ]
    starts = [frame.shown_at * 1e3 - sum(span.ms for span in frame.spans.values()) for frame in frames]
    origin = min(starts, default=0)
    for frame, start in zip(frames, starts, strict=True):
        for span in frame.spans.values():
            where = {"pid": 1, "tid": tracks[span.name], "ts": (start - origin) * 1e3, "dur": span.ms * 1e3}
            events.append({"ph": "X", "name": span.name, **where, "args": {"frame": frame.number}})
            start += span.ms
    with replacing(path) as scratch:
        scratch.write_text(json.dumps({"traceEvents": events}), "utf-8")
