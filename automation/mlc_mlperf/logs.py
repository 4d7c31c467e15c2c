"""The names of LoadGen's log files, and a reader for the detailed log."""

from __future__ import annotations

import json
import os
import re
from functools import cache
from typing import Any, TypeGuard

from mlc_mlperf.errors import MlperfError

DETAIL = "mlperf_log_detail.txt"
SUMMARY = "mlperf_log_summary.txt"
ACCURACY = "mlperf_log_accuracy.json"
MARKER = ":::MLLOG"
NS_PER_MS = 1_000_000
REPEAT = "repeat the run, or copy the file again from the machine that made it"
# Nearly every line is a plain record: a simple value that is neither an error nor a warning.
# Matching its two halves is several times faster than decoding it, and `[0-9]` is faster than `\d`.
PLAIN_START = re.compile(
    r':::MLLOG \{"key": "([^"\\]+)", "value": '
    r'(?:\[[0-9,]*\]|([0-9]+|"[^"\\]*"|[0-9]+\.[0-9]+|true|false)), "time_ms": [0-9]+\.[0-9]+'
)
PLAIN_END = re.compile(
    r', "namespace": "mlperf::logging", "event_type": "POINT_IN_TIME", "metadata": \{'
    r'"is_error": false, "is_warning": false, "file": "[^"\\]*", "line_no": [0-9]+, '
    r'"pid": [0-9]+, "tid": [0-9]+\}\}$'
)
# LoadGen writes `nan` or `inf` after dividing by zero, as in a run of one query. That is not JSON.
UNDEFINED = re.compile(r'"value": -?(?:nan|inf),')


class LogError(MlperfError):
    """A log that is absent, empty, cut off or without a value that is needed."""

    def __init__(self, path: str | os.PathLike[str], found: str, wanted: str) -> None:
        super().__init__(f"cannot use `{path}`: found {found}, wanted {wanted}", hint=REPEAT)
        self.path = os.fspath(path)
        self.found = found
        self.wanted = wanted


class DetailLog:
    """The values of mlperf_log_detail.txt by key.

    Where a key repeats, the first value is kept. The long lists of sample indices are left out.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.values: dict[str, Any] = {}
        self.errors: list[str] = []
        self.undefined: list[str] = []  # keys logged as nan or inf, which are None in `values`

    def get(self, key: str, default: Any = None) -> Any:
        return self.values.get(key, default)

    def __getitem__(self, key: str) -> Any:
        if self.values.get(key) is None:
            raise LogError(self.path, f"no `{key}`", "the whole log of a finished run")
        return self.values[key]

    def number(self, key: str) -> float:
        """Return a numeric value. An integer stays an integer: seeds are too large for a float."""
        value = self[key]
        if is_number(value):
            return value
        raise LogError(self.path, f"`{key}` = {value!r}", "a number")

    @property
    def scenario(self) -> str:
        return str(self["effective_scenario"])

    @property
    def valid(self) -> bool:
        """Whether LoadGen called the performance run VALID, which ignores `errors`."""
        return bool(self.get("result_validity") == "VALID")

    def seeds(self) -> dict[str, int]:
        """Return the run's random seeds, with the same keys as `Round.seeds`."""
        names = ("qsl_rng_seed", "sample_index_rng_seed", "schedule_rng_seed")
        return {name: self[f"effective_{name}"] for name in names}


def is_number(value: object) -> TypeGuard[float]:
    """Whether `value` is a finite number within 64 bits, and not a bool."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= 2**64


def read_detail(path: str | os.PathLike[str]) -> DetailLog:
    """Read a detailed log. Raises `LogError` if any record in it is cut off or damaged."""
    log = DetailLog(path)
    # An accuracy run repeats a few keys thousands of times, each always with the same metadata.
    is_plain_end = cache(PLAIN_END.match)
    for number, line in enumerate(_lines(path), 1):
        try:
            start = PLAIN_START.match(line)
            if start and is_plain_end(line[start.end() :]):
                if start[1] not in log.values and start[2]:
                    log.values[start[1]] = json.loads(start[2])
            elif line.startswith(MARKER):
                _add_record(log, line[len(MARKER) :])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise LogError(path, f"line {number} cut off or damaged", "a whole record") from None
    if not log.values:
        raise LogError(path, "no LoadGen record", f"lines that start with `{MARKER}`")
    return log


def _add_record(log: DetailLog, text: str) -> None:
    text, undefined = UNDEFINED.subn('"value": null,', text)
    record = json.loads(text)
    if undefined:
        log.undefined.append(record["key"])
    log.values.setdefault(record["key"], record["value"])
    if record.get("metadata", {}).get("is_error"):
        log.errors.append(str(record["value"]))


def _lines(path: str | os.PathLike[str]) -> list[str]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.readlines()
    except FileNotFoundError:
        raise LogError(path, "no such file", "LoadGen's log") from None
    except (OSError, UnicodeDecodeError) as error:
        raise LogError(path, f"an unreadable file ({error})", "UTF-8 text") from None
