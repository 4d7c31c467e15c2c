"""Rules for a power run, and its figures."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from mlc_mlperf.files import digest
from mlc_mlperf.logs import ACCURACY, DETAIL, SUMMARY, DetailLog, LogError, read_detail
from mlc_mlperf.rounds import SAMPLES_PER_QUERY
from mlc_mlperf.submission.files import BadFile, read_object, read_text
from mlc_mlperf.submission.findings import Findings
from mlc_mlperf.submission.verdict import Power, Result

LEFT_TO_MLCOMMONS = (
    "the checksums of the power client's and server's source",
    "the analyser's model and settings, and PTDaemon's version, commands and replies",
    "the errors and warnings in ptd_logs.txt",
)
SESSION_FILES = ("client.json", "client.log", "ptd_logs.txt", "server.json", "server.log")
RUN_FILES = (SUMMARY, DETAIL, "spl.txt")
CHECKSUMMED_FILES = (
    *(f"power/{name}" for name in SESSION_FILES if not name.endswith(".json")),
    *(f"{run}/{name}" for run in ("ranging", "run_1") for name in RUN_FILES),
)
READING = re.compile(r"Time,(\d\d)-(\d\d)-(\d{4}) ([\d:.]+),Watts,([^,]+),")
MAX_CLOCK_GAP = 0.8
MAX_DROP_PERCENT = 5
AGAIN = "repeat the power run, or drop its power data with --preprocess_submission=yes"


@dataclass(frozen=True)
class PowerWindow:
    """The timed part of a run, in seconds since 1970, and the mean power over it."""

    begin: float
    end: float
    seconds: float
    watts: float


def check_power(result: Result, log: DetailLog, findings: Findings) -> None:
    folder = result.place.results / "performance"
    findings.expect_files(folder / "power", "power/files", SESSION_FILES)
    findings.expect_files(folder / "ranging", "power/files", RUN_FILES, [ACCURACY])
    windows = {}
    with findings.unreadable_as("power/readings"):
        windows["testing"] = _measure(log, folder / "run_1/spl.txt")
        result.power = _figures(result, log, windows["testing"])
        ranging = read_detail(folder / "ranging" / DETAIL)
        if not findings.options.turns_off("power/ranging"):
            windows["ranging"] = _measure(ranging, folder / "ranging/spl.txt")
            _check_ranging(folder, windows["testing"], windows["ranging"], findings)
    if not findings.options.turns_off("power/session"):
        with findings.unreadable_as("power/session"):
            _check_session(folder, windows, findings)


def _measure(log: DetailLog, path: Path) -> PowerWindow:
    begin, end = _timestamp(log, "power_begin"), _timestamp(log, "power_end")
    # Comparing times as text, year first, is many times faster than parsing each one.
    low, high = (each.strftime("%Y%m%d%H:%M:%S.%f") for each in (begin, end))
    total, count = 0.0, 0
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.startswith("Time"):
            continue
        try:
            month, day, year, time, text = READING.findall(line)[0]
            watts = float(text)
        except (IndexError, ValueError):
            raise BadFile(path, f"line {number} cut off or damaged", "a reading", AGAIN) from None
        if watts > 0 and low < f"{year}{month}{day}{time:0<15}" < high:
            total, count = total + watts, count + 1
    if not count:
        wanted = f"readings between {log['power_begin']} and {log['power_end']}"
        raise BadFile(path, "no reading during the run", wanted, AGAIN)
    return PowerWindow(
        begin.timestamp(), end.timestamp(), (end - begin).total_seconds(), total / count
    )


def _timestamp(log: DetailLog, key: str) -> datetime:
    try:
        return datetime.strptime(str(log[key]), "%m-%d-%Y %H:%M:%S.%f").replace(tzinfo=timezone.utc)
    except ValueError:
        raise LogError(log.path, f"`{key}` = {log[key]!r}", "a date and time") from None


def _figures(result: Result, log: DetailLog, window: PowerWindow) -> Power | None:
    if result.score is None:
        return None
    if not result.is_stream:
        return Power(window.watts, "Watts", result.score / window.watts)
    samples = SAMPLES_PER_QUERY[result.scenario]
    queries_in_one = samples if result.inferred else 1
    queries = max(log.number("result_query_count"), 1)
    millijoules = window.watts * window.seconds * queries_in_one * 1000 / queries
    return Power(millijoules, "millijoules", samples * 1000 / millijoules)


def _check_ranging(
    folder: Path, testing: PowerWindow, ranging: PowerWindow, findings: Findings
) -> None:
    if round((1 - testing.watts / ranging.watts) * 100, 2) >= MAX_DROP_PERCENT:
        wanted = f"less than {MAX_DROP_PERCENT}% below the ranging run's {ranging.watts:.1f} W"
        findings.add(
            folder / "run_1/spl.txt", "power/ranging", f"{testing.watts:.1f} W", wanted, AGAIN
        )


def _check_session(folder: Path, windows: dict[str, PowerWindow], findings: Findings) -> None:
    path = folder / "power/server.json"
    client, server = read_object(folder / "power/client.json"), read_object(path)
    try:
        _check_checksums(folder, client["results"], server["results"], findings)
        _check_same_session(path, client, server, findings)
        for phase, window in windows.items():
            _check_clocks(
                path, phase, window, client["phases"][phase], server["phases"][phase], findings
            )
    except (LookupError, TypeError, AttributeError) as error:
        shown = f"a part missing here or in client.json ({error})"
        raise BadFile(path, shown, "the record of a whole session", AGAIN) from None


def _check_checksums(
    folder: Path, client: dict[str, str], server: dict[str, str], findings: Findings
) -> None:
    fix = f"restore the file as the run wrote it, or {AGAIN}"
    for name in CHECKSUMMED_FILES:
        recorded = {side[name] for side in (client, server) if name in side}
        if (folder / name).is_file() and recorded != {actual := digest(folder / name, "sha1")}:
            wanted = " and ".join(sorted(recorded)) or "a checksum in client.json or server.json"
            findings.add(folder / name, "power/checksum", f"SHA-1 {actual}", wanted, fix)


def _check_same_session(
    path: Path, client: dict[str, Any], server: dict[str, Any], findings: Findings
) -> None:
    def exchanges(side: dict[str, Any]) -> list[tuple[str, str]]:
        return [(each["cmd"], each["reply"]) for each in side["messages"] if each["cmd"] != "time"]

    differing = [key for key in ("uuid", "session_name") if client[key] != server[key]]
    if exchanges(client) != exchanges(server):
        differing.append("messages")
    for key in differing:
        findings.add(
            path, "power/session", f"a different `{key}`", "the same as in client.json", AGAIN
        )
    if server.get("debug"):
        findings.add(path, "power/session", "debug mode", "a server without debugging", AGAIN)


def _check_clocks(
    path: Path, phase: str, window: PowerWindow, client: Any, server: Any, findings: Findings
) -> None:
    gap = max(abs(ours[0] - server[index][0]) for index, ours in enumerate(client))
    if gap > MAX_CLOCK_GAP:
        shown = f"clocks {gap:.3f} s apart during {phase}"
        findings.add(path, "power/clock", shown, f"at most {MAX_CLOCK_GAP} s", AGAIN)
    start, stop = client[1][0], client[2][0]
    for moment in (window.begin, window.end):
        # LoadGen's clock may be on summer time.
        if not any(start < moment - shift < stop for shift in (0, 3600)):
            findings.add(
                path, "power/clock", f"a run outside the {phase} phase", "one inside", AGAIN
            )
