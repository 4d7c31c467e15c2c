"""Rules for which models and scenarios a system submits."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from difflib import get_close_matches

from mlc_mlperf.rounds import SCENARIOS, BenchmarkRules, scenario_name
from mlc_mlperf.submission.checks.system import CATEGORIES
from mlc_mlperf.submission.findings import Findings
from mlc_mlperf.submission.names import MAPPING
from mlc_mlperf.submission.tree import Place

SERVER_OR_INTERACTIVE = ("Server", "Interactive")


def check_model(
    model: Place, category: str, mapping: Mapping[str, str], findings: Findings
) -> BenchmarkRules | None:
    """Check a model's folder, and return its benchmark if the round has one for it."""
    round = model.round
    benchmark = round.find(model.model, mapping)
    if benchmark is None:
        near = get_close_matches(model.model, round.benchmarks, 1)
        fix = f"rename it to `{near[0]}`" if near else "rename it"
        fix += (
            f", or map it in {MAPPING}" if model.is_open else ", or submit it in the open division"
        )
        findings.add(
            model.results, "coverage/model", model.model, f"a benchmark of {round.name}", fix
        )
        return None
    if benchmark.warning:
        fix = "ask MLCommons whether it still accepts this benchmark"
        findings.add(
            model.results,
            "coverage/withdrawn",
            benchmark.warning,
            "a current benchmark",
            fix,
            fatal=False,
        )
    if category not in CATEGORIES:
        return benchmark
    if not benchmark.required_scenarios(category):
        if round.rules.category_binds_open or not model.is_open:
            wanted = f"a category that has {benchmark.name}: {' or '.join(benchmark.required)}"
            fix = "correct `system_type`, or leave the model out"
            findings.add(model.results, "coverage/category", category, wanted, fix)
    elif not model.is_open:
        _check_required(model, benchmark, category, findings)
    return benchmark


def check_scenario(
    place: Place, benchmark: BenchmarkRules, category: str, findings: Findings
) -> str | None:
    """Check a scenario's folder, and return the scenario's official name if it has one."""
    name = scenario_name(place.scenario)
    if name is None or place.scenario not in (name, name.lower()):
        wanted = f"one of {', '.join(SCENARIOS)}, spelled like that or in lower case"
        findings.add(
            place.results, "coverage/scenario", place.scenario, wanted, "rename the folder"
        )
        return name
    allowed = allowed_scenarios(benchmark, category)
    if allowed and not place.is_open and name not in allowed:
        wanted = (
            f"a scenario of {benchmark.name} on a system of type {category}: {', '.join(allowed)}"
        )
        fix = "correct `system_type` (--category), or remove this result"
        findings.add(place.results, "coverage/scenario", name, wanted, fix)
    return name


def allowed_scenarios(benchmark: BenchmarkRules, category: str) -> list[str]:
    return benchmark.required_scenarios(category) + benchmark.optional_scenarios(category)


def missing_scenarios(
    benchmark: BenchmarkRules, category: str, present: Collection[str]
) -> list[str]:
    missing = [name for name in benchmark.required_scenarios(category) if name not in present]
    offers_both = set(SERVER_OR_INTERACTIVE) <= set(benchmark.optional_scenarios(category))
    if offers_both and not any(name in present for name in SERVER_OR_INTERACTIVE):
        missing.append(" or ".join(SERVER_OR_INTERACTIVE))
    return missing


def _check_required(
    model: Place, benchmark: BenchmarkRules, category: str, findings: Findings
) -> None:
    present = [scenario_name(each.scenario) or each.scenario for each in model.children()]
    for name in sorted({name for name in present if present.count(name) > 1}):
        findings.add(
            model.results, "coverage/twice", f"two folders for {name}", "one", "remove one"
        )
    for name in missing_scenarios(
        benchmark, category, [*present, *findings.options.skipped_scenarios]
    ):
        fix = "run it"
        if "SingleStream" in present and name in ("Offline", "MultiStream"):
            fix += ", or infer it with --preprocess_submission=yes"
        wanted = f"{name}, which a system of type {category} must submit"
        findings.add(
            model.results, "coverage/missing", ", ".join(present) or "nothing", wanted, fix
        )
