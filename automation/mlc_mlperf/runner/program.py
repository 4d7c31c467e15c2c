"""Runs an implementation plug-in's command, which can be any program that links LoadGen."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from mlc_mlperf import logs, rounds
from mlc_mlperf.benchmarks.origins import stamp, with_weights, without_login
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.job import Workload
from mlc_mlperf.harness.tokenizer import end_tokens
from mlc_mlperf.plugins.facts import bad_fact
from mlc_mlperf.plugins.implementation import PLACEHOLDER
from mlc_mlperf.runner import accuracy, conf, hardware, layout, outside_plugins, scoring
from mlc_mlperf.runner.harness_process import HarnessProcess, ScriptStep
from mlc_mlperf.runner.plan import ACCURACY, RunPlan
from mlc_mlperf.runner.resources import Resources
from mlc_mlperf.runner.system_under_test import OUTPUT_FILES, LoadgenTest, SystemUnderTest
from mlc_mlperf.submission.names import SCORES

FOUND_AUDIT = "Found Audit Config file"  # LoadGen logs this when it reads one


def with_loaded_samples(plan: RunPlan, resources: Resources) -> RunPlan:
    """Lower the number of samples that LoadGen loads if the data set is smaller than that."""
    given = resources.dataset if plan.implementation.receives("dataset") else None
    records = min(given.records, plan.sample_limit or given.records) if given else 0
    if plan.performance_sample_count or not 0 < records < plan.rules.performance_samples:
        return plan
    return replace(plan, performance_sample_count=records)


def check_program(plan: RunPlan) -> None:
    """Raise, before anything is fetched, if the command's program or files are missing."""
    plugin, (program, *_) = plan.implementation.plugin, plan.implementation.command
    for word in plan.implementation.command:
        path = word.replace("{folder}", plugin.folder)
        is_path = word.startswith("{folder}/") or (word is program and os.path.isabs(word))
        is_known = is_path and not PLACEHOLDER.search(word[1:])
        if is_known and not os.path.exists(path):
            raise bad_fact(plugin, "command", f"names `{path}`, which is not there")
        if is_known and word is program and not os.access(path, os.X_OK):
            hint = "run `chmod +x` on it, or put its interpreter first"
            raise bad_fact(plugin, "command", f"starts `{path}`, which is not executable", hint)
    if PLACEHOLDER.search(program) or os.path.isabs(program):
        return
    if os.sep in program:  # it would be looked for in the folder of a test's logs
        hint = "give its full path; a file of the plug-in is written `{folder}/NAME`"
        raise bad_fact(plugin, "command", f"starts `{program}`, which is a relative path", hint)
    if not shutil.which(program):
        hint = "install it; a file of the plug-in is written `{folder}/NAME`"
        raise bad_fact(plugin, "command", f"starts `{program}`, which is not on PATH", hint)


def check_exports(plan: RunPlan, known: Collection[str]) -> None:
    """Raise if the command names a variable that is not `known` and cannot be exported."""
    plugin = plan.implementation.plugin
    for name in sorted(filter(str.isupper, plan.implementation.placeholders)):
        if name not in known and not any(fnmatchcase(name, each) for each in plugin.new_env_keys):
            problem = f"has `{{{name}}}`, which the script does not export"
            hint = "return it from the script's `run(step)`, and list it in `new_env_keys`"
            raise bad_fact(plugin, "command", problem, hint)


