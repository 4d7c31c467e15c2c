"""`benchmark,llm` on a server: starts it if need be, has it measured, and writes the report."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from mlc_mlperf import api
from mlc_mlperf.harness.plugin_facts import TEXT, TaskCode
from mlc_mlperf.llmtools import child
from mlc_mlperf.llmtools.load_figures import Figures
from mlc_mlperf.llmtools.load_report import LoadCurve
from mlc_mlperf.llmtools.load_request import latency_limits, requested_loads
from mlc_mlperf.plugins.backend import Backend
from mlc_report.terminal import plain_text
from mlc_report.text import figure

_SIZES = ("prompt_length", "new_tokens", "warmup", "iterations", "duration")


class LoadCommand:
    def __init__(self, step: Any, backend: Backend) -> None:
        self._step, self._backend = step, backend
        self._kind, self._loads = requested_loads(step.inputs)
        self._steps: list[Figures] = []
        self._running: float | None = None

    def run(self) -> dict[str, Any]:
        """Measure and report. If a load fails or is interrupted, the earlier ones are reported."""
        try:
            self._measure()
        except (Exception, KeyboardInterrupt) as error:
            if self._running is not None:
                reason = "interrupted" if isinstance(error, KeyboardInterrupt) else str(error)
                self._steps.append({self._kind: self._running, "error": reason})
                self._report()
            raise
        return self._report()

    def title(self) -> str:
        inputs, name = self._step.inputs, self._backend.name
        where = name if self._backend.service else self._facts.get("framework") or "a server"
        return (
            f"{self._model} on {where}: {inputs['prompt_length']} prompt tokens, "
            f"{inputs['new_tokens']} new"
        )

    @property
    def _facts(self) -> dict[str, Any]:
        return dict(self._steps[0].get("facts", {})) if self._steps else {}

    @property
    def _model(self) -> str:
        name = self._step.inputs["model"]
        if not self._backend.needs_weights:
            name = self._facts.get("served_model") or "The server's model"
        return Path(name).name if Path(name).is_absolute() else str(name)

    def _measure(self) -> None:
        step, backend = self._step, self._backend
        options, flags = backend.all_options, step.offer("framework")["inputs"]
        secrets = {name: flags[name] for name in flags.keys() - backend.plugin.inputs.keys()}
        with ExitStack() as stack:
            if backend.service:
                address = stack.enter_context(step.service("server"))
                options["urls"] = ",".join(map(str, address.replicas))
                secrets["api_key"] = address.key
            workload = api.Workload(
                "load",
                backend.name,
                model=step.env.get("MLC_LLM_SERVED_PATH", ""),
                tokenizer=step.env.get("MLC_LLM_TOKENIZER_PATH") or step.env["MLC_ML_MODEL_PATH"],
                device=step.env["MLC_LLM_SERVER_DEVICE"],
                precision=self._precision(),
                options=options,
                trial=True,  # a server that lacks a feature then gets a note, not an error
                phase="performance",
                task_plugin=TaskCode("", "", "generate", TEXT),
                backend_plugin=backend.for_job,
            )
            bar = stack.enter_context(step.progress("measuring", len(self._loads) or None, "loads"))

            def measured(figures: Figures) -> None:
                self._steps.append(figures)
                self._running = None
                speed = figure(figures["tokens_per_second"])
                step.note(f"{self._kind} {figures[self._kind]:g}: {speed} tokens/s")
                bar.advance()

            arguments = {"model": asdict(workload), "kind": self._kind, "loads": self._loads}
            child.call_with_listeners(
                step,
                "load.measure",
                arguments | {name: step.inputs[name] for name in _SIZES},
                {"started": self._started, "measured": measured},
                {name: value for name, value in secrets.items() if value},
            )

    def _started(self, load: float) -> None:
        self._running = load

    def _precision(self) -> str:
        """Return `--precision` if the backend computes in it, and otherwise its default."""
        asked, known = self._step.inputs["precision"], self._backend.precisions
        return str(asked if "precision" in self._step.given and asked in known else known[0])

    def _report(self) -> dict[str, Any]:
        step = self._step
        limits = latency_limits(step.inputs, self._model)
        notices = []
        if limits:
            notices.append(
                f"Not an MLPerf result: {self._model} with random prompts is a stand-in for "
                f"{limits[0].benchmark}, whose latency limits are marked."
            )
        if not (self._backend.needs_weights or {"model", "tokenizer"} & step.given):
            notices.append(
                f"Prompt lengths were counted with the tokenizer of {step.inputs['model']}. "
                "Give `--tokenizer` to use the server's own."
            )
        curve = LoadCurve(self.title(), self._kind, self._steps, limits, notices)
        report, metrics = curve.report(), curve.metrics()
        step.report(metrics)
        if curve.measured:
            step.print(f"{report.page.title}\n\n{plain_text(report.page)}")
        if html := step.inputs["html"]:
            step.note(f"wrote {', '.join(map(str, report.write(Path(html))))}")
        return {name: value for name, value in metrics.items() if isinstance(value, int | float)}
