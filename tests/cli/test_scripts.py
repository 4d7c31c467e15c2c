import json
import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from mlc.catalog.authoring import edited


def meta_of(folder):
    return yaml.safe_load((folder / "meta.yaml").read_text())


def test_an_added_script_runs_and_passes_lint(site):
    site.mlc("add", "script", "mine", "--tags=a,b")
    assert site.exports("a,b", "--greeting=Hi")["MLC_EXAMPLE_MESSAGE"].startswith("Hi")
    assert "0 problems in 1 file" in site.mlc("lint", "script", "mine").stderr
    assert "already exists" in site.mlc("add", "script", "mine", code=1).stderr


def test_a_copy_is_a_new_script_and_a_move_is_the_same_one(site):
    original = site.script("one", run="echo ran >> $TRACE")
    site.mlc("cp", "script", "one", "two")
    copy = meta_of(site.repo / "script/two")
    assert (copy["alias"], copy["tags"]) == ("two", ["two"])
    assert copy["uid"] != meta_of(original)["uid"]
    site.mlc("mv", "script", "two", "local:three")
    assert meta_of(site.home / "local/script/three") == {**copy, "alias": "three"}
    assert [path.name for path in (site.repo / "script").iterdir()] == ["one"]
    site.run("two")
    assert site.trace() == ["ran"]


def test_an_edit_keeps_comments(tmp_path):
    path = tmp_path / "meta.yaml"
    path.write_bytes(b"\xef\xbb\xbfalias: a # why\r\ntags:\r\n- x\r\n- y\r\n\r\n# next\r\nb: 1\r\n")
    text = edited(path, {"alias": "é", "tags": ["z"], "uid": "1234567890123456"})
    assert text == "alias: é # why\ntags: [z]\n\n# next\nb: 1\nuid: '1234567890123456'\n"


@given(
    st.sampled_from(["alias: a\ntags: [x]", "{alias: a}", "alias: &n a\nname: *n", "tags:\nb: 1"]),
    st.lists(st.text("ab ,:#'[é1", min_size=1), min_size=1, max_size=3),
)
def test_an_edit_changes_only_what_was_asked(tmp_path_factory, text, tags):
    path = tmp_path_factory.mktemp("edit") / "meta.yaml"
    path.write_text(text)
    changes = {"alias": tags[0], "tags": tags}
    assert yaml.safe_load(edited(path, changes)) == {**yaml.safe_load(text), **changes}


def test_rm_needs_consent_and_one_name(site):
    one, two = site.script("one"), site.script("two")
    assert "add `-f`" in site.mlc("rm", "script", "one", code=1).stderr
    assert "no script matches `t`" in site.mlc("rm", "script", "t", "-f").stderr
    assert "names 2 scripts" in site.mlc("rm", "script", "t,-x", "-f", code=1).stderr
    site.mlc("rm", "script", "one", "-f")
    assert (one.exists(), two.exists()) == (False, True)


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        ("rm script detect-os", 1, "is part of mlcrun"),
        ("rm script -f", 2, "not told what"),
        ("rm script --tags=_loud -f", 2, "names no script"),
        ("add script ../out", 2, "cannot be a script's name"),
        ("cp script detect-oss x", 1, "did you mean `detect-os`"),
        ("cp script detect-os", 2, "a script and a new name"),
    ],
)
def test_refusals(site, args, code, said):
    assert said in site.mlc(*args.split(), code=code).stderr


def test_list_and_show_survive_a_broken_script(site):
    site.script("good", deps=[{"tags": "t,bad"}], variations={"x": None}, new_env_keys=["OUT"])
    site.script("bad", deps="oops")
    rows = site.mlc("list", "script", "--repo=test-repo").stdout.splitlines()[1:]
    assert [row.split()[:2] for row in rows] == [["bad", "(broken)"], ["good", "test-repo"]]
    shown = site.mlc("show", "script", "--tags=t").stdout
    assert all(text in shown for text in ("`deps` must be a list", "_x", "t,bad", "OUT"))
    assert "`deps` must be" in site.mlc("reindex", "script").stderr


def test_doc_includes_info_and_spares_a_written_readme(site):
    files = {"README.md": "Mine", "info.md": "More words."}
    folder = site.script("one", input_mapping={"size": "SIZE"}, files=files)
    assert "would be lost" in site.mlc("doc", "script", "one", code=1).stderr
    site.mlc("doc", "script", "one", "-f")
    site.mlc("doc", "script", "--tags=t,one")
    text = (folder / "README.md").read_text()
    assert "More words." in text and "| `--size=VALUE` | Sets `SIZE`. |" in text


def test_tests_run_in_order_and_stop_at_a_failure(site):
    variations = {
        "a": {"env": {"V": "a"}},
        "b": {"env": {"V": "b"}, "exclude-in-test": True},
        "c": {"env": {"V": "c"}, "group": "g"},
    }
    items = [
        {"variations_list": ["b", "_c"], "n": 1, "docker": True, "docker_os": "debian"},
        {"id": "bad", "env": {"N": "fail"}},
        {"test-all-variations": True, "n": 3},
    ]
    run = 'echo "$V$N" >> $TRACE; [ "$N" != fail ]'
    tests = {"run_inputs": items}
    site.script("one", run, variations=variations, input_mapping={"n": "N"}, tests=tests)
    for flags, code, trace in [
        ([], 1, ["b1", "c1", "fail"]),
        (["--test_input_index=3+", "--n=4"], 0, ["a4"]),
        (["--test_input_id=bad"], 1, ["fail"]),
        (["--test_input_index=4"], 2, []),
    ]:
        site.mlc("t,one", *flags, command="mlct", code=code)
        assert site.trace() == trace


def test_a_test_takes_the_flags_of_a_run(site):
    site.script("one", cache=True, tests={"run_inputs": [{}]})
    assert "time: " in site.mlc("t,one", "--time", "--mlc_isolate", command="mlct").stderr
    assert not list(site.home.glob("local/cache/*"))


def test_no_tests_is_a_pass_and_so_is_the_core(site):
    site.script("one", run="exit 1")
    assert json.loads(site.mlc("test", "script", "t,one", "-j").stdout) == {"return": 0, "list": []}
    assert "reused" in site.mlc("test", "core", command="cm").stdout


def test_the_python_api(site):
    site.script("one", cache=True)
    site.run("t,one")
    code = """
import mlc
def ask(action, target, **more):
    result = mlc.access({"action": action, "automation": target, **more})
    assert result["return"] == 0, result
    return result
[repo] = ask("find", "repo", item="test-repo,9e97bb72b0474657")["list"]
copy = ask("cp", "script", src="one", dest="two")["dest"]
assert (copy.meta["alias"], copy.repo.path) == ("two", repo.path)
[entry] = ask("search", "cache,541d6f712a6b464e", tags="t,one")["list"]
assert "one" in entry.meta["tags"] and entry.path.startswith(entry.repo.path)
ask("rm", "cache", tags="other", f=True)
assert mlc.access({"action": "rm", "target": "cache", "tags": "", "f": True})["return"]
assert len(ask("rm", "cache", tags="t,one", force="true")["list"]) == 1
"""
    subprocess.run([sys.executable, "-c", code], env=site.env, cwd=site.cwd, check=True)


def test_a_forgotten_colon_or_underscore_is_named(site):
    folder = site.script("a", variations={"loud": {}})
    assert "did you mean `t,a,_loud`?" in site.run("t,a,loud", code=1).stderr
    assert "write `local:`" in site.mlc("mv", "script", "t,a", "local").stderr
    assert folder.with_name("local").is_dir()
