import subprocess

import psutil
import pytest

from mlc.process_tree import mark_variable, new_mark, stop_processes


@pytest.fixture
def sleeper():
    started = []

    def start(env):
        started.append(subprocess.Popen(["/bin/sleep", "600"], env=env, start_new_session=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_only_marked_processes_are_stopped(sleeper):
    mark = new_mark()
    marked, other, bare = map(sleeper, (mark_variable(mark), mark_variable(new_mark()), {}))
    stop_processes(mark)
    assert [process.poll() for process in (marked, other, bare)] == [-15, None, None]


def test_a_process_that_is_still_loading_its_program_is_stopped(sleeper, monkeypatch):
    mark = new_mark()
    loading = sleeper(mark_variable(mark))
    blank_readings = iter(range(8, 0, -1))

    def blank_at_first(name, blank):
        read = getattr(psutil.Process, name)

        def reading(process):
            return (
                blank if process.pid == loading.pid and next(blank_readings, 0) else read(process)
            )

        monkeypatch.setattr(psutil.Process, name, reading)

    blank_at_first("environ", {})
    blank_at_first("cmdline", [])
    stop_processes(mark)
    assert loading.poll() == -15


def test_a_process_that_starts_while_the_others_are_read_is_stopped(sleeper, monkeypatch):
    mark = new_mark()
    parent = sleeper(mark_variable(mark))
    children, list_pids = [], psutil.pids

    def list_while_the_parent_hands_over():
        pids = list_pids()
        if len(children) < 2:
            ending = children[-1] if children else parent
            children.append(sleeper(mark_variable(mark)))
            ending.kill()
            ending.wait()
        return pids

    monkeypatch.setattr(psutil, "pids", list_while_the_parent_hands_over)
    stop_processes(mark)
    assert children[-1].poll() == -15
