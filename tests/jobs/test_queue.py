import shutil
import subprocess
import sys
from pathlib import Path

import av
import pytest

import skiagraph as sg
from skiagraph.cli import main
from skiagraph.core.progress import report
from skiagraph.jobs.batches import queueing
from skiagraph.jobs.batches.queueing import RenderQueue
from skiagraph.workspaces.flame import exporter
from skiagraph.workspaces.flame.delivery import export_flames

FLAME = """<flame size="16 16" scale="4" quality="2" estimator_radius="0" temporal_samples="1">
    <xform weight="1" blur="1"/><color index="0" rgb="255 255 255"/></flame>"""


@pytest.fixture
def flame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.flame").write_text(FLAME)
    return sg.load_flames("in.flame")[0]


@pytest.fixture
def renders(monkeypatch):
    """The frames that were rendered. `before` holds what to do ahead of some."""

    class Renders(list):
        pass

    def develop(moments, output, *rest):
        done.before.pop(output.frame, lambda: None)()
        result = original(moments, output, *rest)
        done.append(output.frame)
        return result

    done, original = Renders(), exporter.develop
    done.before = {}
    monkeypatch.setattr(exporter, "develop", develop)
    return done


def states():
    return [(job.output.name, job.state) for job in RenderQueue().jobs()]


def test_commands_add_rearrange_and_run_jobs_that_hold_their_own_flames(flame, capsys, monkeypatch):
    for words in ("-o a.png", "-o b/{gamma}.jpg --sweep gamma=2,3", "-o c.png"):
        assert main(["flame", "in.flame", "--queue", *words.split()]) == 0
    Path("in.flame").unlink()
    first, second, third = (job.id for job in RenderQueue().jobs())
    assert main(["queue", "--move", second]) == 0 and main(["queue", "--cancel", third]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[-2:]] == [second, first]
    assert main(["queue", "--cancel", "../.."]) == 2
    monkeypatch.chdir("b")
    assert main(["queue", "--run", "--backend", "cpu"]) == 0 and states() == []
    assert sorted(path.name for path in Path("..").rglob("*.*")) == ["2.jpg", "3.jpg", "a.png"]
    assert sg.load_flames("3.jpg")[0].gamma == 3 and not list(queueing.config_folder("queue").iterdir())


@pytest.mark.parametrize("name", ["a.png", "a.mp4"])
def test_a_job_goes_on_from_where_it_stopped(flame, renders, name):
    class Quit(BaseException):
        pass

    def quit_now():
        while RenderQueue().jobs()[0].done < 2:  # they are being written
            pass
        raise Quit

    paths = export_flames(flame, name, loop=4, fps=12.5, queue=True)
    renders.before[2] = quit_now
    with pytest.raises(Quit):
        RenderQueue().run("cpu")
    assert [(job.state, job.done, job.total) for job in RenderQueue().jobs()] == [("waiting", 2, 4)]
    assert RenderQueue().run("cpu") == [] and renders == [0, 1, 2, 3] and all(map(Path.exists, paths))
    if name == "a.mp4":
        with av.open(name) as file:
            assert (len([*file.decode()]), file.streams.video[0].average_rate) == (4, 12.5)


def test_a_crash_between_delivering_and_logging_makes_no_second_file(flame, renders, monkeypatch):
    def copy(made, scratch):
        Path("a.png").write_bytes(made.read_bytes())
        raise KeyboardInterrupt

    export_flames(flame, "a.png", queue=True)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "copyfile", copy)
        RenderQueue().run("cpu")
    assert RenderQueue().run("cpu") == [] and len(renders) == 1 and [*Path().glob("*.png")] == [Path("a.png")]


def test_only_the_files_that_were_given_up_are_replaced(flame, capsys):
    for name in ("a-0000.png", "a-0001.png"):
        Path(name).write_text("old")
    command = ["flame", "in.flame", "-o", "a.png", "--loop", "3", "--queue"]
    assert main(command) == 2 and "--force" in capsys.readouterr().err and states() == []
    assert main([*command, "--force"]) == 0
    for name in ("a-0001.png", "a-0002.png"):
        Path(name).write_text("newer")
    with pytest.warns(sg.SkiagraphWarning, match=r"the result is a-000[12]-2\.png"):
        RenderQueue().run("cpu")
    assert Path("a-0001.png").read_text() == Path("a-0002.png").read_text() == "newer"
    assert all(sg.load_flames(name) for name in ("a-0000.png", "a-0001-2.png", "a-0002-2.png"))


def test_a_job_is_left_to_the_process_that_has_it_until_that_is_killed(flame):
    for name in ("a.png", "b.png"):
        export_flames(flame, name, queue=True)
    lock = queueing.config_folder("queue", RenderQueue().jobs()[0].id, "lock")
    script = (
        "import sys, filelock; held = filelock.FileLock(sys.argv[1]).acquire(); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script, lock], stdin=-1, stdout=-1) as other:
        other.stdout.readline()
        RenderQueue().run("cpu")
        assert states() == [("a.png", "running")] and not Path("a.png").exists()
        other.kill()
    assert RenderQueue().run("cpu") == [] and Path("a.png").exists()


def test_cancelling_stops_a_running_job_and_the_next_one_follows(flame, renders):
    export_flames(flame, "a.png", loop=9, queue=True)
    export_flames(flame, "b.png", queue=True)
    renders.before[0] = lambda: (RenderQueue().cancel(RenderQueue().jobs()[0].id), report(0))
    assert RenderQueue().run("cpu") == [] and states() == [] and [*Path().glob("*.png")] == [Path("b.png")]


def test_a_failed_job_stays_and_is_not_rendered_again_on_a_retry(flame, renders):
    Path("out").mkdir()
    export_flames(flame, "out/a.png", queue=True)
    Path("out").rmdir()
    (failed,) = RenderQueue().run("cpu")
    assert "folder does not exist" in failed.error and states() == [("a.png", "failed")]
    Path("out").mkdir()
    RenderQueue().retry(failed.id)
    assert RenderQueue().run("cpu") == [] and len(renders) == 1 and Path("out/a.png").exists()
