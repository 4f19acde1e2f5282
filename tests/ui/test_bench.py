import json
import subprocess
import sys

import pytest

from skiagraph.jobs.warmup import child_environment
from skiagraph.workspaces import KEYS


@pytest.mark.parametrize(
    "jobs",
    [[*KEYS, "loading"], ["frame", "window"]],
    ids=["engines", "window"],
)
def test_every_benchmark_runs_and_reports(qapp, backend, jobs):
    words = [sys.executable, "-m", "skiagraph", "bench", *jobs, "--quick", "--json", "--backend", backend]
    done = subprocess.run(words, env=child_environment(), capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr[-3000:]
    report = json.loads(done.stdout)
    assert (report["version"], report["backend"], list(report["jobs"])) == (1, backend, jobs)
    for job, rows in report["jobs"].items():
        assert any(row["ms"] > 0 for row in rows), job
    if "frame" in jobs:
        paths = {
            row["case"].rpartition(", ")[2] for row in report["jobs"]["frame"] if "frames/s" in row["figures"]
        }
        assert paths == ({"shared", "copied"} if backend == "cuda" else {"cpu"})
