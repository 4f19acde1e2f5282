"""From a command's arguments to its jobs and the names of their files."""

import argparse
import glob
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from skiagraph.cli.catalogue import catalogue
from skiagraph.cli.inputs import reading_options
from skiagraph.cli.options import flag, given
from skiagraph.cli.sweeping import INPUT, Sweeper
from skiagraph.core.errors import FileError, ParameterError, SkiagraphError, note
from skiagraph.core.files import reading
from skiagraph.core.inputs import report_input, status_of
from skiagraph.core.params import Params
from skiagraph.core.progress import report
from skiagraph.jobs.batches import naming
from skiagraph.jobs.batches.manifest import NAME, Manifest, Output
from skiagraph.jobs.batches.stamps import is_among, plain
from skiagraph.jobs.batches.sweeps import MOST_ROWS, Row
from skiagraph.jobs.copying.packed import unpack
from skiagraph.jobs.exporter import View, exporter_for
from skiagraph.jobs.job import Job, load_source
from skiagraph.jobs.paper import page
from skiagraph.jobs.projects import DATA, SAMPLE, SUFFIX, Source, holds_project, load_project, spoken
from skiagraph.jobs.workspaces import engine

_PARTS = ".parts"


class BadInput(SkiagraphError):
    """One input is at fault, and a batch goes on without it."""


@dataclass(frozen=True)
class Invocation:
    """What a command makes its parameters from."""

    workspace: str
    args: argparse.Namespace
    saved: Mapping[str, Any]
    """The workspace's parameters, as far as a project or --packed gives them."""
    values: Mapping[str, str]
    """Those of the sweeps."""
    suffix: str
    viewing: bool
    source: Source
    data: Callable[[], Any]
    """Reads the input."""

    def options(self, *, always: Collection[str] = ()) -> dict[str, Any]:
        """Those that were given, by field. What only changes a view needs one, unless it counts `always`."""
        declared = catalogue(self.workspace)["options"]
        options = given(self.args, declared)
        for name in options:
            if declared[name].get("view_only") and not self.viewing and name not in always:
                raise ParameterError(f"{flag(name)} only changes the picture that --view writes.")
        return options | self._inputs()

    def _inputs(self) -> dict[str, Any]:
        options = {}
        for name, named in catalogue(self.workspace)["inputs"].items():
            file, reading = getattr(self.args, name), reading_options(self.args, of=named["name"])
            if reading and not (file or self.saved.get(name)):
                raise ParameterError(
                    f"There are options for reading {named['name']}, but no {flag(named['name'])} FILE."
                )
            if file:
                options[name] = file
            if (file or reading) and (holder := named["options_field"]):
                # A project's options are for its own file.
                options[holder] = dict({} if file else self.saved.get(holder, {})) | reading
        return options

    def params(self, options: Mapping[str, Any] | None = None, model: type[Params] | None = None) -> Any:
        """The saved values, with the options over them. Only an option is a mistake if it has no effect."""
        options = self.options() if options is None else options
        params = (model or exporter_for(self.workspace).settings).create(**{**self.saved, **options})
        params.check_effect(options, flag)
        return params


Settings = Callable[[Invocation], Params | Mapping[int, Params]]
"""A command's parameters; or several by their numbers, such as the frames of an animation."""


@dataclass
class Plan:
    outputs: list[Output] = field(default_factory=list)
    is_batch: bool = True
    folder: Path = Path()
    bad_inputs: list[str] = field(default_factory=list)
    tables: dict[Path, dict[Path, dict[str, str]]] = field(default_factory=dict)
    """Each is joined from some of the outputs, whose rows get these further columns."""


@dataclass(frozen=True)
class _Item:
    job: Job
    values: dict[str, str]
    row: int
    part: int | None


@dataclass(frozen=True)
class _Target:
    """An output as the command names it."""

    path: Path
    suffix: str

    def is_joined(self, args: argparse.Namespace) -> bool:
        """Whether it is a table whose name does not tell the batch's jobs apart."""
        fields = naming.fields_in(str(self.path))
        shared = (args.each and INPUT not in fields) or ((args.sweep or args.table) and not fields)
        return self.suffix in args.joined and bool(shared)

    def written(self, args: argparse.Namespace) -> Path:
        """The rows of a joined table are kept for each job, so that a rerun does only what is new."""
        parts = self.path.with_name(f".{self.path.name}{_PARTS}") / f"{{input}}-{{number}}{self.suffix}"
        return parts if self.is_joined(args) else self.path


