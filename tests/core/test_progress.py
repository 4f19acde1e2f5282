import threading

import pytest

from skiagraph.core.errors import SkiagraphWarning, collecting_notes, note
from skiagraph.core.parallel import spread
from skiagraph.core.progress import Cancelled, Progress, report, share, watching
from skiagraph.core.timing import Span, Work, throughput


def test_nested_shares_add_up_to_the_whole():
    heard = []
    with watching(Progress(heard.append)):
        with share(0.5, 1), share(0, 0.5):
            report(0.5)
        report(0.9)
    assert heard == [0.625, 0.9]


@pytest.mark.parametrize("count", [0, 1, 7, 1000])
def test_spread_covers_the_range_once_and_in_order(count):
    assert [index for part in spread(range, count) for index in part] == list(range(count))


def test_a_cancelled_spread_returns_only_when_no_range_runs():
    progress, running = Progress(), set()

    def work(start, stop):
        running.add(start)
        progress.cancel()
        threading.Event().wait(0.02 * (start % 3))
        running.remove(start)

    with watching(progress), pytest.raises(Cancelled):
        spread(work, 64, chunks_per_thread=64)
    assert not running


def test_a_note_is_a_warning_unless_it_is_collected():
    with collecting_notes() as notes:
        note("guessed")
        note("guessed")
    assert notes == ["guessed"]
    with pytest.warns(SkiagraphWarning, match="guessed"):
        note("guessed")


def test_throughput_is_work_over_time():
    assert throughput(Span("", 2, Work(3e9, "bytes")), copy_rate=3e12) == "1500 GB/s (50% of copy)"
    assert throughput(Span("", 0.5, Work(2e8, "samples"))) == "400 G samples/s"
    assert throughput(Span("", 100, Work(2.5e6, "iterations"))) == "25 M iterations/s"
