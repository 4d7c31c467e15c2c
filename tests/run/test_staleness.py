"""Changes that come at awkward moments, and must not be answered from the cache."""

from pathlib import Path

import pytest

both_kinds = pytest.mark.parametrize("sealed", [False, True], ids=["open", "sealed"])


@both_kinds
def test_a_run_file_edited_while_it_builds_runs_again(site, sealed):
    run = """
        echo old >> "$TRACE"
        echo 'echo new >> "$TRACE"' > draft; mv draft "$MLC_TMP_CURRENT_SCRIPT_PATH/run.sh"
    """
    site.script("lib", run, cache=True, sealed=sealed)
    for _ in range(3):
        site.run("t,lib")
    assert site.trace() == ["old", "new"]


def test_a_meta_file_edited_before_its_turn_in_a_run_is_built_again(site):
    folder = site.script("lib", cache=True, env={"X": "before"}, new_env_keys=["X"])
    edit = f'sed s/before/after/ "{folder}/meta.yaml" > draft; mv draft "{folder}/meta.yaml"'
    site.script("edit", edit)
    site.script("app", deps=[{"tags": "t,edit"}, {"tags": "t,lib"}])
    site.run("t,app")
    assert site.exports("t,lib") == {"X": "after"}


def test_a_script_that_leaves_a_file_in_its_own_folder_still_hits(site):
    run = 'echo built >> "$TRACE"; date > "$MLC_TMP_CURRENT_SCRIPT_PATH/build.log"'
    site.script("lib", run, cache=True)
    site.run("t,lib")
    site.run("t,lib")
    assert site.trace() == ["built"]


@both_kinds
@pytest.mark.parametrize("is_app_sealed", [False, True], ids=["open app", "sealed app"])
def test_a_script_follows_a_renewed_dependency(site, sealed, is_app_sealed):
    run = 'echo "$ROUND" > data; echo "DIR=$PWD" > tmp-run-env.out'
    site.script("data", run, cache=True, sealed=sealed, new_env_keys=["DIR"])
    site.script("wrapper", deps=[{"tags": "t,data"}], new_env_keys=["DIR"])
    use = 'cat "$DIR/data" >> "$TRACE"'
    site.script("app", use, cache=True, sealed=is_app_sealed, deps=[{"tags": "t,wrapper"}])
    site.run("t,app", env={"ROUND": "old"})
    site.run("t,app")
    site.run("t,data", "--renew", env={"ROUND": "new"})
    site.run("t,app")
    assert site.trace() == ["old", "new"]


@both_kinds
def test_an_open_script_follows_a_file_that_its_dependency_only_points_to(site, sealed):
    data = site.root / "data"
    site.script("point", sealed=sealed, env={"DATA": str(data)}, new_env_keys=["DATA"])
    site.script("app", 'cat "$DATA" >> "$TRACE"', cache=True, deps=[{"tags": "t,point"}])
    for text in ("old\n", "new\n"):
        data.write_text(text)
        site.run("t,app")
    site.run("t,app")
    assert site.trace() == ["old", "new"]


def test_a_file_that_an_uncached_dependency_writes_each_time_spoils_no_entry(site):
    log = {"LOG": str(site.root / "log")}
    site.script("write", 'date > "$LOG"', env=log, new_env_keys=["LOG"])
    for name in "ab":
        site.script(name, f'echo {name} >> "$TRACE"', cache=True, deps=[{"tags": "t,write"}])
    for name in "aba":
        site.run(f"t,{name}")
    assert site.trace() == ["a", "b"]


def test_a_renewal_counts_for_the_rest_of_its_own_run(site):
    site.script("leaf", "true", cache=True)
    site.script("app", 'echo app >> "$TRACE"', cache=True, deps=[{"tags": "t,leaf"}])
    app, renewal = {"tags": "t,app"}, {"tags": "t,leaf", "renew": True}
    site.script("top", deps=[app, app, renewal, app])
    site.run("t,top")
    assert site.trace() == ["app", "app"]


def test_a_script_above_a_costly_entry_that_is_kept_comes_to_hit(site):
    site.script("leaf", "true", cache=True)
    site.script("costly", "true", cache=True, deps=[{"tags": "t,leaf"}])
    site.script("app", 'echo app >> "$TRACE"', cache=True, deps=[{"tags": "t,costly"}])
    site.run("t,app")
    (next(site.home.glob("local/cache/costly_*")) / "added later").write_text("work")
    site.run("t,leaf", "--renew")
    assert "its dependency `leaf` was renewed" in site.run("t,app").stderr
    site.run("t,app")
    assert site.trace() == ["app", "app"]


