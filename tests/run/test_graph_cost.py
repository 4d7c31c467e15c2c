"""The work for a graph of sealed scripts follows its scripts and edges, not its paths."""

import json

RUNGS = 40  # Its 100 million paths could not be walked before the test's time is up.


def ladder(site, **last):
    for n in range(RUNGS):
        deps = [{"tags": f"t,s{m}"} for m in (n + 1, n + 2) if m < RUNGS]
        meta = {"sealed": True, "cache": True, "new_env_keys": ["DIR"], "deps": deps}
        run = f'echo s{n} >> "$TRACE"; echo "DIR=$PWD" > "$MLC_EXPORTS"'
        site.script(f"s{n}", run, **{**meta, **(last if n == RUNGS - 1 else {})})


def count(plan):
    return 1 + sum(map(count, plan["deps"]))


def test_a_ladder_is_planned_built_and_reused_with_one_visit_an_edge(site):
    ladder(site, needs={"disk": "1MB"})
    edges = 2 * RUNGS - 3
    assert count(json.loads(site.run("t,s0", "--dry_run", "-j").stdout)["plan"]) == edges + 1
    assert "Needs: disk 1.0 MB" in site.run("t,s0", "--dry_run").stdout
    site.run("t,s0")
    assert site.trace() == [f"s{n}" for n in reversed(range(RUNGS))]
    site.run("t,s0")
    assert site.trace() == []
    assert site.mlc("graph", "script", "t,s0").stdout.count("-->") == edges
    site.run(f"t,s{RUNGS - 1}", "--renew")
    site.run("t,s0")
    assert len(site.trace()) == RUNGS


def test_an_uncached_script_runs_each_time_that_it_is_asked_for(site):
    site.script("leaf", 'echo leaf >> "$TRACE"', sealed=True)
    site.script("mid", "true", sealed=True, cache=True, deps=[{"tags": "t,leaf"}])
    site.script("top", sealed=True, deps=[{"tags": "t,mid"}] * 3)
    for _ in range(2):
        site.run("t,top")
        assert site.trace() == ["leaf"] * 3


def test_requests_that_differ_only_in_a_deep_patch_are_not_merged(site):
    run = 'echo "V=$N" > "$MLC_EXPORTS"'
    keys = {"sealed": True, "cache": True, "new_env_keys": ["V"]}
    site.script("leaf", run, inputs={"n": {"env": "N", "default": "0"}}, **keys)
    site.script("mid", deps=[{"tags": "t,leaf", "names": ["leaf"]}], **keys)
    patched = {"n1": {"adr": {"leaf": {"n": "1"}}}}
    site.script("side", deps=[{"tags": "t,mid"}], variations=patched, **keys)
    deps = [
        {"tags": "t,side", "exports": {"A": "V"}},
        {"tags": "t,side,_n1", "exports": {"B": "V"}},
    ]
    site.script("top", sealed=True, deps=deps, new_env_keys=["A", "B"])
    for _ in range(2):
        assert site.exports("t,top") == {"A": "0", "B": "1"}


def test_a_step_between_two_requests_makes_the_second_look_again(site):
    (data := site.cwd / "data").write_text("old")
    run = 'cat "$DATA" >> "$TRACE"; echo >> "$TRACE"'
    site.script(
        "read", run, sealed=True, cache=True, inputs={"data": {"type": "path", "env": "DATA"}}
    )
    site.script("write", f"printf newer > {data}", sealed=True)
    read = {"tags": "t,read", "data": str(data)}
    site.script("top", sealed=True, deps=[read, read, {"tags": "t,write"}, read])
    site.run("t,top")
    assert site.trace() == ["old", "newer"]