class ProgramHarness(SystemUnderTest):
    def __init__(
        self,
        plan: RunPlan,
        resources: Resources,
        step: ScriptStep,
        plugin_values: Mapping[str, Any],
        batch_size: int,
        notice: str,
        weights: list[Path],
    ) -> None:
        """`plugin_values` are the plug-in's flags and its script's exports.

        `weights` are the external weight files that the user's checkpoint refers to.
        """
        self.plan = plan
        self.plugin = plan.implementation.plugin
        self.resources = resources
        self.step = step
        self.notice = notice
        self.batch_size = batch_size
        if "TEST06" in plan.compliance:
            ids = plan.implementation.end_tokens or end_tokens(self._workload())
            self.end_tokens = frozenset(ids)
        self.process = HarnessProcess(step, resources.python, users_python=plan.users_python)
        tuning = {
            "framework": plan.framework,
            "device": plan.device.plugin.value,
            "precision": plan.precision,
            "batch_size": batch_size or None,
            "threads": plan.threads or None,
            "num_gpus" if plan.device.has_cards else "num_workers": resources.workers,
        }
        self.values = {**plugin_values, **tuning, **self._request_values()}
        passed = {"model": plan.checkpoint, "data set": plan.dataset}
        given_files = {name: _identify(path) for name, path in passed.items() if path}
        if plan.checkpoint:
            given_files["model"] = with_weights(given_files["model"], weights)
        self.settings = {**given_files, **resources.identity(plan), **tuning, "beams": plan.beams}
        if named := outside_plugins.program_files(plan, plugin_values):
            self.settings["program"] = named

    def run(self, test: LoadgenTest) -> None:
        folder = test.output_dir
        for name in OUTPUT_FILES:
            (folder / name).unlink(missing_ok=True)
        values = {
            **self.values,
            "test": test.name,
            "scenario": rounds.loadgen_scenario(test.scenario),
            "loadgen_key": rounds.loadgen_key(self.plan.benchmark.loadgen_name, test.scenario),
            "mode": test.mode,
            "target": conf.format_number(test.target),
            "user_conf": test.user_conf,
            "audit_config": test.audit_config,
            "output_dir": folder,
        }
        words = (self._fill_placeholders(word, values) for word in self.plan.implementation.command)
        with (
            (folder / "console.out").open("w", encoding="utf-8") as console,
            self.step.progress(f"{test.scenario} {test.name}", None, unit=""),
        ):
            console.write(f"{self.notice}\n" if self.notice else "")
            self.step.run(
                [word for word in words if word is not None],
                env=self._environment(values),
                cwd=folder,
                on_line=lambda line: print(line, file=console),
            )
        self._check_logs(test)
        if test.mode == ACCURACY:
            self._prepare_scoring(folder)

    def score(self, accuracy_log: Path, accuracy_txt: Path, phase: str = "") -> bool:
        if self.plan.is_scored_by_mlcrun:
            scoring.score_partial_log(
                self.process, self._workload(phase), accuracy_log, accuracy_txt
            )
        return self.plan.is_scored_by_mlcrun

    def _request_values(self) -> dict[str, Any]:
        plan, resources = self.plan, self.resources
        return {
            "folder": self.plugin.folder,
            "python": resources.python,
            "loadgen": resources.loadgen,
            "benchmark": plan.benchmark.name,
            "round": plan.round,
            "trial": plan.trial,
            "model": resources.model_path or plan.checkpoint,
            "tokenizer": resources.model and resources.model.tokenizer,
            "dataset": resources.dataset.path if resources.dataset else plan.dataset,
            "sample_limit": plan.sample_limit or None,
            "beam_size": plan.beams,
            "devices": plan.devices or None,
        }

    def _fill_placeholders(self, text: str, values: Mapping[str, Any]) -> str | None:
        """Replace the placeholders in `text`. Returns None if any of them has no value."""
        names = PLACEHOLDER.findall(text)
        if missing := [name for name in names if name.isupper() and name not in values]:
            problem = f"has `{{{missing[0]}}}`, which the script did not export"
            raise bad_fact(
                self.plugin, "command", problem, "return it from the script's `run(step)`"
            )
        if any(values.get(name) in (None, "") for name in names):
            return None
        return PLACEHOLDER.sub(lambda match: layout.as_text(values[match[1]]), text)

    def _environment(self, values: Mapping[str, Any]) -> dict[str, str | None]:
        env: dict[str, str | None] = {"PYTHONDONTWRITEBYTECODE": "1"}  # keeps its folder unchanged
        if "devices" not in self.plan.implementation.placeholders:
            env.update(hardware.card_variables(self.plan))
        if self.resources.loadgen:
            inherited = os.environ.get("PYTHONPATH", "") if self.plan.users_python else ""
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [self.resources.loadgen, inherited]))
        for name, text in self.plan.implementation.env.items():
            if (value := self._fill_placeholders(text, values)) is not None:
                env[name] = value
        return env

    def _check_logs(self, test: LoadgenTest) -> None:
        """Check that the program ran the requested test, which exit code 0 does not prove."""
        detail = test.output_dir / logs.DETAIL
        if not detail.is_file():
            raise self._error(
                f"left no {logs.DETAIL} in `{test.output_dir}`",
                "have it write LoadGen's logs into its working folder, which is `{output_dir}`",
            )
        log = logs.read_detail(detail)
        if log.scenario != rounds.loadgen_scenario(test.scenario):
            raise self._error(
                f"ran {log.scenario} where {test.scenario} was asked for", "pass it `{scenario}`"
            )
        mode = str(log.get("effective_test_mode", ""))
        if mode.lower() != f"{test.mode}only":
            raise self._error(
                f"ran in the mode {mode} where {test.mode} was asked for", "pass it `{mode}`"
            )
        if test.audit_config and FOUND_AUDIT not in detail.read_text("utf-8", "replace"):
            raise self._error(
                f"ran {test.name} without its audit.config",
                "have it stay in its working folder, or pass `{audit_config}` to LoadGen",
            )

    def _prepare_scoring(self, folder: Path) -> None:
        if self.plan.is_scored_by_mlcrun:
            (folder / SCORES).unlink(missing_ok=True)
            scoring.save_setup(folder, self.process, self._workload(), self.notice)
        elif (folder / SCORES).is_file():
            accuracy.append_notice(folder / SCORES, self.notice)
        else:
            raise self._error(
                f"wrote no {SCORES} in `{folder}`, and mlcrun does not score its answers",
                f"after a run whose `{{mode}}` is accuracy, have it write the score to {SCORES}",
            )

    def _workload(self, phase: str = "") -> Workload:
        """Return a workload with only the fields that scoring reads."""
        benchmark, resources = self.plan.benchmark, self.resources
        return Workload(
            benchmark.task,
            self.plan.framework,
            model=resources.model.path if resources.model else "",
            tokenizer=resources.model.tokenizer if resources.model else "",
            dataset=resources.dataset.path if resources.dataset else "",
            sample_limit=self.plan.sample_limit,
            options=benchmark.all_options,
            trial=self.plan.trial,
            phase=phase,
            task_plugin=benchmark.for_job,
        )

    def _error(self, problem: str, hint: str) -> MlperfError:
        return MlperfError(
            f"the implementation `{self.plugin.value}` {problem}",
            details=[f"its command is `facts.command` in {self.plugin.meta_path}"],
            hint=hint,
        )


def _identify(path: str) -> str:
    return stamp(Path(path), deep=True) if os.path.exists(path) else without_login(path)
