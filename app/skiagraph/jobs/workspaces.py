"""The record of a workspace, and finding those in `workspaces/`. Help reads them, so nothing here is slow."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skiagraph.core.render import Engine
    from skiagraph.files.kinds import Kind


@dataclass(frozen=True)
class Workspace:
    """Each package in `workspaces/` holds one, as `WORKSPACE`. Its modules are the workspace's parts.

    `panel` has `PANEL`, `exporter` has `EXPORTER`, and `command` has `add_arguments` and `run`.
    Optional are `marks` with `paint`, `copying` with `command` and `python`, and `bench` with `run`.
    """

    key: str
    """Names that package, and the engine's."""
    data: str
    """The package that defines the kind of data that it opens."""
    command: str
    summary: str
    """What the command does."""
    dragged: str = ""
    """The control that the window's benchmarks drag."""
    tools: tuple[tuple[str, str], ...] = ()
    """Further commands, with what they do. Each has a part `command_NAME`, and may have `bench_NAME`."""
    window_benchmarks: tuple[str, ...] = ()
    """Further benchmarks, which need a display. Each is a part named `bench_NAME`."""

    @property
    def engine(self) -> "Engine":
        """It is a part of the workspace if it needs another engine, as a sample may."""
        return import_module(f"skiagraph.{'workspaces.' * self.has('engine')}{self.key}.engine").ENGINE

    @property
    def kind(self) -> "Kind":
        from skiagraph.files.kinds import kind_in

        return kind_in(self.data)

    def has(self, part: str) -> bool:
        return find_spec(f"skiagraph.workspaces.{self.key}.{part}") is not None

    def part(self, name: str) -> Any:
        return import_module(f"skiagraph.workspaces.{self.key}.{name}")


def workspaces() -> dict[str, Workspace]:
    keys = import_module("skiagraph.workspaces").KEYS
    return {key: workspace(key) for key in keys}


def workspace(key: str) -> Workspace:
    return import_module(f"skiagraph.workspaces.{key}").WORKSPACE


def engine(key: str) -> "Engine":
    return workspace(key).engine


def kinds() -> dict[str, "Kind"]:
    """Those that a workspace opens, by key."""
    return {one.kind.key: one.kind for one in workspaces().values()}
