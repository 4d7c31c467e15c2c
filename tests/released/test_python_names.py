"""The engine's Python names that 0.1.0 documented keep their import paths and their behaviour."""

import subprocess
import sys

import pytest

HOOK_HELPERS = (
    "is_true is_false is_uid load_txt load_json save_txt save_json save_yaml merge_dicts "
    "run_system_cmd download_file unzip_file"
)
NAMES = {
    "mlc": "Error Plan Step UsageError access action script_action utils __version__",
    "mlc.action": "access",
    "mlc.script_action": "ScriptExecutionError",
    "mlc.utils": HOOK_HELPERS,
    # The console scripts of an editable install name it.
    "mlc.cli.main": "main",
}


def python(site, code):
    done = subprocess.run(
        [sys.executable, "-c", code], env=site.env, cwd=site.cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("module", NAMES)
def test_each_module_can_be_the_first_import(site, module):
    python(site, f"from {module} import {', '.join(NAMES[module].split())}")


def test_access_returns_exports_and_raises_the_documented_error(site):
    site.script(
        "good", run='echo "V=$N" > tmp-run-env.out', input_mapping={"n": "N"}, new_env_keys=["V"]
    )
    site.script("bad", run="exit 3")
    code = """
import mlc
from mlc.script_action import ScriptExecutionError
run = {"action": "run", "target": "script"}
print(mlc.access({**run, "tags": "t,good", "n": "7"})["new_env"]["V"])
try:
    mlc.access({**run, "tags": "t,bad"})
except ScriptExecutionError as error:
    print(isinstance(error, mlc.Error))
"""
    assert python(site, code).split() == ["7", "True"]
