"""NVIDIA's harness as a system under test: runs a test, and collects its logs."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Any

from mlc_mlperf import logs
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.nvidia import engines
from mlc_mlperf.nvidia.config import HarnessConfig, as_flags
from mlc_mlperf.nvidia.tree import BuildTree
from mlc_mlperf.runner.system_under_test import OUTPUT_FILES, LoadgenTest, SystemUnderTest

MODES = {"performance": "PerformanceOnly", "accuracy": "AccuracyOnly"}
# From v5.1 the harness overwrites user.conf from its flags, so these are also passed as flags.
SETTINGS_AS_FLAGS = (
    "min_duration",
    "min_query_count",
    "max_query_count",
    "performance_sample_count_override",
)


class NvidiaHarness(SystemUnderTest):
    def __init__(
        self, tree: BuildTree, config: HarnessConfig, devices: str, **identity: str
    ) -> None:
        self._tree = tree
        self._config = config
        self._devices = devices
        self._run_folder = tree.path / "build" / "mlc-run"
        self._audit_logs = tree.path / "build" / "compliance_logs"
        self.batch_size = config.batch_size
        self.settings = {
            "NVIDIA code": config.code,
            "NVIDIA system": tree.system,
            "RUN_ARGS": " ".join(config.arguments()),
            "devices": devices or "all",
            **identity,
        }

    def run(self, test: LoadgenTest) -> None:
        def attempt(config: HarnessConfig) -> None:
            if config != self._config:
                engines.generate(self._tree, config)
            self._run_harness(test, config)

        with self._tree.locked(), self._tree.step.progress(f"{test.scenario} {test.name}"):
            self._config = engines.retry_with_smaller_batch(self._tree, self._config, attempt)
            self._collect(test)
        self.batch_size = self._config.batch_size

    def _run_harness(self, test: LoadgenTest, config: HarnessConfig) -> None:
        for folder in (self._run_folder, self._audit_logs):
            shutil.rmtree(folder, ignore_errors=True)
        self._run_folder.mkdir(parents=True)
        shutil.copy(test.user_conf, self._run_folder / "user.conf")
        shutil.copy(self._mlperf_conf(), self._run_folder / "mlperf.conf")
        audit = test.name.lower() if test.audit_config else ""
        self._tree.make(
            f"run_audit_{audit}_once" if audit else "run_harness",
            run_args=config.arguments() + as_flags(self._test_flags(test, config)),
            LOG_DIR=str(self._run_folder),
            IGNORE_ACCURACY_FAILURE="1",  # a low score is a result, and its logs are kept
        )

    def _test_flags(self, test: LoadgenTest, config: HarnessConfig) -> dict[str, Any]:
        flags: dict[str, Any] = {} if test.audit_config else {"test_mode": MODES[test.mode]}
        flags.update(
            config.target_flag(test.target),
            user_conf_path=self._run_folder / "user.conf",
            mlperf_conf_path=self._run_folder / "mlperf.conf",
            no_audit_verify=True,
        )
        if self._devices:
            flags["devices" if config.code < "v5.1" else "gpu_indices"] = self._devices
        if config.code >= "v5.1":
            settings = re.findall(r"\.(\w+) = (\d+)$", test.user_conf.read_text(), re.MULTILINE)
            flags.update({name: value for name, value in settings if name in SETTINGS_AS_FLAGS})
        return flags

    def _mlperf_conf(self) -> Path:
        """Find the mlperf.conf of the LoadGen that the harness was built with."""
        for inference in ("build/inference", "3rdparty/mlc-inference"):
            for name in ("loadgen/mlperf.conf", "mlperf.conf"):
                if (path := self._tree.path / inference / name).is_file():
                    return path
        raise MlperfError(
            f"the build in {self._tree.path} has no mlperf.conf",
            hint="build it again: `mlc rm cache --tags=build,nvidia`, then this command",
        )

    def _collect(self, test: LoadgenTest) -> None:
        """Move the newest logs to the test's folder, from wherever NVIDIA's harness put them."""
        found = [*self._run_folder.rglob(logs.DETAIL), *self._audit_logs.rglob(logs.DETAIL)]
        if not found:
            raise MlperfError(
                "NVIDIA's harness ended without writing LoadGen's logs",
                hint="its output is in the log; `mlc doctor LOG` looks for the cause",
            )
        folder = max(found, key=lambda path: path.stat().st_mtime_ns).parent
        for name in OUTPUT_FILES:
            if (folder / name).exists():
                shutil.move(folder / name, test.output_dir / name)
        shutil.copy(self._run_folder / "user.conf", test.user_conf)
        if (console := self._run_folder / "stdout.txt").exists():
            shutil.move(console, test.output_dir / "console.out")


def measurements(config: HarnessConfig) -> dict[str, str]:
    """Return the fields of measurements.json, with the precisions that NVIDIA's code chooses."""
    bert = "fp16" if config.high_accuracy else "int8"
    inputs, weights, start = {
        "gptj": ("int32", "fp8", "checkpoint-final"),
        "bert": ("int32", bert, "bert_large_v1_1_fake_quant.onnx"),
        "resnet50": ("int8", "int8", "resnet50_v1.onnx"),
    }[config.family]
    return {
        "input_data_types": inputs,
        "weight_data_types": weights,
        "weight_transformations": "quantization, affine fusion",
        "starting_weights_filename": start,
    }
