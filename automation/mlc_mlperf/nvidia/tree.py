"""Runs commands in a built copy of NVIDIA's `closed/NVIDIA` folder."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.files import locked

# After these messages, NVIDIA's code does nothing and exits with 0.
_UNKNOWN_SYSTEM = re.compile("did not match any known systems|No registered config for")
# From v5.1 an audit ignores --no_audit_verify, and so ends in this error once LoadGen has finished.
_NOT_VERIFIED = "Have you run `make stage_results`?"
_OUT_OF_MEMORY = re.compile(
    r"(cuda|gpu|trt).*out ?of ?memory|cudaErrorMemoryAllocation|CUDA_ERROR_OUT_OF_MEMORY"
    r"|CUBLAS_STATUS_(ALLOC_FAILED|NOT_INITIALIZED)",
    re.IGNORECASE,
)


@dataclass
class BuildTree:
    step: Any
    code: str
    path: Path
    scratch: Path
    system: str = ""
    ran_out_of_memory: bool = False  # during the latest `make`

    @classmethod
    def of(cls, step: Any, build: str, scratch: str, system: str = "") -> BuildTree:
        """Build one from the exports of the earlier steps."""
        built = json.loads(build)
        return cls(step, built["code"], Path(built["path"]), Path(scratch), system)

    def run(self, *argv: str | Path, env: dict[str, str] | None = None, **options: Any) -> Any:
        base = {
            "MLPERF_SCRATCH_PATH": str(self.scratch),
            # The build installs Python packages, which must outlive the container that built them.
            "PYTHONUSERBASE": str(self.path / "build" / "python"),
        }
        if self.system and self.code >= "v5.1":
            base["SYSTEM_NAME"] = self.system
        command = list(map(str, argv))
        return self.step.run(command, env={**base, **(env or {})}, cwd=self.path, **options)

    def make(self, *words: str, run_args: Sequence[str] = (), **env: str) -> None:
        self.ran_out_of_memory = False
        refusals, unverified = [], []

        def watch(line: str) -> None:
            self.ran_out_of_memory |= bool(_OUT_OF_MEMORY.search(line[:2000]))
            if _UNKNOWN_SYSTEM.search(line):
                refusals.append(line.strip()[:300])
            if _NOT_VERIFIED in line:
                unverified.append(line)

        quoted = [f"RUN_ARGS={' '.join(map(_escape, run_args))}"] if run_args else []
        try:
            self.run("make", *words, *quoted, env=env, on_line=watch)
        except Exception:
            if not unverified:  # the runner judges the test itself
                raise
        if refusals:
            raise MlperfError(
                "NVIDIA's harness has no entry or no config for this machine",
                details=refusals[:1],
                hint="register it again: `mlc rm cache --tags=register,nvidia`, then this command",
            )

    def locked(self) -> AbstractContextManager[None]:
        """Lock the tree. Runs share its engines, its audit.config and its links to data."""
        waiting = f"waiting for another run in {self.path}"
        return locked(self.path / ".mlc-lock", lambda: self.step.note(waiting))


def _escape(word: str) -> str:
    """Escape a word of RUN_ARGS for make, and for the shell that make passes it to.

    It uses backslashes, because from v6.0 the Makefile also puts the text inside double quotes.
    """
    return re.sub(r"[^\w@%+=:,./-]", r"\\\g<0>", word).replace("$", "$$") or "''"


def check_path(path: str | os.PathLike[str], setting: str) -> None:
    if not re.fullmatch(r"[\w./@+-]+", os.fspath(path)):
        raise MlperfError(
            f"NVIDIA's Makefile does not quote paths, so it cannot use `{path}`",
            hint=f"point {setting} at a path without spaces or punctuation",
        )
