"""What a step finds around it, and requests that are wrongly shaped."""

import pytest


def test_offline_outlasts_a_hook(site):
    hook = """
        import os
        def preprocess(i):
            i["env"]["SEEN"] = os.environ.get("PIP_NO_INDEX")
            return {"return": 0}
    """
    site.script("app", 'echo "$SEEN $PIP_NO_INDEX" >> "$TRACE"', hook)
    site.run("t,app", "--offline")
    assert site.trace() == ["1 1"]


def test_a_sealed_run_file_has_an_empty_folder_to_itself(site):
    site.script("app", 'echo "[$(ls -A)]" >> "$TRACE"; rm -f ./*', sealed=True, cache=True)
    site.run("t,app")
    assert site.trace() == ["[]"]


def test_clean_output_files_go_on_a_hit_too(site):
    site.script("lib", cache=True, clean_output_files=["out.txt"])
    site.run("t,lib")
    (site.cwd / "out.txt").touch()
    site.run("t,lib", "--dry_run")
    assert (site.cwd / "out.txt").exists()
    site.run("t,lib")
    assert not (site.cwd / "out.txt").exists()


@pytest.mark.parametrize("flag", ["--adr.lib.env=X", "--ad.lib.skip_if_env", "--lock,=a,b"])
def test_a_wrongly_shaped_flag_is_bad_usage(site, flag):
    site.script("lib")
    site.script("app", deps=[{"tags": "t,lib", "names": ["lib"]}])
    assert "hint: write" in site.run("t,app", flag, code=2).stderr


def test_a_users_dollar_sign_leaves_the_scripts_own_values_to_bash(site):
    env = {"OWN": "${ROUND}/x", "MIXED": "<<<SIGN>>>ROUND"}
    site.script("app", 'echo "$SIGN $OWN $MIXED" >> "$TRACE"', env=env)
    site.run("t,app", "--env.SIGN=$", env={"ROUND": "one"})
    assert site.trace() == ["$ one/x $ROUND"]


def test_an_open_script_fills_the_inputs_of_a_sealed_dependency(site):
    site.script("lib", 'echo "$WORD" >> "$TRACE"', sealed=True, inputs={"word": {"env": "WORD"}})
    deps = [
        {"tags": "t,lib", "word": "<<<ONE>>>"},
        {"tags": "t,lib", "word": "<<<ITEM>>>", "for_each": {"ITEM": "MANY"}},
    ]
    site.script("app", env={"ONE": "a", "MANY": "b,c"}, deps=deps)
    site.run("t,app")
    assert site.trace() == ["a", "b", "c"]


def test_a_plan_names_and_counts_each_turn_of_a_for_each(site):
    site.script("lib", ":", sealed=True, cache=True, inputs={"word": {}}, needs={"disk": "1 MB"})
    entry = {"tags": "t,lib", "word": "<<<ITEM>>>", "for_each": {"ITEM": "MANY"}}
    site.script("app", sealed=True, env={"MANY": "a,b,c"}, deps=[entry])
    plan = site.run("t,app", "--dry_run").stdout
    assert all(f"lib for {item}  [would run" in plan for item in "abc")
    assert "disk 3.0 MB" in plan


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--outdirname", "`--outdirname` needs a value"),
        ("--extra_cache_tags", "`--extra_cache_tags` needs a value"),
        ("--adr.python=3.12", "`--adr.python` needs a key"),
        ("--lock=.", "needs a file's name"),
        ("--lock=file/lock.json", "cannot be written"),
    ],
)
def test_an_engine_flag_that_cannot_work_is_refused_before_the_run(site, flag, message):
    site.script("app", 'echo ran >> "$TRACE"')
    (site.cwd / "file").touch()
    assert message in site.run("t,app", flag, code=2).stderr
    assert site.trace() == []


def test_a_lock_file_may_be_under_the_users_home(site):
    site.script("app")
    site.run("t,app", "--lock=~/locks/app.json", env={"HOME": str(site.root)})
    assert (site.root / "locks/app.json").is_file()
