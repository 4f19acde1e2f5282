"""How much of the card this process holds, by the driver's account rather than our own."""

import gc
import os
import re
import subprocess
from contextlib import suppress

import pytest

from skiagraph.device import card, free_memory, synchronize
from skiagraph.device.memory import release_spare


def device_bytes():
    """Good to 2 MiB, the step in which the driver allocates."""
    gc.collect()
    synchronize()
    release_spare()
    with suppress(OSError):
        query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"]
        report = subprocess.run(query, capture_output=True, text=True).stdout
        if found := re.search(rf"^{os.getpid()}, (\d+)", report, re.MULTILINE):
            return int(found[1]) * 2**20
    if os.environ.get("PYTEST_XDIST_WORKER"):
        pytest.skip("the driver tells only the whole card's memory, which other tests change: use -n 0")
    return card().memory_bytes - free_memory()
