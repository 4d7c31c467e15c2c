"""What the `serve-*` scripts share: their inputs, checked, and the service made from them."""

from __future__ import annotations

import argparse
import json
import math
import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import mlc
from mlc.basics import server_programs
from mlc.basics.quantised import stored_precision
from mlc.run.services.placement import nodes_used

FLOATS = ("float32", "float16", "bfloat16")
ADDRESS = ("--host", mlc.Service.HOST, "--port", mlc.Service.PORT)

Word = str | int | Path


class ServingEngine(NamedTuple):
    program: str
    package: str = ""  # the Python package that the program belongs to
    from_path: bool = True  # whether one that is on PATH is used
    installs_for: tuple[str, ...] = ()  # the devices for which its script installs it
    advice: str = ""  # how to get it otherwise
    # For each precision that it can quantise a model to as it loads, its name for the method.
    quantises: Mapping[str, str] = {}


class Server:
    """The inputs of one `serve-*` script."""

    def __init__(self, step: mlc.Step, engine: ServingEngine) -> None:
        self._step, self._engine, self._name = step, engine, engine.program
        inputs = step.inputs
        self.model: str = inputs["checkpoint"] or ""  # empty in a plan, until it is fetched
        self.precision: str = inputs["precision"] or ""
        self.on_gpu: bool = inputs["device"] != "cpu"
        self.tp_size: int = inputs.get("tp_size") or 1
        self.replicas: int = inputs["replicas"] or 1
        self.extra_args = _split(inputs["server_args"] or "")
        self.nodes = nodes_used(self.replicas, os.environ)
        self.replicas_here = math.ceil(self.replicas / self.nodes)
        self.gpus_here = self.replicas_here * self.tp_size if self.on_gpu else 0
        self._users_program = self._find_users_program()
        self.quantisation = self._quantisation()

    def _find_users_program(self) -> str:
        if given := self._step.inputs["server_program"]:
            return server_programs.named_program(self._name, given)
        found = shutil.which(self._name) if self._engine.from_path else None
        return os.path.abspath(found) if found else ""

    @property
    def program(self) -> str:
        """The program's path, or empty text if it is neither found nor installed yet."""
        env = self._step.env
        if self._users_program or "MLC_PYTHON_ENV_PACKAGES" not in env:
            return self._users_program
        return f"{env['MLC_PYTHON_BIN_PATH']}/{self._name}"

    @property
    def version(self) -> str:
        package, program = self._engine.package, self.program
        if package and program:
            return server_programs.package_version(program, package)
        return server_programs.printed_version(program) if program else ""

    @property
    def context_length(self) -> int | None:
        """`--max_model_len`, or else the tokens needed, up to the model's limit; or else None."""
        inputs = self._step.inputs
        if inputs["max_model_len"] or not inputs["tokens_needed"]:
            return inputs["max_model_len"] or None
        config = Path(self.model, "config.json")
        settings = json.loads(config.read_bytes()) if config.is_file() else {}
        longest = settings.get("max_position_embeddings") or settings.get("n_positions")
        return int(min(inputs["tokens_needed"], longest or math.inf))

    @property
    def threads(self) -> int | None:
        """`--threads`, or else an equal share of the cores for each CPU replica on this machine."""
        given: int | None = self._step.inputs.get("threads")
        if given or self.on_gpu or self.replicas_here == 1:
            return given
        import psutil

        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else math.inf
        return max(1, int(min(cores, psutil.cpu_count(logical=False) or 1)) // self.replicas_here)

    def _quantisation(self) -> str | None:
        """The engine's method that gives `--precision` as the model loads, if one is needed."""
        methods, wanted = self._engine.quantises, self.precision
        if not wanted or not self.model or self._step.pending:
            return None
        stored = stored_precision(Path(self.model))
        if stored is None and wanted not in (*FLOATS, *methods):
            raise mlc.UsageError(
                f"`{self._name}` cannot quantise a model to {wanted} as it loads",
                hint=f"give `--checkpoint` a model that is stored in {wanted}, or choose one of "
                f"{', '.join([*FLOATS, *methods])}",
            )
        if stored and wanted != stored:
            raise mlc.UsageError(
                f"`{self.model}` is stored in {stored}, so it cannot run in {wanted}",
                hint=f"add `--precision={stored}`",
            )
        if stored == "" and wanted in FLOATS:
            self._step.warn(f"`{self.model}` is quantised, so its weights are not in {wanted}")
        return methods.get(wanted) if stored is None else None

    def take_argument(self, *flags: str) -> str:
        """Remove an option from the user's arguments, and return its value."""
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument(*flags, dest="value", nargs="?")
        taken, self.extra_args = parser.parse_known_args(self.extra_args)
        return taken.value or ""

    @property
    def dtype(self) -> str | None:
        return self.precision if self.precision in FLOATS else None

    def plan(self) -> mlc.Plan:
        missing = not self.program and self._step.inputs["device"] not in self._engine.installs_for
        replicas = f"{self.replicas} on {self.nodes} nodes" if self.nodes > 1 else self.replicas
        # `Plan.gpus` counts only NVIDIA's cards. A benchmark that chose a device checks its own.
        counted = self._step.inputs["device"] == "cuda" and not self._step.inputs["gpu_variable"]
        return mlc.Plan(
            gpus=self.gpus_here if counted else 0,
            exports={"MLC_SERVER_GPUS_PER_NODE": str(self.gpus_here)},
            shortfalls=[self._not_found()] if missing else [],
            settings={
                "server": self.program
                or f"{self._name}, {'not found' if missing else 'to install'}",
                "replicas": replicas,
                **({"GPUs for each replica": self.tp_size} if self.on_gpu else {}),
            },
        )

    def exports(self) -> dict[str, str]:
        self._step.observe(f"version of {self._name}", version := self.version)
        return {
            "MLC_SERVER_VERSION": version,
            "MLC_SERVER_NODES": str(self.nodes),
            "MLC_SERVER_GPUS_PER_NODE": str(self.gpus_here),
        }

    def service(
        self,
        words: Sequence[Word],
        options: Mapping[str, Word | None],
        env: Mapping[str, str | None] | None = None,
    ) -> mlc.Service:
        """Describe the process to start. None options are dropped; `--server_args` come last."""
        if not self.program:
            raise self._not_found()
        pairs = [word for pair in options.items() if pair[1] is not None for word in pair]
        # An engine compiles kernels with the tools that were installed beside it.
        path = os.pathsep.join([os.path.dirname(self.program), os.environ.get("PATH", os.defpath)])
        own: dict[str, str | None] = {"PATH": path, "DO_NOT_TRACK": "1"}
        if not self._users_program:
            own.update(PYTHONPATH=None, PYTHONDONTWRITEBYTECODE=None)
        if self.threads:
            own.update(OMP_NUM_THREADS=str(self.threads))
        return mlc.Service(
            command=[*map(str, [self.program, *words, *ADDRESS, *pairs]), *self.extra_args],
            env={**own, **(env or {})},
            replicas=self.replicas,
            gpus=self.tp_size if self.on_gpu else 0,
            gpu_variable=self._step.inputs["gpu_variable"],
        )

    def _not_found(self) -> mlc.Error:
        return mlc.Error(
            f"`{self._name}` is not on PATH",
            hint=f"{self._engine.advice}\nif it is elsewhere, name it with `--server_program`",
        )


def _split(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as problem:
        raise mlc.UsageError(
            f"cannot split `--server_args` into words: {str(problem).lower()}",
            hint="quote it as you would in a shell",
        ) from None
    for flag in (word.partition("=")[0] for word in words):
        if flag in ("--host", "--port", "--api-key", "--api-key-file"):
            raise mlc.UsageError(
                f"`--server_args` cannot hold `{flag}`: mlcrun chooses the address and the key",
                hint="to choose them, start the server yourself and give `--api_server`",
            )
    return words
