"""Grades generated programs by LiveCodeBench's tests. Each runs in a container of its own."""

from __future__ import annotations

import base64
import io
import json
import os
import pickle
import shutil
import subprocess
import tempfile
import uuid
import zlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from mlc_mlperf.api import MlperfError, note, progress
from mlc_mlperf.scoring import program_check
from mlc_mlperf.tasks.prompt_tables import JsonLines, Row

TEST_COLUMNS = ("public_test_cases", "private_test_cases", "metadata")
# Programs may import NumPy, as they can beside MLCommons' scorers. Official Python images lack it.
DEFAULT_IMAGE = "localhost/mlcrun-programs:python3.11-numpy2.2.6"
DOCKERFILE = (
    "FROM docker.io/library/python:3.11-slim\nRUN pip install --no-cache-dir numpy==2.2.6\n"
)
TEST_SECONDS = 60  # as MLCommons' scorers allow
START_SECONDS = 600  # for the first container, whose image may have to be pulled
MAX_CONTAINERS = 8
CONFINEMENT = (
    *("--network=none", "--memory=4g", "--memory-swap=4g", "--pids-limit=64"),
    *("--read-only", "--tmpfs=/tmp:size=64m", "--user=65534:65534", "--cap-drop=ALL"),
    *("--security-opt=no-new-privileges", "--log-driver=none"),
    "--env=OMP_NUM_THREADS=1",  # NumPy's thread per core would exceed the limit on processes
)
_ENGINE_FAILED = 125


def run_all(attempts: list[tuple[Row, str | None]], options: Mapping[str, Any]) -> list[bool]:
    """Return whether each (row, program) passes all the tests of the row's problem."""
    if not attempts:
        return []
    sandbox = Sandbox(options.get("code_image") or DEFAULT_IMAGE, options.get("code_timeout"))
    sandbox.check()
    wanted = {str(row["ground_truth"]) for row, _ in attempts if not row.get(TEST_COLUMNS[0])}
    problems = _find_problems(wanted, str(options.get("code_tests", "")))

    def passes(attempt: tuple[Row, str | None]) -> bool:
        row, program = attempt
        if not program:
            return False
        if not row.get(TEST_COLUMNS[0]):
            rows, index = problems[str(row["ground_truth"])]
            row = rows[index]
        return sandbox.passes(program, *_tests_of(row))

    grades = []
    with ThreadPoolExecutor(min(MAX_CONTAINERS, os.cpu_count() or 1)) as pool:
        for passed in pool.map(passes, attempts):
            grades.append(passed)
            progress(len(grades), len(attempts))
    return grades


