"""The facts that a benchmark plug-in declares in its meta.yaml."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from mlc_mlperf.benchmarks.assets import Checkpoint, Dataset, File, FromScript, HubModel
from mlc_mlperf.harness.plugin_facts import TaskCode
from mlc_mlperf.harness.workload import Workload
from mlc_mlperf.plugins import Plugin, PluginFacts
from mlc_mlperf.plugins.backend import Feature
from mlc_mlperf.plugins.code_check import PACKAGE, check_code, locate_code
from mlc_mlperf.plugins.facts import bad_fact, check_facts
from mlc_mlperf.plugins.packages import Packages, checked_table

Scenario = Literal["Offline", "Server", "Interactive", "SingleStream", "MultiStream"]
_DEFAULT_CLASSES = {"generate": "AutoModelForCausalLM", "transcribe": "AutoModelForSpeechSeq2Seq"}


@dataclass(frozen=True)
class Trial:
    """The small stand-ins that a trial runs."""

    model: HubModel  # its `source` may also be a file or a folder of the plug-in
    dataset: str | FromScript  # a file or a folder of the plug-in, or `mlc_mlperf/trial_data/…`
    description: str = "samples"  # completes "stand-in data set of …"
    listing: str = ""  # the file whose checksum identifies a folder of data
    samples: int = 0  # how many are used by default; 0 is all
    note: str = ""  # printed with the scores, for example if they will be near zero


@dataclass(frozen=True)
class CustomRules:
    """The rules of a benchmark that is in no round. The latencies are Server's limits."""

    scenarios: list[Scenario] = field(
        default_factory=lambda: ["Offline", "Server", "SingleStream", "MultiStream"]
    )
    latency_ms: float = 0  # 0 takes mlcrun's default
    first_token_ms: float = 0
    per_token_ms: float = 0


@dataclass(frozen=True)
class ScoringFacts:
    """The benchmark's flags that affect its score."""

    flags: list[str] = field(default_factory=list)  # a change rescores a run without repeating it
    whole_with: str = ""  # without this flag, some samples are not graded
    # The data for grading those samples. Its path is the default value of the flag `data_flag`.
    data: FromScript | None = None
    data_flag: str = ""


@dataclass(frozen=True)
class AuditBounds:
    """The bounds that a compliance test puts on one figure, measured over `samples` answers."""

    samples: int
    least: float
    most: float = 0  # 0 is no bound


