"""The facts that an implementation plug-in declares in its meta.yaml."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from mlc_mlperf import rounds
from mlc_mlperf.plugins import Plugin, PluginFacts
from mlc_mlperf.plugins.benchmark import Benchmark
from mlc_mlperf.plugins.facts import bad_fact, check_facts
from mlc_mlperf.plugins.packages import Packages
from mlc_mlperf.submission.provenance import OWN_HARNESS

PROGRAM = "program"
PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")  # `${NAME}` is left to a shell
# The built-in placeholders. A command may also name the plug-in's own flags, and its script's
# exports, which are in capitals.
PLACEHOLDERS = (
    *("folder", "python", "loadgen", "benchmark", "loadgen_key", "round", "trial"),
    *("test", "scenario", "mode", "target", "user_conf", "audit_config", "output_dir"),
    *("model", "tokenizer", "dataset", "sample_limit"),
    *("framework", "device", "precision", "batch_size", "threads", "num_workers", "num_gpus"),
    *("beam_size", "devices"),
)


@dataclass(frozen=True)
class BenchmarkDefaults:
    """An implementation's default round and precision for one family of benchmarks."""

    round: str = ""
    precision: str = ""


@dataclass(frozen=True)
class Implementation(PluginFacts):
    command: list[str] = field(default_factory=list)  # runs one LoadGen test
    env: dict[str, str] = field(default_factory=dict)
    backend: str = ""  # decides the format of `{model}`, and is installed in `{python}`
    requirements: Packages = field(default_factory=Packages)  # installed in `{python}`
    writes_accuracy: bool = False  # it scores its own accuracy run into accuracy.txt
    official_files: bool = False  # the model and data that it brings itself are MLPerf's
    end_tokens: list[int] = field(default_factory=list)  # for TEST06; by default the model's
    version: str = ""  # of its framework
    measurements: dict[str, str] = field(default_factory=dict)  # fields of measurements.json
    benchmarks: dict[str, BenchmarkDefaults] = field(default_factory=dict)  # by family
    folder_name: str = ""  # in a system's name; by default the offered name

    # A built-in one may use a script, `app,mlperf,inference,RUNNER`, in place of a command.
    runner: str = PROGRAM
    takes: list[str] = field(default_factory=list)  # the common flags that such a script reads

    @classmethod
    def of(cls, plugin: Plugin) -> Implementation:
        implementation = check_facts(cls, plugin)
        implementation._check_values()
        requirements = implementation.requirements.checked(plugin, "requirements")
        return replace(implementation, requirements=requirements)

    @property
    def is_reference(self) -> bool:
        """Whether this is `--implementation=reference`, which is mlcrun's own harness."""
        return self.runner == OWN_HARNESS

    @property
    def placeholders(self) -> set[str]:
        texts = [*self.command, *self.env.values()]
        return {name for text in texts for name in PLACEHOLDER.findall(text)}

    @property
    def precisions(self) -> list[str]:
        return self.choices("precision")

    def choices(self, flag: str) -> list[str]:
        """Return the values that it allows for a common flag, the default first."""
        return [str(value) for value in self.plugin.choices.get(flag, ())]

    def defaults(self, benchmark: Benchmark) -> BenchmarkDefaults:
        by_name = self.benchmarks.get(benchmark.name)
        return by_name or self.benchmarks.get(benchmark.family, BenchmarkDefaults())

    def is_scored_by(self, benchmark: Benchmark) -> bool:
        """Whether the benchmark's task scores its accuracy log."""
        wanted = self.is_reference or (self.runner == PROGRAM and not self.writes_accuracy)
        return wanted and bool(benchmark.ability)

    def receives(self, name: str) -> bool:
        """Whether it is passed the value of this placeholder. mlcrun's harness gets them all."""
        return self.is_reference or name in self.placeholders

    def _check_values(self) -> None:
        plugin = self.plugin
        if self.runner != PROGRAM and not plugin.builtin:
            raise bad_fact(plugin, "runner", "is only for built-in implementations")
        if self.runner == PROGRAM and not self.command:
            hint = (
                'name the program that runs one test: command: ["{folder}/harness", "{user_conf}"]'
            )
            raise bad_fact(plugin, "", "lacks the key `command`", hint)
        known = (*PLACEHOLDERS, *plugin.flags)
        for name in sorted(self.placeholders):
            if name not in known and not name.isupper():
                hint = f"the names are {', '.join(dict.fromkeys(known))}, and the script's exports"
                raise bad_fact(plugin, "command", f"has `{{{name}}}`, which is unknown", hint)
        for family, defaults in self.benchmarks.items():
            if defaults.round and defaults.round not in rounds.round_names():
                problem = f"must be one of {', '.join(rounds.round_names())}"
                raise bad_fact(plugin, f"benchmarks.{family}.round", problem)
