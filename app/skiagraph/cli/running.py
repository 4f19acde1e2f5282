"""Carrying out a rendering command: one job, or a batch."""

import argparse
import re
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from skiagraph.cli.planning import Invocation, Plan, Planner, Settings
from skiagraph.cli.terminal import say, warn, warning_afterwards
from skiagraph.core.errors import ParameterError, SkiagraphError
from skiagraph.core.files import output_suffix, unwritable
from skiagraph.core.inputs import refuse_input
from skiagraph.core.render import Backend
from skiagraph.device import choose_backend
from skiagraph.files.sheets import write_joined
from skiagraph.files.stores import check_output
from skiagraph.jobs.batches import manifest
from skiagraph.jobs.batches.batch import Runner, run_batch
from skiagraph.jobs.batches.pipeline import Outcome, run_here
from skiagraph.jobs.exporter import exporting
from skiagraph.jobs.job import Job


def run_jobs(
    args: argparse.Namespace,
    workspace: str,
    settings: Settings = Invocation.params,
    also: Sequence[Path] = (),
) -> Mapping[str, Any]:
    """Returns the facts of a single job. `also` are further files that the command will write."""
    with warning_afterwards():
        planner = Planner(args, workspace, settings)
        plan = planner.plan()
        if args.queue:
            _enqueue(args, planner, plan)
            return {}
        if not plan.is_batch:
            for path in (outputs := [args.output, *args.further, *also]):
                check_writable(path)
            jobs = [output.jobs[0] for output in plan.outputs]
            return _run_one(planner, jobs, outputs, choose_backend(args.backend))
    _run_batch(args, plan)
    return {}


def check_writable(path: Path) -> None:
    """Before the work, so that a slip costs nothing."""
    try:
        output_suffix(path, [""])
        check_output(path)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise unwritable(path, error) from error


def _run_one(
    planner: Planner, jobs: Sequence[Job], outputs: Sequence[Path], backend: Backend
) -> Mapping[str, Any]:
    """Nothing is written unless all can be made. The further outputs come first, since they ask the most."""
    first, places = jobs[0], reversed(range(len(jobs)))
    with exporting(first.workspace, planner.read(first.source), first.params, backend) as exporter:
        for path in outputs:
            refuse_input(path)
        made = [exporter.render(jobs[place].params, outputs[place], jobs[place].view) for place in places]
    for rendered in reversed(made):
        rendered.write()
    return made[-1].facts


def _enqueue(args: argparse.Namespace, planner: Planner, plan: Plan) -> None:
    from skiagraph.jobs.batches.queueing import RenderQueue

    if args.scheduler:
        raise ParameterError("The queue runs on this machine: give either --queue or --scheduler.")
    if plan.bad_inputs:
        raise SkiagraphError(plan.bad_inputs[0])
    if not plan.is_batch:
        check_writable(args.output)
    job_id = RenderQueue().add(plan.outputs, planner.read, replace=args.force)
    say(f"Queued as {job_id}. `skiagraph queue --run` runs it, and so does the window.")


def _run_batch(args: argparse.Namespace, plan: Plan) -> None:
    told, lacking = set(plan.bad_inputs), set[Path]()
    for error in plan.bad_inputs:
        say(f"failed: {error}")

    def tell(output: manifest.Output, outcome: Outcome) -> None:
        """Each message once, for the first output that it concerns. The manifest has them all."""
        if outcome.error:
            lacking.add(output.path)
        for text in outcome.notes:
            if (kind := re.sub(r"-?\d[\d.,e+-]*", "", text)) not in told:  # whatever its numbers
                warn(f"{output.path.name}: {text}")
                told.add(kind)
        if outcome.error and outcome.error not in told:
            say(f"failed: {output.path.name}: {outcome.error}")
            told.add(outcome.error)

    runner: Runner = partial(run_here, backend=args.backend)
    if args.scheduler:
        from skiagraph.jobs.batches.cluster import run_on_cluster

        runner = partial(run_on_cluster, backend=args.backend, scheduler=args.scheduler)
    else:
        choose_backend(args.backend)  # before any folder is made
    for table in plan.tables:
        if table.parent.is_dir():
            check_writable(table)
    counts = run_batch(plan.outputs, plan.folder, runner, tell, force=args.force)
    for table, parts in plan.tables.items():
        if finished := {part: columns for part, columns in parts.items() if part not in lacking}:
            write_joined(table, finished)
    summary = f"{counts.written:,} written" + f", {counts.skipped:,} already finished" * bool(counts.skipped)
    if failed := counts.failed + len(plan.bad_inputs):
        raise SkiagraphError(f"{failed:,} failed, {summary}.")
    say(f"{summary}; see {plan.folder / manifest.NAME}")
