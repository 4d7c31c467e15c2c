"""Whatever was edited between two runs, the result is that of a run in an empty home."""

import os
import random
import shutil
import tempfile
from pathlib import Path

import pytest

import mlc
from mlc.catalog.repos import register
from mlc.home import Home

SCRIPTS = 5
EDITS = 12
# A script's file says all that went into it: its code, its inputs, and its dependencies' files.
RUN = """
echo {name} >> "$TRACE"
here=$MLC_TMP_CURRENT_SCRIPT_PATH
out=${{TO_{name}:-$PWD/out_{name}}}
mkdir -p "$out/deep"
cat "$here/own" "$here/linked/own" "$DATA_{name}/linked/data" {reads} > "$out/deep/file" || exit 1
echo "{name} {code} $N_{name}" >> "$out/deep/file"
echo "OUT_{name}=$out" > "${{MLC_EXPORTS:-tmp-run-env.out}}"
"""


class Graph:
    """Script `s0` is asked for. Each other is a dependency of some scripts before it."""

    def __init__(self, site, seed):
        self.site, self.random = site, random.Random(seed)
        self.number, self.stamp = 0, 0
        self.data = self.linked_folder(site.root / "data", "data")
        self.folders = [self.write(n) for n in range(SCRIPTS)]

    def linked_folder(self, folder, name):
        target = Path(tempfile.mkdtemp(dir=self.site.root))
        (target / name).write_text(self.fresh_text())
        folder.mkdir(exist_ok=True)
        (folder / "linked").unlink(missing_ok=True)
        (folder / "linked").symlink_to(target)
        return folder

    def fresh_text(self):
        self.stamp += 1
        return f"{self.stamp:04}"

    def write(self, n):
        name, choose = f"s{n}", self.random.random
        children = [f"s{m}" for m in range(n + 1, SCRIPTS) if m == n + 1 or choose() < 0.4]
        passed = {"n": f"<<<N_{name}>>>", "data": f"<<<DATA_{name}>>>"}
        meta = {"new_env_keys": [f"OUT_{name}"], "cache": choose() < 0.8}
        meta["deps"] = [{"tags": f"t,{child}", **passed} for child in children]
        # An uncached script has no entry to write in.
        outside = not meta["cache"] or choose() < 0.4
        meta["env"] = {f"TO_{name}": f"{self.site.root}/work/{name}"} if outside else {}
        if choose() < 0.5:
            inputs = {"n": {"env": f"N_{name}"}, "data": {"env": f"DATA_{name}", "type": "path"}}
            meta.update(sealed=True, inputs=inputs)
        else:
            meta["input_mapping"] = {"n": f"N_{name}", "data": f"DATA_{name}"}
        reads = " ".join(f'"$OUT_{child}/deep/file"' for child in children)
        run = RUN.format(name=name, code="code", reads=reads)
        folder = self.site.script(name, run, files={"own": "own"}, **meta)
        return self.linked_folder(folder, "own")

    def edit(self):
        """Make one random edit, and return its description."""
        folder = self.random.choice(self.folders)
        made = [self.site.home / "local/cache", self.site.root / "work"]
        outputs = sorted((path for top in made for path in top.rglob("deep/file")), key=age)
        edits = {
            "flag": lambda: setattr(self, "number", self.random.randrange(3)),
            "code": lambda: replace(folder / "run.sh", " code", f" code{self.fresh_text()}"),
            "own file": lambda: (folder / "own").write_text(self.fresh_text()),
            "linked file": lambda: (folder / "linked/own").write_text(self.fresh_text()),
            "script's link": lambda: self.linked_folder(folder, "own"),
            "data": lambda: (self.data / "linked/data").write_text(self.fresh_text()),
            "data's link": lambda: self.linked_folder(self.data, "data"),
            "lost output": lambda: self.random.choice(outputs[-SCRIPTS:]).unlink(),
            "changed output": lambda: self.random.choice(outputs[-SCRIPTS:]).write_text("damaged"),
        }
        kind = self.random.choice(list(edits))
        edits[kind]()
        return f"{kind} ({folder.name})"

    def result(self, monkeypatch, home):
        monkeypatch.setenv("MLC_REPOS", str(home))
        request = {"tags": "t,s0", "n": str(self.number), "data": str(self.data), "silent": True}
        exports = mlc.access({"action": "run", "target": "script", **request})["new_env"]
        return Path(exports["OUT_s0"], "deep/file").read_text()

    def fresh_result(self, monkeypatch):
        """Run in an empty home, with what lies outside the other home's cache put aside."""
        work, home = self.site.root / "work", self.site.root / "empty"
        work.mkdir(exist_ok=True)
        work.rename(aside := self.site.root / "aside")
        register(Home(str(home)), str(self.site.repo))
        result = self.result(monkeypatch, home)
        shutil.rmtree(home)
        shutil.rmtree(work, ignore_errors=True)
        aside.rename(work)
        return result


def age(path):
    return path.stat().st_mtime_ns


def replace(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("seed", range(int(os.environ.get("MLC_TEST_SEEDS", 6))))
def test_a_run_after_random_edits_equals_one_in_an_empty_home(site, monkeypatch, seed):
    monkeypatch.chdir(site.cwd)
    monkeypatch.setenv("TRACE", site.env["TRACE"])
    graph, history = Graph(site, seed), []
    graph.result(monkeypatch, site.home)
    for _ in range(EDITS):
        history.append(graph.edit())
        assert graph.result(monkeypatch, site.home) == graph.fresh_result(monkeypatch), history


def test_with_no_edit_a_cached_graph_runs_nothing(site, monkeypatch):
    monkeypatch.chdir(site.cwd)
    monkeypatch.setenv("TRACE", site.env["TRACE"])
    graphs = (Graph(site, seed) for seed in range(100))
    graph = next(
        g for g in graphs if all("cache: true" in (f / "meta.yaml").read_text() for f in g.folders)
    )
    graph.result(monkeypatch, site.home)
    assert len(set(site.trace())) == SCRIPTS
    graph.result(monkeypatch, site.home)
    assert site.trace() == []
