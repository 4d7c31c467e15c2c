"""The options that skip checks. They are spelled as in MLCommons' checker."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from difflib import get_close_matches

from mlc_mlperf.errors import RequestError
from mlc_mlperf.rounds import SCENARIOS, Round, scenario_name

# Each option of MLCommons' checker, and the rules of ours that it turns off.
SKIPS = {
    "--skip_compliance": ("compliance",),
    "--skip-power-check": ("power/checksum", "power/session", "power/clock", "power/ranging"),
    "--skip-meaningful-fields-emptiness-check": ("system/empty-field", "measurements/empty-field"),
    "--skip-check-power-measure-files": ("measurements/power-files",),
    "--skip-empty-files-check": ("measurements/empty-file",),
    "--skip-extra-files-in-root-check": ("tree/root-files",),
    "--skip-extra-accuracy-files-check": ("accuracy/samples",),
    "--skip-all-systems-have-results-check": ("tree/unused-system",),
    "--skip-calibration-check": ("tree/calibration",),
    "--skip-dataset-size-check": ("accuracy/dataset",),
    "--submission-exceptions": ("performance/uncommitted", "accuracy/uncommitted"),
}
SCENARIOS_TO_SKIP = "--scenarios-to-skip"
# The rules that `--short_run` turns into warnings.
LENGTH_RULES = (
    "accuracy/dataset",
    "performance/duration",
    "performance/early-stopping",
    "performance/equal-issue",
    "performance/offline-samples",
    "performance/samples",
    "performance/valid",
)


@dataclass(frozen=True)
class CheckOptions:
    skips: tuple[str, ...] = ()
    skipped_scenarios: tuple[str, ...] = ()
    submitter: str = ""
    short_run: bool = False

    def turns_off(self, rule: str) -> bool:
        names = (rule, rule.partition("/")[0])
        return any(name in SKIPS[skip] for skip in self.skips for name in names)

    def official_arguments(self, round: Round) -> list[str]:
        arguments = [skip for skip in self.skips if skip not in round.checker.lacks_options]
        if self.skipped_scenarios:
            names = [*self.skipped_scenarios, *map(str.lower, self.skipped_scenarios)]
            arguments += [SCENARIOS_TO_SKIP, ",".join(names)]
        return arguments + ([f"--submitter={self.submitter}"] if self.submitter else [])


def parse_options(text: str, *, submitter: str = "", short_run: bool = False) -> CheckOptions:
    """Parse the checker's options, separated by spaces or commas."""
    try:
        words = shlex.split(text.replace(",", " ").replace("=", " "))
    except ValueError as error:
        raise RequestError(f"cannot read the checker's options `{text}`: {error}") from None
    known = {_normalized(option): option for option in (*SKIPS, SCENARIOS_TO_SKIP)}
    skips, scenarios, option = [], [], ""
    for word in words:
        if option == SCENARIOS_TO_SKIP and not word.startswith("-"):
            scenarios.append(_scenario(word))
            continue
        if _normalized(word) not in known:
            near = get_close_matches(word, known.values(), 1)
            hint = f"did you mean `{near[0]}`?" if near else f"it has {', '.join(known.values())}"
            raise RequestError(f"the checker has no option `{word}`", hint=hint)
        option = known[_normalized(word)]
        skips += [option] if option in SKIPS else []
    if option == SCENARIOS_TO_SKIP and not scenarios:
        raise RequestError(f"`{option}` names no scenario", hint=f"write {option}=Server")
    return CheckOptions(tuple(dict.fromkeys(skips)), tuple(scenarios), submitter, short_run)


def _normalized(option: str) -> str:
    return option.lstrip("-").replace("_", "-").lower()


def _scenario(word: str) -> str:
    name = scenario_name(word)
    if name is None:
        raise RequestError(f"there is no scenario `{word}`", hint=f"use {', '.join(SCENARIOS)}")
    return name
