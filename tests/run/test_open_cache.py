"""When an open script's entry is reused, and when it is not."""

import json
import os
import shutil
from pathlib import Path

import pytest

RUN = 'echo "built $SIZE$KIND" >> "$TRACE"; echo "DIR=$PWD" > tmp-run-env.out'
LIB = {
    "cache": True,
    "new_env_keys": ["DIR", "SIZE", "KIND"],
    "input_mapping": {"size": "SIZE"},
}
KINDS = {
    "a": {"group": "kind", "default": True, "env": {"KIND": "a"}},
    "b": {"group": "kind", "env": {"KIND": "b"}},
}


def test_a_changed_input_misses_and_an_absent_one_narrows_nothing(site):
    site.script("lib", RUN, **LIB)
    first = site.exports("t,lib", "--size=1")
    assert site.exports("t,lib") == first
    assert "--size was 1, now 2" in site.run("t,lib", "--size=2").stderr
    assert site.exports("t,lib", "--size=1") == first
    assert site.trace() == ["built 1", "built 2"]


def test_a_miss_names_a_version_but_not_another_variations_entry(site):
    site.script("lib", RUN, variations=KINDS, **LIB)
    site.run("t,lib,_a", "--version=1")
    assert "version was 1, now 2" in site.run("t,lib,_a", "--version=2", "--dry_run").stdout
    assert "not in the cache yet" in site.run("t,lib,_b", "--version=2", "--dry_run").stdout


def test_undeclared_env_is_no_part_of_the_key_but_a_typed_value_is_not_overwritten(site):
    site.script("lib", RUN, **LIB)
    site.run("t,lib", "--env.KIND=a")
    assert site.exports("t,lib", "--env.KIND=b")["KIND"] == "b"
    assert site.trace() == ["built a"]


def test_a_mapped_variable_counts_as_its_flag(site):
    site.script("lib", RUN, **LIB)
    for flag in ("--env.SIZE=1", "--size=1", "--env.SIZE=2", "--const.SIZE=2"):
        site.run("t,lib", flag)
    assert site.trace() == ["built 1", "built 2"]


def test_an_edit_rebuilds_from_the_recorded_inputs_and_deletes_nothing(site):
    folder = site.script("lib", RUN, **LIB)
    old = site.exports("t,lib", "--size=7")
    (folder / "README.md").write_text("docs are no part of it")
    site.run("t,lib")
    (folder / "run.sh").write_text(RUN.replace("built", "again"))
    assert "run.sh changed" in site.run("t,lib", "--dry_run").stdout
    assert site.exports("t,lib")["DIR"] != old["DIR"]
    site.run("t,lib", "--size=7")
    assert site.trace() == ["built 7", "again 7"]
    assert os.path.isdir(old["DIR"])


@pytest.mark.parametrize("why", ["holds", "took", "was written to"])
def test_an_edit_spares_a_costly_entry(site, why):
    folder = site.script("lib", RUN + "; truncate -s ${BYTES:-1} data", **LIB)
    entry = site.exports("t,lib", f"--env.BYTES={2**30 + 1 if why == 'holds' else 1}")["DIR"]
    if why == "took":
        with open(f"{entry}/meta.json", "r+") as file:
            meta = json.load(file)
            meta["mlcrun"]["seconds"] = 601
            file.seek(0)
            json.dump(meta, file)
            file.truncate()
    if why == "was written to":
        Path(entry, "result").touch()
        os.utime(f"{entry}/result", (2e9, 2e9))
    (folder / "run.sh").write_text(RUN)
    warning = site.run("t,lib").stderr
    assert why in warning
    assert "--renew" in warning
    assert site.trace() == ["built "]
    site.run("t,lib", "--renew")
    assert "warning" not in site.run("t,lib").stderr
    assert site.trace() == ["built "]


def test_default_variations_are_preferred_and_a_difference_is_named(site):
    site.script("lib", RUN, variations=KINDS, **LIB)
    site.run("t,lib,_b")
    assert "built with _b instead of _a" in site.run("t,lib").stderr
    site.run("t,lib,_a")
    assert site.exports("t,lib")["KIND"] == "a"
    assert site.exports("t,lib,_-a")["KIND"] == "b"


def test_new_leaves_two_whole_entries_and_no_means_no(site):
    site.script("lib", RUN, **LIB)
    site.run("t,lib")
    newer = site.exports("t,lib", "--new")
    assert site.exports("t,lib", "--skip_cache=no", "--new=off") == newer
    assert len(site.trace()) == 2


