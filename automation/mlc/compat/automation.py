"""`i['automation']` and `i['os_info']`: the engine as an open script's hooks see it."""

from __future__ import annotations

import os
import re
import sys
from typing import TYPE_CHECKING, Any

import mlc
from mlc.compat import artifacts
from mlc.compat.streams import logger
from mlc.errors import NotFound
from mlc.resolve.deps import apply_patches
from mlc.resolve.values import copy_data
from mlc.resolve.versions import VERSION_KEYS, Wanted

if TYPE_CHECKING:
    from collections.abc import Callable

    from mlc.resolve.values import Data
    from mlc.run.frame import Frame
    from mlc.run.open.hook_engine import HookEngine

NOT_FOUND = NotFound.api_code


def os_info() -> Data:
    bits = "64" if sys.maxsize > 2**32 else "32"
    return {
        "platform": sys.platform,
        "bits": bits,
        "python_bits": bits,
        "bat_ext": ".sh",
        "bat_rem": "# ${rem}",
        "env": {"MLC_HOST_OS_TYPE": sys.platform, "MLC_HOST_PLATFORM_FLAVOR": os.uname().machine},
        "env_quote": '"',
        "env_separator": ":",
        "env_var": "${env_var}",
        "run_bat": ". ${bat_file}",
        "run_local_bat": ". ./${bat_file}",
        "run_local_bat_from_python": 'bash -c ". ./${bat_file}"',
        "set_env": 'export ${key}="${value}"',
        "set_exec_file": 'chmod 755 "${file_name}"',
        "start_script": ["#!/bin/bash", ""],
    }


class ActionObject:
    """`mlc.access` with a default target."""

    logger = logger

    def __init__(self, repos_path: str, target: str) -> None:
        self.repos_path = repos_path
        self._target = target

    def access(self, request: Data) -> Data:
        if "target" not in request and "automation" not in request:
            request = {**request, "target": self._target}
        return mlc.access(request)


class Automation:
    """Each method takes one dict and returns one, with `return` above 0 for a failure."""

    logger = logger

    def __init__(
        self,
        frame: Frame,
        engine: HookEngine,
        call_hook: Callable[..., Data],
        run_script_input: Data,
    ) -> None:
        self._frame = frame
        self._engine = engine
        self._call_hook = call_hook
        self._run_script_input = run_script_input
        home = frame.session.home.root
        self.action_object = ActionObject(home, "script")
        self.cache_action = ActionObject(home, "cache")
        self.os_info = os_info()

    def run_native_script(self, i: Data) -> Data:
        frame, env = self._frame, i["env"]
        frame.cwd = os.getcwd()
        folder = (i.get("run_script_input") or {}).get("path") or frame.script.path
        name = i.get("script_name") or self._run_script_input.get("script_name") or "run"
        env.update(frame.scope.const, MLC_TMP_CURRENT_SCRIPT_WORK_PATH=frame.cwd)
        frame.session.environ = dict(os.environ)
        if failure := self._engine.run_file(folder, name, env):
            return {"return": failure.api_code, "error": str(failure)}
        result = (
            self._call_hook("detect_version", strict=False, env=env)
            if i.get("detect_version")
            else {}
        )
        return {"return": 0, **result, "env_tmp": copy_data(env)}

    def detect_version_using_script(self, i: Data) -> Data:
        wanted = Wanted(*(str(i["env"].get(key) or "") for key in VERSION_KEYS.values()))
        result = self.run_native_script({**i, "script_name": None, "detect_version": True})
        version = str(result.get("version", ""))
        if result["return"] > 0 or version == "-1":
            return {
                "return": NOT_FOUND,
                "error": result.get("error", "no usable version was found"),
            }
        if version and not wanted.accepts_detected(version):
            return {"return": NOT_FOUND, "error": f"version {version} was found, not {wanted}"}
        return {"return": 0, "detected_version": version}

    def parse_version(self, i: Data) -> Data:
        name = i.get("file_name") or "tmp-ver.out"
        if (text := self._engine.exchange.read_text(name)) is None:
            return {"return": 1, "error": f"{name} was not written"}
        text = text.strip()
        match = re.search(i["match_text"], text)
        if match is None:
            return {"return": 1, "error": f"no version was found in {name}: {text[:200]}"}
        groups = [match[i["group_number"]]]
        if (extra := i.get("group_number_extra")) is not None and match[extra]:
            groups.append(match[extra])
        version = i.get("group_join_string", "-").join(groups)
        i["which_env"].update({i["env_key"]: version, "MLC_DETECTED_VERSION": version})
        return {"return": 0, "version": version, "string": text}

    def find_artifact(self, i: Data) -> Data:
        return artifacts.find_artifact(i, self.detect_version_using_script, self._frame.session)

    def find_file_deep(self, i: Data) -> Data:
        wanted = i.get("restrict_paths") or [""]
        folders = (folder for top in i["paths"] for folder, _, _ in os.walk(top))
        found = [f for f in folders if os.path.isfile(os.path.join(f, i["file_name"]))]
        return {"return": 0, "found_paths": [f for f in found if any(part in f for part in wanted)]}

    def find_file_back(self, i: Data) -> Data:
        folder = os.path.abspath(i["path"])
        while not os.path.isfile(os.path.join(folder, i["file_name"])):
            if folder == os.path.dirname(folder):
                return {"return": 0, "found_path": ""}
            folder = os.path.dirname(folder)
        return {"return": 0, "found_path": folder}

    def get_default_path_list(self, i: Data) -> list[str]:
        return artifacts.default_folders(i)

    def update_deps(self, i: Data) -> Data:
        # The caller may pass a sum of lists, so the entries themselves must change.
        entries: list[Any] = list(i["deps"])
        apply_patches(entries, i["update_deps"], i.get("env") or {})
        for entry, changed in zip(i["deps"], entries, strict=True):
            entry.update(changed)
        return {"return": 0}

    def clean_some_tmp_files(self, i: Data) -> Data:
        if folder := i["env"].get("MLC_TMP_CURRENT_SCRIPT_WORK_PATH"):
            self._engine.exchange.remove_state_snapshot(folder)
        return {"return": 0}

    def _available_variations(self, i: Data) -> Data:
        alias = i["meta"].get("alias")
        return {
            "return": 1,
            "error": f"`{alias}` needs a variation; `mlc help script {alias}` lists them",
        }
