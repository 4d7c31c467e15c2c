"""Chooses a plan's category and scenarios."""

from __future__ import annotations

from dataclasses import replace

from mlc_mlperf import rounds
from mlc_mlperf.errors import RequestError
from mlc_mlperf.runner.plan import RunPlan
from mlc_mlperf.runner.request import RunRequest


def with_scenarios(plan: RunPlan, request: RunRequest) -> RunPlan:
    scenario = request.flags.get("scenario")
    interactive = scenario == "Interactive"
    if request.has("all-scenarios") and not interactive:
        request.refuse(("scenario",), "contradicts `_all-scenarios`", "remove the variation")
    in_round = scenarios_by_category(plan.rules, interactive)
    in_any_round: dict[str, list[str]] = {}
    for rules in plan.rules_in_any_round:
        in_any_round.update(scenarios_by_category(rules, interactive))
    offered = {
        **in_round,
        **{name: listed for name, listed in in_any_round.items() if name not in in_round},
    }
    names_scenario = scenario or request.has("all-scenarios")
    if request.flags.get("category") == "edge" and names_scenario and not plan.submission:
        offered.setdefault("edge", ["SingleStream", "Offline"])  # as MLCommons' docs offer it
    fitting = [name for name, listed in offered.items() if scenario in (None, *listed)]
    if not fitting:
        tables = [offered, scenarios_by_category(plan.rules, interactive=True)]
        known = {name for table in tables for listed in table.values() for name in listed}
        hint = f"it has {', '.join(name for name in rounds.SCENARIOS if name in known)}"
        if interactive and (name := _interactive_benchmark(plan)):
            hint = f"in round {plan.round} that is `--model={name} --scenario=Server`"
        raise RequestError(f"{plan.model} has no {scenario} scenario", hint=hint)
    category = request.flags.get("category", fitting[0])
    if category not in offered:
        raise RequestError(
            f"{plan.model} is not in the {category} category",
            hint=f"write `--category={fitting[0]}`",
        )
    every = request.has("all-scenarios") or (plan.submission and not scenario)
    scenarios = offered[category] if every else [scenario or _default_scenario(offered[category])]
    if interactive and scenario not in offered[category]:
        raise RequestError(
            f"{plan.model} has no Interactive scenario in the {category} category",
            hint=f"write `--category={fitting[0]}`",
        )
    if interactive and plan.submission and plan.division == "closed" and not every:
        scenarios = closed_scenarios(plan.rules, category, interactive) or scenarios
    if category not in in_round or not set(scenarios) <= set(in_round[category]):
        what = f"{category} {scenario or 'category'}"
        problem = f"round {plan.round} has no {what} for {plan.model}"
        if plan.submission and plan.division == "closed":
            raise RequestError(problem, hint=_other_round_hint(plan, category, scenarios))
        request.notes.append(f"{problem}, so this result cannot enter the closed division")
    if scenarios == ["SingleStream"] and plan.implementation.is_reference:
        _refuse_batching(request)
    return _with_scenario_data(replace(plan, category=category, scenarios=scenarios))


def _other_round_hint(plan: RunPlan, category: str, scenarios: list[str]) -> str:
    """Suggest the newest round in which the benchmark has these scenarios in this category."""
    name = plan.benchmark.checker_name
    for each in reversed(rounds.all_rounds()):
        listed = scenarios_by_category(each.benchmark(name), True) if each.has(name) else {}
        if set(scenarios) <= set(listed.get(category, ())):
            return f"add `_r{each.name[1:]}` for a round that has it, or write `--division=open`"
    return "write `--division=open`"


def _with_scenario_data(plan: RunPlan) -> RunPlan:
    """Switch to the scenario's own official data set, if it has one.

    A run has only one data set. A trial's data or a `--dataset` is used for every scenario.
    """
    special = [name for name in plan.scenarios if name in plan.benchmark.scenario_datasets]
    if not special or plan.trial or (plan.dataset and len(plan.scenarios) > 1):
        return plan
    if len(plan.scenarios) > 1:
        raise RequestError(
            f"the {special[0]} scenario of {plan.model} has a data set of its own",
            hint=f"run `--scenario={special[0]}` by itself, with neither `_all-scenarios` nor "
            "`_submission`; `generate,inference,submission` then takes the results of both runs",
        )
    plugin = plan.benchmark.in_scenario(special[0]).plugin
    return replace(plan, plugins=plan.plugins | {"benchmark": plugin})


def _interactive_benchmark(plan: RunPlan) -> str:
    """Return the separate benchmark that stood for Interactive in earlier rounds, if any."""
    wanted = (rounds.loadgen_key(plan.rules.loadgen_key, "Interactive"), plan.rules.accuracy_min)
    others = rounds.load_round(plan.round).benchmarks.values()
    return next((o.name for o in others if (o.loadgen_key, o.accuracy_min) == wanted), "")


def _refuse_batching(request: RunRequest) -> None:
    names = tuple(name for name in ("batch_size", "num_workers") if request.flags.get(name, 1) > 1)
    reason = "above 1 changes nothing in SingleStream, which sends one sample at a time"
    request.refuse(names, reason, "choose another `--scenario`")


def scenarios_by_category(
    rules: rounds.BenchmarkRules, interactive: bool = False
) -> dict[str, list[str]]:
    """Return each category's scenarios. Interactive is optional, and listed only on request."""
    found = {}
    wanted = rounds.SERVERS if interactive else ("Server",)
    for category in ("edge", "datacenter"):
        optional = [name for name in wanted if name in rules.optional_scenarios(category)]
        if required := rules.required_scenarios(category):
            found[category] = required + [name for name in optional if name not in required]
    if len(found) == 2:
        found["datacenter,edge"] = list(dict.fromkeys(found["datacenter"] + found["edge"]))
    return found


def closed_scenarios(rules: rounds.BenchmarkRules, category: str, interactive: bool) -> list[str]:
    """Return the scenarios that a closed submission needs.

    Where Server and Interactive are both optional, one of the two is enough.
    """
    listed = scenarios_by_category(rules, interactive).get(category, [])
    replaced = "Interactive" in listed and "Server" not in rules.required_scenarios("datacenter")
    return [name for name in listed if not (replaced and name == "Server")]


def _default_scenario(scenarios: list[str]) -> str:
    return "Offline" if "Offline" in scenarios else scenarios[0]
