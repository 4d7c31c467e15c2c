"""The logs that LoadGen writes for every test, and reading the detailed one."""

from __future__ import annotations

import json
import os
import re
from typing import Any, TypeGuard

from mlc_mlperf.errors import MlperfError

DETAIL = "mlperf_log_detail.txt"
SUMMARY = "mlperf_log_summary.txt"
ACCURACY = "mlperf_log_accuracy.json"
MARKER = ":::MLLOG"
REPEAT = "repeat the run, or copy the file again from the machine that made it"
# A whole record that is neither error nor warning. An accuracy run repeats a few keys thousands of
# times, and matching those lines is several times faster than decoding them.
PLAIN_RECORD = re.compile(
    r':::MLLOG \{"key": "([^"]+)", "value": (?:\d+|"[^"\\]*"|\[[\d,]*\]), "time_ms": [\d.]+, '
    r'"namespace": "mlperf::logging", "event_type": "POINT_IN_TIME", "metadata": \{'
    r'"is_error": false, "is_warning": false, "file": "[^"]*", "line_no": \d+, "pid": \d+, '
    r'"tid": \d+\}\}$'
)
# What C++ prints after dividing by zero, as LoadGen does in a run of one query. It is not JSON.
UNDEFINED = re.compile(r'"value": -?(?:nan|inf),')


class LogError(MlperfError):
    """A log that is absent, empty, cut off or without a value that is needed."""

    def __init__(self, path: str | os.PathLike[str], found: str, wanted: str) -> None:
        super().__init__(f"cannot use `{path}`: found {found}, wanted {wanted}", hint=REPEAT)
        self.path = os.fspath(path)
        self.found = found
        self.wanted = wanted


class DetailLog:
    """The values of mlperf_log_detail.txt by key. Where a key repeats, the first counts."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.values: dict[str, Any] = {}
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.undefined: list[str] = []  # keys whose value was nan or inf, and is None here

    def get(self, key: str, default: Any = None) -> Any:
        return self.values.get(key, default)

    def __getitem__(self, key: str) -> Any:
        if self.values.get(key) is None:
            raise LogError(self.path, f"no `{key}`", "the whole log of a finished run")
        return self.values[key]

    def number(self, key: str) -> float:
        """An integer stays one: seeds are too large for a float."""
        value = self[key]
        if is_number(value):
            return value
        raise LogError(self.path, f"`{key}` = {value!r}", "a number")

    @property
    def scenario(self) -> str:
        return str(self["effective_scenario"])

    @property
    def valid(self) -> bool:
        """LoadGen's own verdict on a performance run, which takes no account of `errors`."""
        return bool(self.get("result_validity") == "VALID")

    def seeds(self) -> dict[str, int]:
        """Keyed as `Round.seeds` is."""
        names = ("qsl_rng_seed", "sample_index_rng_seed", "schedule_rng_seed")
        return {name: self[f"effective_{name}"] for name in names}


def is_number(value: object) -> TypeGuard[float]:
    """Whether LoadGen could have measured it: not a truth value, and within 64 bits."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= 2**64


def read_detail(path: str | os.PathLike[str]) -> DetailLog:
    log = DetailLog(path)
    for number, line in enumerate(_lines(path), 1):
        plain = PLAIN_RECORD.match(line)
        if (plain and plain[1] in log.values) or not line.startswith(MARKER):
            continue
        try:
            text, undefined = UNDEFINED.subn('"value": null,', line[len(MARKER) :])
            record = json.loads(text)
            log.undefined += [record["key"]] * undefined
            log.values.setdefault(record["key"], record["value"])
            marks = record.get("metadata", {})
            if marks.get("is_error"):
                log.errors.append(str(record["value"]))
            elif marks.get("is_warning"):
                log.warnings.append(str(record["value"]))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise LogError(path, f"line {number} cut off or damaged", "a whole record") from None
    if not log.values:
        raise LogError(path, "no LoadGen record", f"lines that start with `{MARKER}`")
    return log


def _lines(path: str | os.PathLike[str]) -> list[str]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.readlines()
    except FileNotFoundError:
        raise LogError(path, "no such file", "LoadGen's log") from None
    except (OSError, UnicodeDecodeError) as error:
        raise LogError(path, f"an unreadable file ({error})", "UTF-8 text") from None
