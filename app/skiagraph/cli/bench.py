"""`skiagraph bench`: run benchmarks, and print their rows."""

import argparse
import json
import platform
import sys
from dataclasses import asdict
from importlib import import_module
from typing import TYPE_CHECKING

from skiagraph.cli.options import add_backend
from skiagraph.cli.terminal import warn
from skiagraph.cli.window import has_display, require_window_libraries
from skiagraph.core.errors import ParameterError, SkiagraphError
from skiagraph.jobs.workspaces import workspaces

if TYPE_CHECKING:
    from skiagraph.jobs.bench.measure import Row


def _window_jobs() -> dict[str, str]:
    """The module of each benchmark that needs a display."""
    own = {
        name: f"skiagraph.workspaces.{key}.bench_{name}"
        for key, one in workspaces().items()
        for name in one.window_benchmarks
    }
    return {"frame": "skiagraph.ui.bench.frame", "window": "skiagraph.ui.bench.window", **own}


def _jobs() -> dict[str, str]:
    own = {key: f"skiagraph.workspaces.{key}.bench" for key, one in workspaces().items() if one.has("bench")}
    own |= {
        name: f"skiagraph.workspaces.{key}.bench_{name}"
        for key, one in workspaces().items()
        for name, _ in one.tools
        if one.has(f"bench_{name}")
    }
    return {
        **own,
        "loading": "skiagraph.jobs.bench.loading",
        "whole": "skiagraph.jobs.bench.whole",
        **_window_jobs(),
    }


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help_text = f"any of {', '.join(_jobs())}; all by default. {', '.join(_window_jobs())} need a display"
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=help_text)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--quick", action="store_true", help="tiny sizes: shows that it runs, not how fast")
    add_backend(parser)


def run(args: argparse.Namespace) -> None:
    from skiagraph.core.parallel import thread_count
    from skiagraph.device import card, choose_backend

    if unknown := [job for job in args.jobs if job not in _jobs()]:
        raise ParameterError(f"There is no benchmark {unknown[0]!r}. Choose from {', '.join(_jobs())}.")
    jobs = args.jobs or list(_jobs())
    if windowed := [job for job in jobs if job in _window_jobs()]:
        if has_display():
            require_window_libraries()
        elif args.jobs:
            raise SkiagraphError(f"The benchmark {windowed[0]} opens a window, and there is no display.")
        else:
            warn(f"There is no display, so these are left out: {', '.join(windowed)}.")
            jobs = [job for job in jobs if job not in windowed]
    backend = choose_backend(args.backend)
    hardware = card().name if backend == "cuda" else f"{platform.machine()} CPU, {thread_count()} threads"
    table = sys.stderr if args.json else sys.stdout
    caution = ", with sizes too small for the figures to mean anything" if args.quick else ""
    print(hardware + caution, file=table)
    results: dict[str, list[Row]] = {}
    for job in jobs:
        print(f"\n{job}", file=table, flush=True)
        results[job] = []
        module = import_module(_jobs()[job])
        for row in module.run(backend, args.quick):
            results[job].append(row)
            print(_line(row), file=table, flush=True)
    if args.json:
        rows = {job: [asdict(row) for row in found] for job, found in results.items()}
        print(
            json.dumps({"version": 1, "backend": backend, "hardware": hardware, "jobs": rows}, default=float)
        )


def _line(row: "Row") -> str:
    figures = (
        f"{name}: {value if isinstance(value, str) else f'{value:.4g}'}"
        for name, value in row.figures.items()
    )
    return f"  {row.case:48} {row.ms:10.3f} ms   {', '.join(figures)}".rstrip()