def test_a_variation_can_switch_the_cache_on(site):
    site.script("lib", RUN, variations={"kept": {"cache": True}})
    for _ in range(2):
        site.run("t,lib,_kept")
    assert len(site.trace()) == 1


def test_an_expired_entry_is_rebuilt_beside_it(site):
    site.script("lib", RUN, **LIB)
    site.run("t,lib", "--cache_expiration=0s")
    assert "expired" in site.run("t,lib", "--only_execute_from_cache", code=1).stderr
    site.run("t,lib", "--cache_expiration=1h")
    site.run("t,lib", "--only_execute_from_cache")
    assert len(site.trace()) == len(os.listdir(site.home / "local/cache")) == 2


def test_a_failed_attempt_leaves_its_files_for_the_next(site):
    site.script("lib", 'echo part >> data; cat data > "$TRACE"; test -n "$OK"', **LIB)
    site.run("t,lib", code=1)
    site.run("t,lib", "--env.OK=1")
    assert site.trace() == ["part", "part"]


def test_a_failed_validation_rejects_the_entry_and_its_exports(site):
    files = {"validate_cache.sh": "exit $BAD"}
    site.script("lib", 'echo "saw $DIR" >> "$TRACE"; ' + RUN, files=files, **LIB)
    for bad in "001":
        site.run("t,lib", f"--env.BAD={bad}")
    assert site.trace() == ["saw ", "built "] * 2


def test_entries_of_the_host_and_of_a_container_stay_apart_unless_they_are_data(site):
    site.script("lib", RUN, **LIB)
    site.script("data", RUN, tags=["t", "dataset"], **LIB)
    for tags in ("t,lib", "t,dataset"):
        site.run(tags)
        site.run(tags, env={"MLC_PLACE": "image"})
    assert len(site.trace()) == 3


def test_a_moved_home_relocates_paths_but_not_urls(site):
    url = "https://files.invalid/local/cache/x"
    site.script("lib", RUN, env={"KIND": url}, **LIB)
    old = site.exports("t,lib")
    moved = site.root / "moved home"
    shutil.move(site.home, moved)
    new = site.exports("t,lib", env={"MLC_REPOS": str(moved)})
    assert new == {"DIR": old["DIR"].replace(str(site.home), str(moved)), "KIND": url}


def write_mlcflow_entry(site, name, uid, tags, exports):
    folder = site.home / "local/cache" / name
    folder.mkdir(parents=True)
    meta = {"uid": "ab" * 8, "alias": None, "tags": tags, "associated_script_item_uid": uid}
    (folder / "meta.json").write_text(json.dumps({**meta, "associated_script_item": f"lib, {uid}"}))
    if exports:
        state = {"new_env": exports, "new_state": {}, "deps": [], "version": ""}
        (folder / "mlc-cached-state.json").write_text(json.dumps(state))


@pytest.mark.parametrize("name", ["lib_abababab", "lib_extra-tag_abababab", "abababababababab"])
def test_mlcflows_finished_entries_are_used_and_its_others_are_not(site, name):
    uid = "0123456789abcdef"
    site.script("lib", RUN, uid=uid, **LIB)
    write_mlcflow_entry(site, "lib_00000001", uid, ["t", "lib", "tmp"], {"DIR": "unfinished"})
    write_mlcflow_entry(site, "lib_00000002", uid, ["t", "lib"], None)
    write_mlcflow_entry(site, name, uid, ["t", "lib"], {"DIR": "theirs"})
    assert site.exports("t,lib") == {"DIR": "theirs"}
    assert site.exports("t,lib", "--size=1")["DIR"] != "theirs"


def test_an_entry_of_a_later_format_is_passed_over(site):
    site.script("lib", RUN, **LIB)
    first = site.exports("t,lib")
    (record,) = (site.home / "local/cache").glob("*/meta.json")
    record.write_text(record.read_text().replace('"format": 1', '"format": 2'))
    assert site.exports("t,lib") != first


def test_an_entry_lasts_only_as_long_as_the_path_that_it_depends_on(site):
    tool = site.root / "tool"
    tool.touch()
    site.script("lib", RUN, env={"MLC_GET_DEPENDENT_CACHED_PATH": str(tool)}, **LIB)
    assert site.exports("t,lib") == site.exports("t,lib")
    tool.unlink()
    assert f"{tool} is gone" in site.run("t,lib").stderr
