"""What an open script's customize.py can count on."""

import os

import pytest


def hook(*lines, name="preprocess", top=""):
    body = "".join(f"    {line}\n" for line in lines)
    return (
        f"import os\n{top}\ndef {name}(i):\n    env = i['env']\n{body}    return {{'return': 0}}\n"
    )


def test_each_script_gets_its_own_sibling_modules(site):
    for name in "ab":
        customize = hook(f"env['FROM_{name}'] = helper.NAME", top="import helper")
        files = {"helper.py": f"NAME = '{name}'", f"only_{name}.py": "X = 'shared'"}
        site.script(name, customize=customize, files=files, new_env_keys=["FROM_*"])
    customize = hook("env['FROM_app'] = only_a.X", top="import only_a")
    site.script(
        "app", customize=customize, deps=[{"tags": "t,a"}, {"tags": "t,b"}], new_env_keys=["FROM_*"]
    )
    assert site.exports("t,app") == {"FROM_a": "a", "FROM_b": "b", "FROM_app": "shared"}
    assert not list(site.repo.rglob("__pycache__"))


def test_what_a_hook_does_to_the_process_reaches_its_step_but_not_its_caller(site):
    (site.cwd / "sub").mkdir()
    run = 'echo "$(basename "$PWD") $FROM_HOOK" >> "$TRACE"'
    site.script("dep", run, hook("os.chdir('sub')", "os.environ['FROM_HOOK'] = 'set'"))
    site.script("app", run, deps=[{"tags": "t,dep"}])
    site.run("t,app")
    assert site.trace() == ["sub set", "cwd set"]


@pytest.mark.parametrize(
    "ending", ["return {'return': 0, 'skip': True}", "return {'return': 1, 'error': 'no'}"]
)
def test_a_skipped_or_failed_dependency_leaks_nothing(site, ending):
    site.script(
        "dep", customize=hook(ending), cache=True, env={"PRIVATE": "x"}, new_env_keys=["PRIVATE"]
    )
    site.script(
        "app",
        'echo "$PWD[$PRIVATE]" >> "$TRACE"',
        deps=[{"tags": "t,dep", "continue_on_error": True}],
    )
    site.run("t,app")
    assert site.trace() == [f"{site.cwd}[]"]


@pytest.mark.parametrize(
    ("customize", "message"),
    [
        (hook(top="import no_such_module"), "imports `no_such_module`, which is not installed"),
        (hook("1 / 0"), "customize.py:5"),
        (hook("return None"), "returned NoneType"),
        (hook("exit(0)"), "called exit(0)"),
        ("def preprocess(:", "SyntaxError"),
    ],
)
def test_a_faulty_hook_is_named_without_a_traceback(site, customize, message):
    site.script("app", customize=customize)
    failed = site.run("t,app", code=1)
    assert message in failed.stderr
    assert "Traceback" not in failed.stderr


def test_a_hook_keeps_both_its_version_and_its_tags(site):
    result = "return {'return': 0, 'version': '2-git-ab', 'add_extra_cache_tags': ['x']}"
    site.script("lib", customize=hook(result, name="postprocess"), cache=True)
    site.run("t,lib")
    site.run("t,lib", "--version=2", "--extra_cache_tags=x", "--only_execute_from_cache")


def test_a_nested_runs_failure_names_the_whole_chain(site):
    site.script("inner", "exit 3")
    call = "i['automation'].action_object.access({'action': 'run', 'tags': 't,inner'})"
    site.script("app", customize=hook(call))
    assert "exit status 3\n  needed by: app > inner" in site.run("t,app", code=1).stderr


def test_git_auth_puts_the_token_in_the_url(site):
    env = {"MLC_GIT_AUTH": "yes", "MLC_GIT_URL": "https://git.invalid/a/b"}
    site.script("app", 'echo "$MLC_GIT_URL" >> "$TRACE"', env=env)
    site.run("t,app", "--gh_token=abcdef")
    assert site.trace() == ["https://git:abcdef@git.invalid/a/b"]


def test_fake_runs(site):
    site.script("dep", 'echo dep >> "$TRACE"')
    deps = [{"tags": "t,dep"}]
    site.script(
        "app", 'echo app >> "$TRACE"', deps=deps, prehook_deps=deps, post_deps=deps, cache=True
    )
    site.run("t,app", "--fake_run")
    assert site.trace() == ["dep", "dep"]
    site.run("t,app", "--fake_deps")
    assert site.trace() == ["app"]
    assert not os.path.exists(site.home / "local/cache")


def test_a_script_can_ask_for_a_later_mlcflow(site):
    site.script(
        "warns", mlc_compat=[{"min_version": "1.0"}, {"min_version": "99", "message": "why"}]
    )
    site.script("fails", mlc_compat=[{"min_version": "99", "fail": True}])
    assert site.run("t,warns").stderr.count("needs mlcflow") == 1
    assert "needs mlcflow 99" in site.run("t,fails", code=1).stderr


def test_what_a_hook_prints_is_masked_shown_and_logged(site):
    site.script("app", customize=hook("print('token', env['MLC_GH_TOKEN'])"))
    assert site.run("t,app", "--gh_token=abcdef").stdout == "token ***\n"
    assert [log.read_text() for log in site.home.glob("local/runs/*/*.log")] == ["token ***\n"]
