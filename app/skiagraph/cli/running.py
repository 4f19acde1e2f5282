"""Carrying out a rendering command: one job, or a batch."""

import argparse
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from skiagraph.cli.planning import Plan, Planner, Settings
from skiagraph.cli.terminal import say, warn
from skiagraph.core.errors import SkiagraphError
from skiagraph.core.files import output_suffix
from skiagraph.device import choose_backend
from skiagraph.jobs.batches import manifest
from skiagraph.jobs.batches.batch import Runner, run_batch
from skiagraph.jobs.batches.pipeline import Outcome, run_here
from skiagraph.jobs.job import maker_for


def run_jobs(args: argparse.Namespace, workspace: str, settings: Settings) -> Mapping[str, Any]:
    """Returns the facts of a single job."""
    planner = Planner(args, workspace, settings)
    plan = planner.plan()
    if plan.is_batch:
        _run_batch(args, plan)
        return {}
    (job,) = plan.outputs[0].jobs
    output_suffix(args.output, [""])  # that its folder exists, before a large file is read
    backend, maker = choose_backend(args.backend), maker_for(workspace)
    with maker(maker.complete(planner.read(job.source), job.params), backend) as kept:
        rendered = kept.render(job)
    rendered.write()
    return rendered.facts


def _run_batch(args: argparse.Namespace, plan: Plan) -> None:
    told = set(plan.bad_inputs)
    for error in plan.bad_inputs:
        say(f"failed: {error}")

    def tell(output: manifest.Output, outcome: Outcome) -> None:
        """Each message once, for the first output that it concerns. The manifest has them all."""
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
    tally = run_batch(plan.outputs, plan.folder, runner, tell, force=args.force)
    summary = f"{tally.written:,} written" + f", {tally.skipped:,} already finished" * bool(tally.skipped)
    if failed := tally.failed + len(plan.bad_inputs):
        raise SkiagraphError(f"{failed:,} failed, {summary}.")
    say(f"{summary}; see {plan.folder / manifest.NAME}")