@dataclass(frozen=True)
class Benchmark(PluginFacts):
    # Without an ability the benchmark has no task, so only another implementation can run it.
    ability: Literal["", "network", "generate", "transcribe"] = ""
    features: list[Feature] = field(default_factory=list)
    default_backend: str = "pytorch"
    # By default these four follow from the offered name.
    family: str = ""  # benchmarks of one family share rows of batch sizes
    task: str = ""  # its name in a job
    checker_name: str = ""
    loadgen_name: str = ""  # the key in mlperf.conf

    code: str = "task.py"
    scorer: str = ""  # by default `code`
    data_code: str = ""  # runs in mlcrun's own Python; by default data.py, if there is one
    requirements: Packages = field(default_factory=Packages)
    # The packages for scoring another harness's log; by default `requirements`.
    scoring_requirements: Packages | None = None
    # By file suffix: the packages that `prepare` needs for such data.
    data_requirements: dict[str, Packages] = field(default_factory=dict)
    checks_data: bool = False  # `code` has `check_data`, which reads all of a user's data set
    options: dict[str, Any] = field(default_factory=dict)
    scoring: ScoringFacts = field(default_factory=ScoringFacts)
    audits: dict[str, AuditBounds] = field(default_factory=dict)

    response: Literal["int32", "int64", "text"] = "int32"
    uses_tokenizer: bool = False  # a benchmark that generates always does
    model_class: str = ""
    input_data_types: str = "float32"
    beams: int = 0  # what the rules ask for; 0 where there is no beam search
    gpu_precision: str = "float32"
    batch_sizes: dict[str, int] = field(default_factory=dict)  # by device, or under `default`
    gpu_batch_sizes: dict[int, int] = field(default_factory=dict)  # by each card's memory in GiB
    side_by_side: bool = False

    context_length: int = 0  # the longest prompt plus its answer, in tokens
    parameters: int = 0
    cache_values_per_token: int = 0  # the size of the official model's attention cache
    checkpoints: list[Checkpoint] = field(default_factory=list)
    vocabulary: File | None = None  # for checkpoints that are one file
    dataset: Dataset | None = None
    scenario_datasets: dict[str, Dataset] = field(default_factory=dict)  # in place of `dataset`
    companion: str = ""  # the tags of a script that fetches extra files for official runs
    trial: Trial | None = None
    rules: CustomRules = field(default_factory=CustomRules)

    @classmethod
    def of(cls, plugin: Plugin) -> Benchmark:
        read = check_facts(cls, plugin)
        family, scoring = read.family or plugin.name, read.scoring_requirements
        has_data_file = Path(plugin.folder, "data.py").is_file()
        benchmark = replace(
            read,
            requirements=read.requirements.checked(plugin, "requirements"),
            scoring_requirements=scoring and scoring.checked(plugin, "scoring_requirements"),
            data_requirements=checked_table(read.data_requirements, plugin, "data_requirements"),
            family=family,
            task=read.task or family,
            checker_name=read.checker_name or plugin.name,
            loadgen_name=read.loadgen_name or family,
            data_code=read.data_code or ("data.py" if has_data_file else ""),
            uses_tokenizer=read.uses_tokenizer or read.ability == "generate",
            model_class=read.model_class or _DEFAULT_CLASSES.get(read.ability, ""),
        )
        benchmark._check_values()
        if not plugin.builtin:
            benchmark.check_code()
        return benchmark

    def in_scenario(self, scenario: str) -> Benchmark:
        """Return this benchmark with the scenario's own official data set, if it has one."""
        if scenario not in self.scenario_datasets:
            return self
        facts = self.plugin.facts
        with_data = facts | {"dataset": facts["scenario_datasets"][scenario]}
        return Benchmark.of(replace(self.plugin, facts=with_data))

    @property
    def data_module(self) -> str:
        return locate_code(self.plugin, self.data_code)

    @property
    def name(self) -> str:
        return self.plugin.name

    @property
    def is_custom(self) -> bool:
        """Whether it comes from another repo. Only built-in benchmarks give MLPerf results."""
        return not self.plugin.builtin

    @property
    def generates(self) -> bool:
        """Whether answers are generated text. LoadGen then issues whole passes over the samples."""
        return self.ability in ("generate", "transcribe")

    @property
    def media(self) -> str:
        """The media in its prompts besides text, for which a server may need more packages."""
        if self.ability == "transcribe":
            return "speech"
        return "pictures" if "pictures" in self.features else ""

    @property
    def all_options(self) -> dict[str, Any]:
        return self.options | self.plugin.flag_values

    @property
    def grades_every_sample(self) -> bool:
        return not self.scoring.whole_with or bool(self.all_options.get(self.scoring.whole_with))

    def scoring_options(self, fetched: str = "") -> dict[str, Any]:
        """Return the values of `scoring.flags`. `fetched` is the path of `scoring.data`."""
        values = self.plugin.flag_values
        found = {name: values[name] for name in self.scoring.flags if name in values}
        return {self.scoring.data_flag: fetched, **found} if fetched else found

    @property
    def for_job(self) -> TaskCode:
        return TaskCode(
            locate_code(self.plugin, self.code),
            locate_code(self.plugin, self.scorer or self.code),
            self.ability,
            self.response,
            list(self.features),
            self.batch_sizes,
            self.side_by_side,
            locate_code(self.plugin, self.model_class),
        )

    def workload(self, **fields: Any) -> Workload:
        """Return a workload for a job that needs no backend."""
        return Workload(self.task, "", options=self.all_options, task_plugin=self.for_job, **fields)

    def file(self, name: str) -> Path:
        """Return the path of a file that the facts name, in the plug-in or in mlcrun's package."""
        shipped = name.startswith(f"{PACKAGE.name}/")
        return Path(PACKAGE.parent if shipped else self.plugin.folder, name)

    def data_packages(self, names: Iterable[str]) -> Packages | None:
        """Return the packages that `prepare` needs for these files, or None if it needs none."""
        lowered = [name.lower() for name in names]
        needs = self.data_requirements
        found = [needs[end] for end in needs if any(name.endswith(end) for name in lowered)]
        return sum(found, Packages()) if found else None

    def check_code(self) -> None:
        if not self.ability:
            return
        checker = ["check_data(workload)"] if self.checks_data else []
        check_code(self.plugin, "code", self.code, ["open_task(workload)", *checker])
        key = "scorer" if self.scorer else "code"
        check_code(self.plugin, key, self.scorer or self.code, ["judge(workload, log)"])
        if self.data_code:
            preparer = ["prepare(source)"] if self.data_requirements else []
            check_code(self.plugin, "data_code", self.data_code, ["count_records(path)", *preparer])
        if self.model_class.endswith(".py"):
            check_code(self.plugin, "model_class", self.model_class, ["load_model(workload)"])

    def _check_values(self) -> None:
        plugin = self.plugin
        if not self.ability and (self.trial or Path(plugin.folder, self.code).is_file()):
            hint = "write `ability: network`, `generate` or `transcribe`"
            raise bad_fact(plugin, "", "lacks the key `ability`", hint)
        data = self.trial.dataset if self.trial else None
        if isinstance(data, str) and not self.file(data).exists():
            raise bad_fact(plugin, "trial.dataset", f"names `{self.file(data)}`, which is missing")
        if self.data_requirements and not self.data_code:
            raise bad_fact(plugin, "data_requirements", "needs a data.py with `prepare(source)`")