class Planner:
    def __init__(self, args: argparse.Namespace, workspace: str, settings: Settings) -> None:
        self._args, self._workspace, self._settings = args, workspace, settings
        self._suffix = self._choose_suffix()
        self._movie = self._suffix in catalogue(workspace)["movies"]
        if self._movie and args.further:
            raise ParameterError(f"A movie is written alone. Leave out {args.further[0]}, or the movie.")
        self._targets = [
            _Target(args.output, self._suffix),
            *(_Target(p, p.suffix.lower()) for p in args.further),
        ]
        self._last_read: tuple[Source, Any] | None = None
        self._saved: dict[str, Any] = {}
        self._lacking: set[str] = set()
        self._source = self._start()
        if args.packed:
            self._saved |= unpack(args.packed)

    def _choose_suffix(self) -> str:
        known, name = catalogue(self._workspace), self._args.output.name
        viewing = self._args.view or any(text.startswith("view=") for text in self._args.sweep or ())
        allowed = [*([".png"] if viewing else known["formats"]), *known["movies"]]
        if not (matches := [suffix for suffix in allowed if name.lower().endswith(suffix)]):
            hint = " A .png needs --view." if name.lower().endswith(".png") else ""
            raise FileError(
                f"{name or 'OUT'} must end in one of {', '.join(allowed)}: the suffix picks the format.{hint}"
            )
        return max(matches, key=len)

    def _start(self) -> Source | None:
        """The input that stands on the command line, or in its project."""
        if "" in self._args.input:
            raise ParameterError("The input's name is empty.")
        paths = tuple(map(Path, self._args.input))
        if len(paths) > 1 and (project := next((p for p in paths if p.suffix == SUFFIX), None)):
            raise ParameterError(f"{project} names its own input. For its settings on others, give --each.")
        self._from_project = len(paths) == 1 and _is_project(paths[0])
        if self._from_project:
            held = load_project(paths[0]).workspaces
            # What was written for a project is its only copy, whichever workspace shows it.
            report_input(*(path for one in held.values() if one.source.kept for path in one.source.paths))
            saved = held.get(self._workspace)
            if saved is None:
                raise FileError(
                    f"{paths[0].name} holds nothing of the {engine(self._workspace).title} workspace."
                )
            saved = saved.given(DATA, self._args.data) if self._args.data else saved
            self._saved, self._lacking = dict(saved.params.__dict__), set(saved.lacking)
            return SAMPLE if self._args.sample else saved.source
        if self._args.data:
            raise ParameterError("--data goes with a project, or with a picture exported by the window.")
        if paths and self._args.sample:
            raise ParameterError(f"Give either {paths[0]} or --sample.")
        return SAMPLE if self._args.sample else Source(paths[0].name, paths) if paths else None

    def read(self, source: Source) -> Any:
        if self._last_read is None or self._last_read[0] != source:
            self._last_read = None
            try:
                self._last_read = source, load_source(self._workspace, source)
            except SkiagraphError as error:
                self._last_read = source, BadInput(str(error))
        if isinstance(self._last_read[1], BadInput):
            raise self._last_read[1]
        return self._last_read[1]

    def plan(self) -> Plan:
        args, plan = self._args, Plan()
        declared = catalogue(self._workspace)["options"]
        sweeper = Sweeper(args, {name: one.get("default") for name, one in declared.items()} | self._saved)
        rows = sweeper.rows()
        swept = bool(args.sweep or args.table)
        items = []
        for source, number, row in self._crossed(rows):
            report()
            try:
                items += self._items(sweeper.applied(row), source, number, row)
            except BadInput as error:
                if not (args.each or INPUT in row.values):
                    raise
                plan.bad_inputs += [str(error)] * (str(error) not in plan.bad_inputs)
            except ParameterError as error:
                raise ParameterError(f"{row.origin}: {error}" if row.origin else str(error)) from None
            if len(items) > MOST_ROWS:
                raise ParameterError(f"A batch can have {MOST_ROWS:,} outputs, and this has more.")
        several = swept or any(item.part is not None for item in items)
        if self._movie and not (several or args.each):
            raise ParameterError("A movie needs several frames: give it a --sweep, a --table or --each.")
        per_input = any("{input}" in str(target.path) for target in self._targets)
        plan.is_batch = several or bool(args.each or args.scheduler) or per_input
        if not plan.is_batch:
            plan.outputs = [
                Output(one.path, [self._job(items[0], one, one.path)], {}) for one in self._targets
            ]
        else:
            self._last_read = None
            # Without other frames, a movie goes through the inputs.
            fields = [INPUT] * bool(args.each and (several or not self._movie))
            fields += ["number"] * (several and not self._movie)
            named = [self._named(items, target, fields, swept, plan) for target in self._targets]
            # Those of one job follow each other, so that they can share their work.
            plan.outputs = [output for outputs in zip(*named, strict=True) for output in outputs]
            plan.folder = self._folder
            self._mention_leftovers(plan)
        return plan

    @property
    def _folder(self) -> Path:
        """That of a batch's manifest."""
        return naming.fixed_folder(self._targets[0].written(self._args))

    def _job(self, item: _Item, target: _Target, path: Path) -> Job:
        view = item.job.view if target is self._targets[0] else None
        return replace(item.job, view=view, output=None if self._movie else path)

    @cached_property
    def _made_before(self) -> dict[Path, list[Path]]:
        """Earlier outputs whose names fit this batch's, each with its inputs."""
        tests = [naming.could_name(one.written(self._args), one.suffix) for one in self._targets]
        made = Manifest(self._folder).made()
        return {path: inputs for path, inputs in made.items() if any(fits(path) for fits in tests)}

    def _mention_leftovers(self, plan: Plan) -> None:
        others = self._made_before.keys() - {plain(output.path) for output in plan.outputs}
        if left := sorted(path for path in others if status_of(path) and path.parent.suffix != _PARTS):
            note(f"Outputs of an earlier run are left beside these: {_some(left)}.")

    def _each(self) -> list[Path]:
        """A wildcard also catches what this batch made of the other inputs, with any voxels beside it."""
        given = (one for path in _expanded(self._args.each) for one in self._args.inputs_in(path))
        paths = {plain(path): path for path in given if path.name != NAME}
        made = {path for path, inputs in self._made_before.items() if paths.keys() & set(inputs)}
        made |= {_table_of(path) for path in made if path.parent.suffix == _PARTS}
        if own := [path for path in paths if is_among(path, made)]:
            note(f"Outputs of this batch are left out of its inputs: {_some(own)}.")
        for path in own:
            del paths[path]
        return list(paths.values())

    def _crossed(self, rows: list[Row]) -> Iterator[tuple[Source, int, Row]]:
        each, listed = self._args.each, INPUT in rows[0].values
        standing = self._source is not None and (self._args.sample or not self._from_project)
        if bool(each) + listed + standing + bool(self._args.data) > 1:
            raise ParameterError(
                "Give the input in one way only: by name, --sample, --data, --each or a table's column."
            )
        if not (each or listed or self._source):
            raise ParameterError(
                f"There is no input: name a file, or give --sample (see `{self._args.parser.prog} --help`)."
            )
        for named in self._source.paths if self._source and not (each or listed) else ():
            with reading(named, "an input"):  # before a batch makes its folders
                named.stat()
        files = self._each() if each else [None]
        if (count := len(files) * len(rows)) > MOST_ROWS:
            raise ParameterError(f"A batch can have {MOST_ROWS:,} outputs, and this has {count:,}.")
        for path in files:
            for number, row in enumerate(rows):
                file = Path(row.values[INPUT]) if listed else path
                source = self._source if file is None else Source(file.name, (file,))
                assert source
                yield source, number, row

    def _items(self, args: argparse.Namespace, source: Source, number: int, row: Row) -> list[_Item]:
        for name in self._lacking:
            if source.unstored if name == DATA else not getattr(args, name):
                option = next(one.option_strings[0] for one in args.parser._actions if one.dest == name)
                raise FileError(
                    f"{args.input[0]} does not say where its {spoken(name)} is, and the window has not "
                    f"opened the like on this computer. Name it with {option}."
                )
        if options := reading_options(args):
            if source.sample:
                raise ParameterError("The sample is no file, so options for reading one mean nothing for it.")
            source = replace(source, options={**source.options, **options})
        view = self._view(args)
        found = self._settings(
            Invocation(
                self._workspace,
                args,
                self._saved,
                row.values,
                self._suffix,
                bool(view),
                source,
                lambda: self.read(source),
            )
        )
        parts: Mapping[Any, Params] = found if isinstance(found, Mapping) else {None: found}
        return [
            _Item(Job(self._workspace, source, params, view), row.values, number, part)
            for part, params in parts.items()
        ]

    def _view(self, args: argparse.Namespace) -> View | None:
        dpi = args.dpi if args.views else None  # a command without views may have a --dpi of its own
        options = page(args.view_size, dpi) | {"region": args.region, "marks": args.marks}
        options = {name: value for name, value in options.items() if value is not None}
        if args.view and not self._movie and self._suffix != ".png":
            raise ParameterError("A view is written as a .png or as a movie.")
        if args.view or self._movie:
            pane = args.views[args.view] if args.view else catalogue(self._workspace)["panes"][0]
            exporter_for(self._workspace).check(view := View.create(pane=pane, **options))
            return view
        if options:
            raise ParameterError(
                "--view-size, --dpi, --marks and --region only change the picture that --view writes."
            )
        return None

    def _named(
        self, items: list[_Item], target: _Target, fields: list[str], swept: bool, plan: Plan
    ) -> list[Output]:
        pattern = naming.with_fields(target.written(self._args), target.suffix, fields)
        joined = target.is_joined(self._args)
        inputs = naming.input_names(item.job.source.paths[0] for item in items if item.job.source.paths)
        numbers, counts = [], dict[object, int]()
        for item in items:
            paths = item.job.source.paths if self._args.each else None
            counts[paths] = counts.get(paths, -1) + 1
            numbers.append(item.row if item.part is None else counts[paths] if swept else item.part)
        digits = max(4, len(str(max(numbers, default=0))))
        files: dict[str, tuple[Path, list[_Item]]] = {}
        for item, number in zip(items, numbers, strict=True):
            paths = item.job.source.paths
            values = {"number": f"{number:0{digits}}"} | item.values
            values[INPUT] = inputs[paths[0]] if paths else "sample"
            path = Path(naming.filled(str(pattern), values, for_file=True))
            if joined:
                own = {INPUT: values[INPUT]} if self._args.each or INPUT in item.values else {}
                plan.tables.setdefault(_table_of(path), {})[path] = own | item.values | own
            # Many disks ignore case.
            sharing = files.setdefault(str(path).lower(), (path, []))[1]
            sharing.append(item)
            if len(sharing) > 1 and not self._movie:
                raise ParameterError(f"Two outputs would both be {path}. Put {{number}} or {{input}} in OUT.")
        outputs = []
        for path, group in files.values():
            jobs = [self._job(item, target, path) for item in group]
            common = {k: v for k, v in group[0].values.items() if all(i.values[k] == v for i in group)}
            outputs.append(Output(path, jobs, common))
        return outputs


def _table_of(part: Path) -> Path:
    return part.parent.with_name(part.parent.stem.removeprefix("."))


def _some(paths: list[Path]) -> str:
    return paths[0].name + f" and {len(paths) - 1:,} more" * (len(paths) > 1)


def _expanded(paths: list[Path]) -> Iterator[Path]:
    """Windows' shells pass wildcards on as they are."""
    for path in paths:
        matches = [] if status_of(path) else sorted(glob.glob(str(path)))  # noqa: PTH207 (may be absolute)
        yield from map(Path, matches or [str(path)])


def _is_project(path: Path) -> bool:
    try:
        return holds_project(path)
    except (OSError, FileError):  # the reader will say what is wrong with it
        return False