class Sandbox:
    """Runs programs in containers. Nothing is mounted: each job goes in on standard input."""

    def __init__(self, image: str, seconds: float | None = None) -> None:
        self._image, self._seconds = image, seconds or TEST_SECONDS
        self._engine = shutil.which("docker") or shutil.which("podman") or ""
        self._checker = Path(program_check.__file__).read_text(encoding="utf-8")

    def check(self) -> None:
        """Prove that a correct program passes. Otherwise a broken engine would score zero."""
        if not self._engine:
            raise MlperfError(
                "`--run_code` runs programs only in containers, and there is no `docker` command",
                hint="install Docker or Podman, or score the log on a machine that has one",
            )
        if self._image == DEFAULT_IMAGE:
            self._build_default_image()
        job = {"program": "print(1)", "tests": [("", "1")], "function": None, "seconds": 60}
        status, errors = self._run(job, START_SECONDS, subprocess.PIPE)
        if status != program_check.PASSED:
            raise self._cannot_run(errors)

    def passes(self, program: str, tests: list[tuple[str, str]], function: str | None) -> bool:
        job = {"program": program, "tests": tests, "function": function, "seconds": self._seconds}
        # `program_check` times each test. This outer limit catches a program that disables that
        # timer.
        status, _ = self._run(job, (self._seconds + 1) * (len(tests) + 1) + 30, subprocess.DEVNULL)
        if status == _ENGINE_FAILED:
            self.check()
            status, _ = self._run(job, (self._seconds + 1) * (len(tests) + 1), subprocess.DEVNULL)
        return status == program_check.PASSED

    def _build_default_image(self) -> None:
        inspect = [self._engine, "image", "inspect", DEFAULT_IMAGE]
        if subprocess.run(inspect, capture_output=True).returncode == 0:
            return
        note(f"building the image {DEFAULT_IMAGE}, which is done once")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "Dockerfile").write_text(DOCKERFILE, encoding="utf-8")
            build = [self._engine, "build", f"--tag={DEFAULT_IMAGE}", folder]
            done = subprocess.run(build, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if done.returncode:
            raise MlperfError(
                "cannot build the image that `--run_code` runs programs in",
                details=_last_lines(done.stdout),
                hint="start the container engine and check its network, or give `--code_image` an "
                "image that has Python and NumPy",
            )

    def _run(self, job: dict[str, Any], seconds: float, stderr: int) -> tuple[int | None, bytes]:
        name = f"mlcrun-program-{uuid.uuid4().hex}"
        command = [self._engine, "run", "--rm", "--interactive", f"--name={name}", *CONFINEMENT]
        command += ["--entrypoint=python3", "--", self._image, "-c", self._checker]
        try:
            done = subprocess.run(
                command,
                input=json.dumps(job).encode(),
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            subprocess.run([self._engine, "rm", "--force", name], capture_output=True)
            return None, b""
        return done.returncode, done.stderr

    def _cannot_run(self, errors: bytes) -> MlperfError:
        return MlperfError(
            f"`python3` does not run in a container of `{self._image}`",
            details=_last_lines(errors),
            hint="start the container engine, or give `--code_image` an image that has Python",
        )


def _last_lines(output: bytes) -> list[str]:
    return output.decode(errors="replace").strip().splitlines()[-3:]


def _find_problems(wanted: set[str], paths: str) -> dict[str, tuple[JsonLines, int]]:
    found = {
        name: (rows, index)
        for rows in (_tables(paths) if wanted else ())
        for index, row in enumerate(rows)
        if (name := str(row.get("question_id"))) in wanted
    }
    if missing := sorted(wanted - found.keys()):
        raise MlperfError(
            f"there are no tests for {len(missing)} of the problems, such as `{missing[0]}`",
            hint="give `--code_tests` the folder of LiveCodeBench's test*.jsonl files; "
            "`mlcr get,livecodebench-tests,_release_v6` downloads them",
        )
    return found


def _tables(paths: str) -> Iterator[JsonLines]:
    for path in map(Path, filter(None, paths.split(os.pathsep))):
        files = sorted(path.glob("*.[jJ][sS][oO][nN][lL]")) if path.is_dir() else [path]
        yield from map(JsonLines, files)


def _tests_of(problem: Row) -> tuple[list[tuple[str, str]], str | None]:
    """Return a problem's (input, output) pairs, and the function to call, if it names one."""
    public, private, metadata = (problem.get(column) or "" for column in TEST_COLUMNS)
    try:
        if private and not private.lstrip().startswith("["):
            private = _TextOnlyUnpickler(
                io.BytesIO(zlib.decompress(base64.b64decode(private)))
            ).load()
        cases = json.loads(public) + json.loads(private or "[]")
        tests = [(case["input"], case["output"]) for case in cases]
        return tests, json.loads(metadata or "{}").get("func_name")
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        zlib.error,
        pickle.PickleError,
    ) as error:
        name = problem.get("question_id") or problem.get("ground_truth")
        raise MlperfError(
            f"the tests of the problem `{name}` are not in LiveCodeBench's form",
            details=[str(error)],
            hint="give `--code_tests` the files as they were published",
        ) from None


class _TextOnlyUnpickler(pickle.Unpickler):
    """Refuses any pickle that would run code. The private tests are just a pickled string."""

    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"their pickle would call {module}.{name}")
