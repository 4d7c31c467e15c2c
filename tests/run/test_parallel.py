"""`parallel_safe` dependencies."""

# Each step waits until the other has started, so they end only if they run at once.
MEET = """
    touch "$TRACE.$ME"
    for _ in $(seq $TRIES); do [ -e "$TRACE.$OTHER" ] && break; sleep 0.02; done
    test -e "$TRACE.$OTHER" && printf '%s\\n' "LAST=$ME" "FROM_$ME=yes" > tmp-run-env.out
"""


def pair(site):
    for me, other in ("ab", "ba"):
        env = {"ME": me, "OTHER": other}
        site.script(
            me, MEET, env=env, cache=True, parallel_safe=True, new_env_keys=["LAST", "FROM_*"]
        )
    site.script("app", deps=[{"tags": "t,b"}, {"tags": "t,a"}], new_env_keys=["LAST", "FROM_*"])


def test_neighbours_run_at_once_and_merge_in_declared_order(site):
    pair(site)
    assert site.exports("t,app", "--env.TRIES=3000") == {
        "LAST": "a",
        "FROM_a": "yes",
        "FROM_b": "yes",
    }


def test_one_job_runs_them_in_turn(site):
    pair(site)
    assert "run.sh of `b` failed" in site.run("t,app", "--env.TRIES=5", "--jobs=1", code=1).stderr


def test_a_dependency_that_reads_its_neighbours_export_waits_for_it(site):
    safe = {"cache": True, "parallel_safe": True}
    site.script("a", "sleep 0.2; echo FOUND=yes > tmp-run-env.out", new_env_keys=["FOUND"], **safe)
    site.script("by-code", 'echo "code $FOUND" >> "$TRACE"', **safe)
    site.script("by-condition", 'echo condition >> "$TRACE"', **safe)
    conditional = {"tags": "t,by-condition", "enable_if_env": {"FOUND": ["yes"]}}
    for second, line in (({"tags": "t,by-code"}, "code yes"), (conditional, "condition")):
        site.script("app", deps=[{"tags": "t,a", "new": True}, second])
        site.run("t,app")
        assert site.trace() == [line]


def test_equal_neighbours_build_once_and_a_failure_keeps_the_others_work(site):
    site.script("a", 'sleep 0.2; echo a >> "$TRACE"', cache=True, parallel_safe=True)
    site.script("bad", "echo it broke; exit 1", cache=True, parallel_safe=True)
    site.script("app", deps=[{"tags": "t,a"}, {"tags": "t,a"}, {"tags": "t,bad"}])
    assert "| it broke" in site.run("t,app", code=1).stderr
    site.run("t,a")
    assert site.trace() == ["a"]
