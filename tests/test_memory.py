from types import SimpleNamespace

import psutil
import pytest

from mlc import memory
from mlc.basics import host


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {
                "job/step/memory.max": "max",
                "job/step/memory.current": "100",
                "job/step/memory.events": "oom 3\noom_kill 2",
                "job/memory.max": "1000",
                "job/memory.current": "700",
                "job/memory.stat": "anon 500\ninactive_file 200",
            },
        ),
        (
            "5:cpu,cpuacct:/\n4:memory:/docker/gone",
            {
                "memory/memory.limit_in_bytes": "1000",
                "memory/memory.usage_in_bytes": "500",
                "memory/memory.oom_control": "under_oom 0\noom_kill 2",
            },
        ),
    ],
)
def test_an_enclosing_cgroup_limits_what_is_available(tmp_path, monkeypatch, membership, files):
    for name, text in {"self": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "self")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert (memory.available(), memory.out_of_memory_kills()) == (500, 2)


@pytest.mark.parametrize(
    ("meminfo", "expected"),
    [("MemTotal:  9 kB\nMemAvailable:   3 kB", 3072), ("MemAvailable: 0 kB", 0), ("", 7)],
)
def test_without_a_limit_the_figure_is_linux_s_or_else_psutil_s(
    tmp_path, monkeypatch, meminfo, expected
):
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "none")
    monkeypatch.setattr(host, "_read", {"/proc/meminfo": meminfo}.get)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=7))
    assert memory.available() == expected
