"""Runs that wait for each other, and must all end."""

import pytest

from mlc.run.caching.deadlocks import Waiter, must_break_cycle
from tests.site import wait_until

HOLD = 'echo held >> "$TRACE"; while [ -e "$GATE" ]; do sleep 0.02; done'


@pytest.fixture
def together(site):
    """Run requests at once, let them past `t,hold` when all are there, and see them succeed."""
    gate, trace = site.root / "gate", site.root / "trace"
    site.script("hold", HOLD)

    def run_all(*requests, stopped=0):
        site.trace()
        gate.touch()
        runs = [site.start("run", "script", *words, env={"GATE": str(gate)}) for words in requests]
        try:
            wait_until(lambda: trace.exists() and trace.read_text().count("held") == len(runs))
            gate.unlink()
            wait_until(lambda: all(run.poll() is not None for run in runs))
        finally:
            gate.unlink(missing_ok=True)
            for run in runs:
                run.kill()
        errors = [run.communicate()[1] for run in runs]
        assert sorted(run.returncode for run in runs) == [0] * (len(runs) - stopped) + [1] * stopped
        assert sum("a run that waits for this one" in error for error in errors) == stopped
        assert not list(site.home.glob("local/locks/waits/*"))
        return [line for line in site.trace() if line != "held"]

    return run_all


@pytest.mark.parametrize("sealed", [False, True], ids=["open", "sealed"])
def test_two_runs_that_use_an_entry_can_both_renew_it(site, together, sealed):
    site.script("lib", 'echo built >> "$TRACE"', cache=True, sealed=sealed)
    site.script("app", deps=[{"tags": "t,lib"}, {"tags": "t,hold"}, {"tags": "t,lib", "renew": 1}])
    site.run("t,lib")
    assert together(["t,app"], ["t,app"]) == ["built", "built"]
    assert len(list((site.home / "local/cache").iterdir())) == 1


def test_renewals_of_two_entries_of_one_script_do_not_wait_for_each_other(site, together):
    package = {"deps": [{"tags": "t,hold"}, {"tags": "t,lib,_base"}]}
    variations = {"base": {}, "a": package, "b": package}
    site.script("lib", 'echo built >> "$TRACE"', cache=True, variations=variations)
    site.run("t,lib,_a")
    site.run("t,lib,_b")
    assert together(["t,lib,_a", "--renew"], ["t,lib,_b", "--renew"]) == ["built", "built"]


@pytest.mark.parametrize(("count", "sealed"), [(2, False), (2, True), (3, False)])
def test_one_run_stops_when_each_renews_what_the_next_is_using(site, together, count, sealed):
    for n in range(count):
        site.script(f"lib{n}", 'echo built >> "$TRACE"', cache=True, sealed=sealed)
        renewed = {"tags": f"t,lib{(n + 1) % count}", "renew": 1}
        site.script(f"app{n}", deps=[{"tags": f"t,lib{n}"}, {"tags": "t,hold"}, renewed])
        site.run(f"t,lib{n}")
    assert together(*([f"t,app{n}"] for n in range(count)), stopped=1) == ["built"] * (count - 1)
    assert len(list((site.home / "local/cache").iterdir())) == count


def test_a_renewal_gives_way_to_a_user_that_waits_for_its_callers_build(site, together):
    site.script("lib", 'echo lib >> "$TRACE"', cache=True)
    renewed = {"tags": "t,lib", "renew": 1}
    site.script("big", 'echo big >> "$TRACE"', cache=True, deps=[{"tags": "t,hold"}, renewed])
    site.script("app", deps=[{"tags": "t,lib"}, {"tags": "t,hold"}, {"tags": "t,big"}])
    site.run("t,lib")
    assert together(["t,big"], ["t,app"], stopped=1) == ["lib", "big"]


def test_threads_that_wait_for_each_others_neighbours_are_no_ring():
    waiting = {"a": Waiter("p", ["run-1"], 1), "b": Waiter("q", ["run-2"], 1)}
    assert not any(must_break_cycle(name, waiting) for name in waiting)
    waiting = {"a": Waiter("p", ["q"], 1), "b": Waiter("q", ["p"], 1), "c": Waiter("p", [], 1)}
    assert [name for name in waiting if must_break_cycle(name, waiting)] == ["b"]