def test_a_password_that_is_also_a_folders_name_spoils_no_path(site):
    site.script("postgres", 'echo "DIR=$PWD" > tmp-run-env.out', cache=True, new_env_keys=["DIR"])
    site.run("t,postgres", env={"PGPASSWORD": "postgres"})
    (entry,) = (site.home / "local/cache").iterdir()
    assert site.exports("t,postgres") == {"DIR": str(entry)}


def test_a_secret_from_a_mapped_flag_or_from_meta_does_not_defeat_the_cache(site):
    site.script(
        "lib",
        'echo built >> "$TRACE"',
        cache=True,
        env={"PAD_TOKEN": "[PAD]"},
        input_mapping={"pw": "DB_PASSWORD"},
        new_env_keys=["PAD_TOKEN", "DB_PASSWORD"],
    )
    site.run("t,lib", "--pw=hunter22")
    site.run("t,lib")
    assert site.trace() == ["built"]


@both_kinds
def test_a_data_file_edited_during_the_first_build_is_read_again(site, sealed):
    run = 'cd "$MLC_TMP_CURRENT_SCRIPT_PATH"; cat words.txt >> "$TRACE"; eval "$EDIT"'
    site.script("lib", run, cache=True, sealed=sealed, files={"words.txt": "old\n"})
    site.run("t,lib", env={"EDIT": "echo new > words.txt"})
    site.run("t,lib")
    site.run("t,lib")
    assert site.trace() == ["old", "new"]


@both_kinds
def test_a_script_that_rewrites_a_file_of_its_own_comes_to_hit(site, sealed):
    run = 'echo built >> "$TRACE"; echo more >> "$MLC_TMP_CURRENT_SCRIPT_PATH/build.log"'
    site.script("lib", run, cache=True, sealed=sealed, files={"build.log": ""})
    for _ in range(3):
        site.run("t,lib")
    assert site.trace() == ["built", "built"]


@pytest.mark.parametrize("asked", ["lib", "app"])
def test_an_input_file_edited_during_the_build_is_read_again_and_stays_watched(site, asked):
    data = site.root / "data"
    run = 'cat "$DATA" >> "$TRACE"; eval "$EDIT"'
    site.script("lib", run, cache=True, input_mapping={"data": "DATA"})
    site.script("app", cache=True, deps=[{"tags": "t,lib", "data": str(data)}])
    request = (f"t,{asked}", *([f"--data={data}"] if asked == "lib" else []))
    for before, after in (("1", "2"), ("3", "4")):
        data.write_text(f"{before}\n")
        site.run(*request, env={"EDIT": f'echo {after} > "$DATA"'})
        site.run(*request)
        site.run(*request)
        assert site.trace() == [before, after]


def test_a_script_that_rewrites_a_file_it_is_given_comes_to_hit(site):
    (log := site.root / "log").touch()
    run = 'echo built >> "$TRACE"; echo more >> "$LOG"'
    site.script("lib", run, cache=True, input_mapping={"log": "LOG"})
    for _ in range(4):
        site.run("t,lib", f"--log={log}")
    assert site.trace() == ["built", "built"]


@both_kinds
def test_a_file_with_the_name_of_the_entrys_record_is_not_overwritten(site, sealed):
    run = 'echo mine > meta.json; echo "OUT=$PWD/$NAME" > tmp-run-env.out'
    site.script("lib", run, cache=True, sealed=sealed, new_env_keys=["OUT"])
    refused = site.run("t,lib", env={"NAME": "meta.json"}, code=1)
    assert "write it into a subfolder" in refused.stderr
    assert "meta.json.moved" in site.run("t,lib").stderr
    assert Path(site.exports("t,lib")["OUT"], "meta.json.moved").read_text() == "mine\n"


def test_another_program_beside_a_dependencys_spoils_no_entry(site):
    (folder := site.root / "bin").mkdir()
    (folder / "python").write_text("1")
    paths = {"BIN": str(folder), "PYTHON": str(folder / "python")}
    site.script("find", sealed=True, env=paths, new_env_keys=list(paths))
    run = 'echo built >> "$TRACE"'
    site.script("app", run, cache=True, sealed=True, deps=[{"tags": "t,find"}])
    for name, builds in (("pip", ["built"]), ("black", []), ("python", ["built"])):
        (folder / name).write_text("22")
        site.run("t,app")
        assert site.trace() == builds
