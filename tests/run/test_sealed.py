"""Sealed scripts: declared inputs, isolation, keys, plans and needs."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.run.requests import plan_request
from mlc.run.sealed.code import SealedCode
from mlc.run.sealed.key import digest_of

TRACED = """
    import os
    def run(step):
        with open(os.environ["TRACE"], "a") as trace:
            print(step.script_dir.name, *step.inputs.values(), file=trace)
        return {"OUT_" + step.script_dir.name.upper(): "-".join(map(str, step.inputs.values()))}
"""
SIZE = {"size": {"type": "int", "default": 1, "env": "SIZE", "description": "How large"}}


def sealed(site, name, **meta):
    meta = {"sealed": True, "new_env_keys": ["OUT_*"], "customize": TRACED, **meta}
    return site.script(name, **meta)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--sise=2", "did you mean `--size`?"),
        ("--size=big", "a whole number"),
        ("--model=gptj-98", "did you mean `gptj-99`?"),
        ("--env.SIZ=2", "did you mean `--env.SIZE`?"),
        ("--outdirname=x", "no flag `--outdirname`"),
        ("--size", "needs a value"),
        ("--size=", "is empty"),
        ("--docker_cache=no", "no effect without `--docker`"),
    ],
)
def test_bad_flags_stop_the_run_before_any_step(site, flag, message):
    sealed(site, "dep")
    inputs = {**SIZE, "model": {"choices": ["gptj-99", "resnet50"]}}
    sealed(site, "app", inputs=inputs, deps=[{"tags": "t,dep"}])
    assert message in site.run("t,app", flag, code=2).stderr
    assert site.trace() == []


def test_a_flag_beats_a_variation_which_beats_the_default(site):
    sealed(
        site, "app", inputs=SIZE, variations={"big": {"env": {"SIZE": 8}}}, no_effect_env=["OLD"]
    )
    for arguments in (
        ["t,app"],
        ["t,app,_big"],
        ["t,app,_big", "--size=3"],
        ["t,app,_big", "--env.SIZE=4"],
    ):
        site.run(*arguments)
    assert site.trace() == ["app 1", "app 8", "app 3", "app 4"]
    assert "`--env.OLD` has no effect" in site.run("t,app", "--env.OLD=1").stderr


def test_it_sees_only_its_inputs_and_an_open_callers_env_fills_them(site):
    site.script("leaf", 'echo "leaf [$SIZE$OTHER] $GIVEN" >> "$TRACE"')
    run = 'echo "mid [$SIZE] [$OTHER]" >> "$TRACE"; echo OUT_X=1 >> "$MLC_EXPORTS"'
    deps = [{"tags": "t,leaf", "env": {"GIVEN": "n<<<SIZE>>>"}}]
    sealed(site, "mid", customize=None, run=run, inputs=SIZE, deps=deps)
    site.script(
        "top", env={"SIZE": 5, "OTHER": "x"}, deps=[{"tags": "t,mid"}], new_env_keys=["OUT_X"]
    )
    assert site.exports("t,top") == {"OUT_X": "1"}
    assert site.trace() == ["leaf [] n5", "mid [5] []"]
    assert os.listdir(site.cwd) == []


def test_each_part_of_the_key_gives_its_reason(site):
    data = site.cwd / "data"
    data.write_text("1")
    sealed(site, "dep", cache=True, inputs=SIZE)
    inputs = {**SIZE, "file": {"type": "path"}}
    meta = {
        "inputs": inputs,
        "variations": {"v": {}},
        "deps": [{"tags": "t,dep", "names": ["dep"]}],
    }
    folder = sealed(site, "app", cache=True, **meta)

    def reason(*flags, tags="t,app"):
        plan = json.loads(site.run(tags, "--file=data", *flags, "--dry_run", "-j").stdout)["plan"]
        return plan["reason"] or plan["status"]

    assert reason() == "after dep"
    site.run("t,dep", "--size=2")
    site.run("t,app", "--file=data")
    assert reason() == "cached"
    assert reason("--size=2") == "size was 1, now 2"
    assert reason("--version=3") == "version was unset, now ==3"
    assert reason(tags="t,app,_v") == "variations were unset, now v"
    assert reason("--adr.dep.size=2") == "the result of dep changed"
    (folder / "helper.py").write_text("")
    assert reason() == "helper.py changed"
    (folder / "helper.py").unlink()
    data.write_text("22")
    assert reason() == f"{data} changed"


def test_renewing_a_dependency_in_place_rebuilds_what_was_made_from_it(site):
    run = 'echo "$NAME" >> "$TRACE"; echo "OUT_$NAME=$PWD" >> "$MLC_EXPORTS"'
    sealed(site, "dep", cache=True, customize=None, run=run, env={"NAME": "DEP"})
    sealed(
        site,
        "app",
        cache=True,
        customize=None,
        run=run,
        env={"NAME": "APP"},
        deps=[{"tags": "t,dep"}],
    )
    for arguments in (["t,app"], ["t,app"], ["t,dep", "--renew"], ["t,app"]):
        site.run(*arguments)
    assert site.trace() == ["DEP", "APP"] * 2


def test_check_can_reject_an_entry(site):
    check = "\n    def check(step, exports):\n        return os.environ.get('FAULT')\n"
    sealed(site, "app", cache=True, customize=TRACED + check)
    site.run("t,app")
    site.run("t,app")
    assert "it rotted" in site.run("t,app", env={"FAULT": "it rotted"}).stderr
    assert site.trace() == ["app", "app"]


tables = st.dictionaries(
    st.text(max_size=3), st.one_of(st.text(max_size=3), st.integers()), max_size=4
)


@given(tables, tables)
def test_digests_ignore_order_and_nothing_else(one, other):
    assert digest_of(one) == digest_of(dict(reversed(one.items())))
    assert (digest_of(one) == digest_of(other)) == (one == other)


def test_for_each_and_passing_inputs(site):
    sealed(site, "dep", inputs={"item": {}, **SIZE})
    entry = {
        "tags": "t,dep",
        "for_each": {"ITEM": "ITEMS"},
        "item": "<<<ITEM>>>",
        "pass_inputs": True,
    }
    inputs = {"items": {"type": "list", "env": "ITEMS"}, **SIZE}
    sealed(site, "app", customize=None, inputs=inputs, deps=[entry])
    site.run("t,app", "--items=a,b", "--size=3")
    assert site.trace() == ["dep a 3", "dep b 3"]


def test_a_dry_run_runs_only_probes_and_follows_their_answers(site):
    sealed(site, "look", probe=True, inputs=SIZE)
    sealed(site, "fetch", cache=True, needs={"download": "2 GB"})
    sealed(site, "never")
    deps = [
        {"tags": "t,look", "size": 4},
        {"tags": "t,fetch", "enable_if_env": {"OUT_LOOK": ["4"]}},
        {"tags": "t,never", "skip_if_env": {"OUT_LOOK": ["4"]}},
    ]
    sealed(site, "app", deps=deps)
    plan = site.run("t,app", "--dry_run").stdout
    assert "fetch  [would run: not in the cache yet]" in plan
    assert "(2.0 GB)" in plan
    assert "never" not in plan
    assert site.trace() == ["look 4"]
    assert not (site.home / "local/cache").exists()
    assert os.listdir(site.home / "local/runs") == []
    site.run("t,app")
    assert site.trace() == ["look 4", "fetch", "app"]


def test_an_open_plan_is_undecided_where_a_condition_needs_an_earlier_step(site):
    site.script("find", "echo FOUND=1 > tmp-run-env.out", new_env_keys=["FOUND"])
    site.script("install")
    site.script(
        "app", deps=[{"tags": "t,find"}, {"tags": "t,install", "skip_if_env": {"FOUND": ["on"]}}]
    )
    assert "t,install  [undecided: depends on FOUND]" in site.run("t,app", "--dry_run").stdout


@pytest.mark.parametrize(
    ("needs", "message"),
    [
        ({"disk": "900000 TB"}, "of disk"),
        ({"memory": "900 TB"}, "of memory"),
        ({"gpu": 99}, "needs 99 GPUs"),
        ({"credentials": ["NO_SUCH_TOKEN"]}, "NO_SUCH_TOKEN"),
    ],
)
def test_a_later_steps_needs_are_checked_before_the_first_step(site, needs, message):
    sealed(site, "first", cache=True)
    sealed(site, "second", cache=True, needs=needs)
    sealed(site, "app", deps=[{"tags": "t,first"}, {"tags": "t,second"}])
    assert message in site.run("t,app", env={"MLC_IGNORE_NEEDS": ""}, code=1).stderr
    assert site.trace() == []


def test_estimates_of_disk_and_memory_can_be_overruled(site):
    sealed(site, "app", needs={"disk": "900000 TB", "memory": "900 TB"})
    assert "of memory" in site.run("t,app", env={"MLC_IGNORE_NEEDS": "disk"}, code=1).stderr
    site.run("t,app", env={"MLC_IGNORE_NEEDS": "disk,memory"})
    assert site.trace() == ["app"]


def test_prefetch_builds_but_neither_measures_nor_reports(site):
    sealed(site, "model", cache=True)
    sealed(site, "measure", measures=True, deps=[{"tags": "t,model"}])
    sealed(site, "report")
    sealed(site, "app", deps=[{"tags": "t,measure"}, {"tags": "t,report"}])
    site.run("t,app", "--prefetch")
    assert site.trace() == ["model"]


def test_output_goes_to_the_log_and_a_failure_shows_its_end(site):
    sealed(site, "dep", customize=None, run="echo the last words; exit $SIZE", inputs=SIZE)
    sealed(site, "app", deps=[{"tags": "t,dep", "size": 3}])
    failed = site.run("t,app", "-j", code=1)
    result = json.loads(failed.stdout)
    assert (result["exit_status"], result["error"]) == (3, "run.sh of `dep` failed: exit status 3")
    assert "| the last words\n  needed by: app > dep\n" in failed.stderr
    with open(result["log"]) as log:
        assert log.read() == "the last words\n"
    quiet = site.run("t,dep", "--size=0")
    assert "last words" not in quiet.stdout + quiet.stderr


def test_for_each_over_a_key_that_nothing_sets_is_an_error(site):
    def app(source, **entry):
        deps = [{"tags": "t,dep", "for_each": {"ITEM": source}, **entry}]
        inputs = {"items": {"type": "list", "env": "ITEMS"}}
        sealed(site, "app", customize=None, inputs=inputs, default_env={"NONE": []}, deps=deps)

    sealed(site, "dep")
    app("ITMES")
    assert "did you mean `ITEMS`?" in site.run("t,app", "--items=a", code=1).stderr
    app("ITMES", enable_if_env={"NONE": ["never"]})
    site.run("t,app")
    for source in ("ITEMS", "NONE"):
        app(source)
        site.run("t,app")
    assert site.trace() == []


def test_a_miss_is_not_blamed_on_the_entry_of_something_else(site):
    inputs = {"model": {"required": True}, "revision": {}, **SIZE}
    sealed(site, "get", cache=True, inputs=inputs)
    site.run("t,get", "--model=a", "--revision=1")

    def reason(*flags):
        return json.loads(site.run("t,get", *flags, "--dry_run", "-j").stdout)["plan"]["reason"]

    assert reason("--model=a", "--revision=2") == "revision was 1, now 2"
    assert reason("--model=b", "--revision=1") == "not in the cache yet"
    assert reason("--model=a", "--revision=2", "--size=2") == "not in the cache yet"
    assert reason("--model=a", f"--revision={'f' * 40}").endswith("with this value of revision")


HOOKED = """
    import os, mlc
    def trace(step, what):
        with open(os.environ["TRACE"], "a") as file:
            print(what, step.script_dir.name, file=file)
    def plan(step):
        trace(step, "plan")
        return mlc.Plan()
    def check(step, exports):
        trace(step, "check")
    def run(step):
        trace(step, "run")
