"""`skiagraph queue`: show, run and rearrange the render queue."""

import argparse

from skiagraph.cli.options import add_backend, whole_number
from skiagraph.cli.terminal import say
from skiagraph.core.errors import SkiagraphError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Without an option it lists the jobs. `skiagraph flame ... --queue` adds one."
    add = parser.add_mutually_exclusive_group().add_argument
    add("--run", action="store_true", help="do the waiting jobs, each from where it stopped")
    add("--cancel", metavar="ID", help="take a job off the queue; the files that it finished stay")
    add("--retry", metavar="ID", help="let a failed job wait again")
    add("--move", metavar="ID", help="move a job to the front, or to the place --to")
    parser.add_argument(
        "--to", type=whole_number, default=0, metavar="N", help="a place in the queue, from 0"
    )
    add_backend(parser)


def run(args: argparse.Namespace) -> None:
    from skiagraph.jobs.batches.queueing import RenderQueue

    queue = RenderQueue()
    if args.cancel is not None:
        queue.cancel(args.cancel)
    elif args.retry is not None:
        queue.retry(args.retry)
    elif args.move is not None:
        queue.move(args.move, args.to)
    while args.run and (ended := queue.run_next(args.backend)):
        say(f"{ended.state}: {ended.output}")
    jobs = queue.jobs()
    for job in jobs:
        print(f"{job.id}  {job.state:8}{job.done:>6,} of {job.total:<6,} {job.output}  {job.error}".rstrip())
    if not jobs:
        say("The queue is empty.")
    if args.run and (failed := [job for job in jobs if job.error]):
        raise SkiagraphError(f"{len(failed):,} failed. Mend the cause, and give --retry {failed[0].id}.")
