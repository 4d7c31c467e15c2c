"""The community's scripts, under mlcflow and under us.

MLC_TEST_AUTOMATIONS names a checkout of mlcommons/mlperf-automations, MLC_TEST_MLCFLOW mlcflow's
`mlc`. Everything runs without a network.
"""

import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from mlc.catalog.catalog import Catalog
from mlc.catalog.documents import load_document
from mlc.catalog.repos import register
from mlc.errors import Error
from mlc.home import Home
from mlc.run.requests import plan_request
from tests.site import BIN

pytestmark = pytest.mark.outside

# Each of these only looks at the machine, or writes inside its own folder.
REQUESTS = {
    "detect-os": "detect,os",
    "detect-cpu": "detect,cpu",
    "detect-sudo": "detect,sudo",
    "get-python3": "get,python3",
    "get-gcc": "get,gcc",
    "get-compiler-flags": "get,compiler-flags --adr.compiler.tags=gcc",
    "get-cmake": "get,cmake",
    "get-java": "get,java",
    "get-javac": "get,javac",
    "get-openssl": "get,openssl",
    "get-generic-python-lib": "get,generic-python-lib,_pip",
    "download-file": "download,file,_curl --url=file://{archive}",
    "extract-file": "extract,file,_keep --input={archive}",
    "download-and-extract": "dae,_extract,_keep --from={archive} --force_cache",
    "tar-my-folder": "run,tar --input_dir={payload} --output_dir={root} --outfile=made.tar.gz",
    "get-cache-dir": "get,cache,dir,_name.things",
    "create-custom-cache-entry": "custom,cache,entry --extra_cache_tags=mine --path={payload}",
    "set-sqlite-dir": "set,sqlite,dir",
    "get-mlperf-inference-results-dir": "get,mlperf,inference,results,dir,_version.r5.0",
    "get-mlperf-inference-submission-dir": "get,mlperf,inference,submission,dir",
    "get-mlperf-inference-intel-scratch-space": "get,mlperf,inference,intel,scratch,space",
    "get-mlperf-inference-nvidia-scratch-space": "get,mlperf,inference,nvidia,scratch,space",
    "get-mlperf-automotive-scratch-space": "get,abtf,scratch,space",
}


def named_path(variable):
    if not os.environ.get(variable):
        pytest.skip(f"needs {variable}")
    return Path(os.environ[variable])


def test_every_script_loads_and_plans_or_fails_clearly(tmp_path, monkeypatch):
    library = named_path("MLC_TEST_AUTOMATIONS")
    monkeypatch.setenv("MLC_REPOS", str(tmp_path))
    register(Home.current(), str(library))
    scripts = [script for script in Catalog(Home.current()).scripts if not script.repo.builtin]
    uids = {str(load_document(path)["uid"]) for path in library.glob("script/*/meta.*")}
    assert {script.uid for script in scripts} == uids
    assert [script.problem for script in scripts if script.problem] == []
    for script in scripts:
        try:
            plan_request({"tags": script.uid})
        except Error as error:
            assert error.__cause__ is None, script.alias
            assert error.hint


class Tool:
    """One `mlc` with a home of its own, cut off from the network."""

    def __init__(self, program, root, library):
        self.program, self.root = program, root
        (root / "cwd").mkdir(parents=True)
        self.env = {**os.environ, "MLC_REPOS": str(root / "home")}
        self.call("add", "repo", library)

    def call(self, *arguments):
        command = ["unshare", "-n", self.program, *arguments]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(command, cwd=self.root / "cwd", env=self.env, check=False, **options)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout + done.stderr

    def exports(self, request):
        output = self.call("run", "script", *request.split(), "--quiet", "-j")
        start = [match.start() for match in re.finditer(r'\{\s*"return"', output)][-1]
        result = json.JSONDecoder().raw_decode(output[start:])[0]
        text = json.dumps([result["new_env"], result["new_state"]]).replace(str(self.root), "ROOT")
        return json.loads(re.sub(r"_[0-9a-f]{8}\b", "_UID", text))


def test_exports_equal_mlcflows_and_its_entries_are_used(tmp_path):
    source, mlcflow = named_path("MLC_TEST_AUTOMATIONS"), named_path("MLC_TEST_MLCFLOW")
    library = (
        tmp_path / "library"
    )  # mlcflow reads every script on every call, so it gets only these
    for alias in REQUESTS:
        shutil.copytree(source / "script" / alias, library / "script" / alias)
    shutil.copy(source / "meta.yaml", library)
    payload, archive = tmp_path / "payload", tmp_path / "payload.tar.gz"
    payload.mkdir()
    (payload / "file").write_text("text")
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(payload, "payload")
    theirs, ours = (
        Tool(mlcflow, tmp_path / "theirs", library),
        Tool(BIN / "mlc", tmp_path / "ours", library),
    )
    results = {}
    for tool in (theirs, ours):
        paths = {"archive": archive, "payload": payload, "root": tool.root}
        results[tool] = {
            alias: tool.exports(text.format(**paths)) for alias, text in REQUESTS.items()
        }
    assert results[ours] == results[theirs]

    theirs.program = BIN / "mlc"
    for alias in ("detect-cpu", "get-python3", "get-gcc", "get-generic-python-lib"):
        request = f"{REQUESTS[alias]} --only_execute_from_cache"
        assert theirs.exports(request) == results[ours][alias]
