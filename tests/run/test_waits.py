"""Runs that wait for each other, and must all end."""

import pytest

from tests.site import wait_until

HOLD = 'echo held >> "$TRACE"; while [ -e "$GATE" ]; do sleep 0.02; done'


@pytest.fixture
def together(site):
    """Run requests at once, let them past `t,hold` when all are there, and see them succeed."""
    gate, trace = site.root / "gate", site.root / "trace"
    site.script("hold", HOLD)

    def run_all(*requests):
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
                run.communicate()
        assert [run.returncode for run in runs] == [0] * len(runs)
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