"""


def test_checking_needs_repeats_no_hook_until_a_step_has_run(site):
    sealed(site, "look", customize=HOOKED, probe=True)
    for name in ("early", "late"):
        sealed(site, name, customize=HOOKED, cache=True)
        site.run(f"t,{name}")
    sealed(site, "work", customize=HOOKED)
    deps = [{"tags": f"t,{name}"} for name in ("look", "early", "look", "early", "work", "late")]
    sealed(site, "app", customize=None, deps=deps)
    site.trace()
    site.run("t,app")
    assert site.trace() == [
        *("run look", "check early"),
        *("plan look", "plan work", "check late"),
        *("run work", "check late"),
    ]


def test_a_run_function_may_be_imported_and_a_named_run_file_must_exist(site):
    sealed(site, "app", customize="from helper_of_app import run")
    (site.root / "helper_of_app.py").write_text("def run(step):\n    return {'OUT_X': 1}\n")
    assert site.exports("t,app", env={"PYTHONPATH": str(site.root)}) == {"OUT_X": "1"}
    sealed(site, "other", customize=None, script_name="biuld")
    assert "has no biuld.sh" in site.run("t,other", code=1).stderr


def test_a_steps_programs_get_the_lists_that_dependencies_export(site):
    tools = """
        def run(step):
            (step.work_dir / "show").write_text('#!/bin/sh\\necho "$PYTHONPATH|$FLAGS"')
            (step.work_dir / "show").chmod(0o755)
            return {"+PATH": [step.work_dir], "+PYTHONPATH": ["/a", "/b"], "+ FLAGS": ["-x", "-y"]}
    """
    user = """
        def run(step):
            plain, own = step.run(["show"]), step.run(["show"], env={"PYTHONPATH": None})
            return {"OUT_X": plain.output + own.output}
    """
    sealed(site, "tools", customize=tools, cache=True, new_env_keys=["+*"])
    sealed(site, "app", customize=user, deps=[{"tags": "t,tools"}])
    lines = site.exports("t,app", env={"PYTHONPATH": "/mine"})["OUT_X"].splitlines()
    assert lines == ["/a:/b:/mine|-x -y", "|-x -y"]


def test_a_probe_that_spares_a_plan_does_not_spare_the_run(site):
    refuses = "import mlc\ndef run(step):\n    if not step.dry_run:\n        raise mlc.Error('no')"
    sealed(site, "look", customize=refuses, probe=True)
    sealed(site, "work")
    sealed(site, "app", deps=[{"tags": "t,work"}, {"tags": "t,look"}])
    site.run("t,app", "--dry_run")
    assert "error: no\n" in site.run("t,app", code=1).stderr


def test_choosing_the_built_in_script_over_a_repos_runs_no_probe_twice(site, monkeypatch):
    site.script("rival", tags=["run-mlperf", "inference"])
    monkeypatch.setenv("MLC_REPOS", str(site.home))
    probed, run = [], SealedCode.run

    def counted(code, folder):
        probed.append((code.frame.script.alias, repr(code.frame.inputs)))
        return run(code, folder)

    monkeypatch.setattr(SealedCode, "run", counted)
    plan = plan_request({"tags": "run-mlperf,inference", "model": "gptj-99"})
    assert plan.alias == "run-mlperf-inference"
    assert len(probed) == len(set(probed)) > 0


def test_a_conditional_block_sees_a_given_input(site):
    update = {"enable_if_env": {"SIZE": ["big"]}, "env": {"BOX": "crate"}}
    meta = {"inputs": {"size": {"env": "SIZE"}}, "update_meta_if_env": [update]}
    site.script("pack", run='echo "in a $BOX" >> "$TRACE"', sealed=True, env={"BOX": "bag"}, **meta)
    site.run("t,pack", "--size=big")
    site.run("t,pack", "--size=small")
    assert site.trace() == ["in a crate", "in a bag"]


def test_a_plan_and_its_run_share_an_answer_until_a_step_has_run(site):
    customize = """
        import os, mlc
        def look(step):
            step.memoize("key", lambda: os.system('echo looked >> "$TRACE"'))
        def plan(step):
            look(step)
            return mlc.Plan()
        def run(step):
            look(step)
    """
    sealed(site, "first", customize=customize)
    sealed(site, "second", customize=customize, deps=[{"tags": "t,first"}])
    site.run("t,first")
    assert len(site.trace()) == 1
    site.run("t,second")
    assert len(site.trace()) == 3  # each plan, and the second again after the first has run
