"""A hit needs the files that its entry exports, and the paths that it was built from, unchanged."""

import os
import shutil
from pathlib import Path

import pytest

KINDS = pytest.mark.parametrize("sealed", [False, True], ids=["open", "sealed"])
MAKE = """
echo made >> "$TRACE"
out=${TO:-$PWD/out}; mkdir -p "$out/a/b"; echo one > "$out/a/b/f"; echo x > scrap
echo "OUT=$out" > "${MLC_EXPORTS:-tmp-run-env.out}"
"""
READ = 'echo read >> "$TRACE"; echo "V=$(cat "$DATA/sub/f")" > "${MLC_EXPORTS:-tmp-run-env.out}"'
READ_FILE = READ.replace("/sub/f", "")


def script(site, name, run, sealed, flags=None, **meta):
    """`flags` maps each flag to its type; its variable is its name in capitals."""
    flags = flags or {}
    if sealed:
        inputs = {flag: {"type": kind, "env": flag.upper()} for flag, kind in flags.items()}
        meta.update(sealed=True, inputs=inputs)
    else:
        meta.update(input_mapping={flag: flag.upper() for flag in flags})
    return site.script(name, run, **{"cache": True, "new_env_keys": ["V", "OUT"], **meta})


def disguise(path, text):
    """Overwrite a file and give it back its time, as `cp -p` from a twin would."""
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


DAMAGE = {
    "deleted": Path.unlink,
    "overwritten": lambda path: path.write_text("something else\n"),
    "disguised": lambda path: disguise(path, "two\n"),
    "folder deleted": lambda path: shutil.rmtree(path.parent.parent),
}


@KINDS
@pytest.mark.parametrize("outside", [False, True], ids=["in the cache", "outside"])
def test_a_deleted_or_overwritten_export_is_made_again(site, sealed, outside):
    script(site, "make", MAKE, sealed, {"to": "output"})
    request = ("t,make", *([f"--to={site.cwd}/out"] if outside else []))
    out = Path(site.exports(*request)["OUT"])
    for name, damage in DAMAGE.items():
        site.trace()
        damage(out / "a/b/f")
        assert f"{out}/a" in site.run(*request, "--dry_run").stdout, name
        out = Path(site.exports(*request)["OUT"])
        assert (out / "a/b/f").read_text() == "one\n", name
        site.run(*request)
        assert site.trace() == ["made"], name


@KINDS
def test_files_that_a_rebuild_found_in_place_are_still_checked(site, sealed):
    run = """
        mkdir -p "$TO"; for f in a b; do [ -e "$TO/$f" ] || echo one > "$TO/$f"; done
        echo "OUT=$TO" > "${MLC_EXPORTS:-tmp-run-env.out}"
    """
    script(site, "make", run, sealed, {"to": "output"})
    request = ("t,make", f"--to={site.cwd}/out")
    site.run(*request)
    site.run(*request, "--renew")
    for name in "ab":
        (site.cwd / "out" / name).unlink()
        site.run(*request)
        assert (site.cwd / "out" / name).exists()
    assert "[cached]" in site.run(*request, "--dry_run").stdout


@pytest.mark.parametrize("target", ["../real", "$MLC_USER_RUN_DIR/f"])
def test_what_a_link_in_an_exported_folder_leads_to_is_checked(site, target):
    run = f"""
        mkdir out real; echo one | tee real/f > "$MLC_USER_RUN_DIR/f"
        ln -s "{target}" out/link; ln -s . out/loop; echo "OUT=$PWD/out" > "$MLC_EXPORTS"
    """
    script(site, "make", run, sealed=True)
    first = site.exports("t,make")["OUT"]
    assert site.exports("t,make")["OUT"] == first
    link = Path(first, "link")
    (link / "f" if link.is_dir() else link).write_text("something else")
    assert site.exports("t,make")["OUT"] != first


@pytest.mark.parametrize("use", ['chmod +x "$DATA"', 'ln "$DATA" mine'])
def test_an_input_that_the_step_links_or_makes_executable_still_counts(site, use):
    script(site, "read", f"{use}; {READ_FILE}", False, {"data": "path"})
    for text in ("one", "three"):
        (site.cwd / "data").write_text(text)
        for _ in range(2):
            assert site.exports("t,read", f"--data={site.cwd}/data")["V"] == text
        assert site.trace() == ["read"]


def test_a_file_that_appears_where_an_input_named_none_is_read(site):
    script(site, "read", READ_FILE, False, {"data": "path", "results": "output"})
    request = ("t,read", f"--data={site.cwd}/data", f"--results={site.cwd}/results")
    site.run(*request)
    (site.cwd / "results").mkdir()
    site.run(*request)
    assert site.trace() == ["read"]
    (site.cwd / "data").write_text("one")
    assert site.exports(*request)["V"] == "one"


@KINDS
def test_other_files_may_come_and_go(site, sealed):
    script(site, "make", MAKE, sealed, {"to": "output"})
    (mine := site.cwd / "out/mine").parent.mkdir()
    mine.write_text("the user's")
    inside = Path(site.exports("t,make")["OUT"])
    site.run("t,make", f"--to={mine.parent}")
    site.trace()
    (inside.parent / "scrap").unlink()
    (inside / "added").touch()
    mine.unlink()
    site.run("t,make", f"--to={mine.parent}")
    assert site.exports("t,make")["OUT"] == str(inside)
    assert site.trace() == []


@KINDS
def test_what_a_dependent_step_changes_stays(site, sealed):
    script(site, "make", MAKE, sealed)
    site.script("patch", 'echo patched > "$OUT/a/b/f"', deps=[{"tags": "t,make"}], sealed=sealed)
    site.run("t,patch")
    site.run("t,patch")
    out = Path(site.exports("t,make")["OUT"])
    assert site.trace() == ["made"]
    (out / "a/b/f").write_text("by someone else")
    site.run("t,make")
    assert site.trace() == ["made"]


@KINDS
def test_only_a_sealed_entry_is_made_again_after_a_dependent_step_deletes_a_file(site, sealed):
    script(site, "make", MAKE, sealed)
    site.script("clean", 'rm "$OUT/a/b/f"', deps=[{"tags": "t,make"}])
    site.run("t,clean")
    assert Path(site.exports("t,make")["OUT"], "a/b/f").exists() == sealed


def test_an_entry_that_has_lost_its_list_of_files_is_made_again(site):
    script(site, "make", MAKE, True)
    Path(site.exports("t,make")["OUT"]).with_name(".mlcrun-outputs.json").unlink()
    assert "the list of its files is gone" in site.run("t,make").stderr


def test_an_open_entry_that_passes_on_a_damaged_export_is_not_a_hit(site):
    script(site, "make", MAKE, False)
    script(site, "wrap", "true", False, deps=[{"tags": "t,make"}])
    Path(site.exports("t,wrap")["OUT"], "a/b/f").unlink()
    assert Path(site.exports("t,wrap")["OUT"], "a/b/f").exists()


def test_a_path_inside_a_longer_export_is_checked(site):
    run = """echo made >> "$TRACE"; touch f; echo "V={\\"p\\": \\"$PWD/f\\"}" > "$MLC_EXPORTS" """
    script(site, "make", run, True)
    Path(site.exports("t,make")["V"].split('"')[3]).unlink()
    site.run("t,make")
    assert site.trace() == ["made", "made"]


def test_an_entry_without_a_list_gets_one_at_its_first_hit(site):
    script(site, "make", MAKE, True)
    out = Path(site.exports("t,make")["OUT"])
    (out.parent / ".mlcrun-outputs.json").unlink()
    record = out.parent / "meta.json"
    record.write_text(record.read_text().replace('"outputs": true', '"outputs": false'))
    assert site.exports("t,make")["OUT"] == str(out)
    (out / "a/b/f").unlink()
    assert site.exports("t,make")["OUT"] != str(out)


def test_new_permissions_for_the_whole_home_spoil_nothing(site):
    script(site, "make", MAKE, True)
    site.run("t,make")
    for path in site.home.rglob("*"):
        path.chmod(path.stat().st_mode | 0o020)
    site.run("t,make")
    assert site.trace() == ["made"]


def test_a_backup_by_hard_links_spoils_nothing(site):
    script(site, "make", MAKE, True)
    site.run("t,make")
    shutil.copytree(site.home, site.root / "backup", copy_function=os.link)
    site.run("t,make")
    (linked,) = site.root.glob("backup/local/cache/*/out/a/b/f")
    linked.unlink()
    site.run("t,make")
    assert site.trace() == ["made"]


def data_with_link(site):
    for name in ("first", "other"):
        (site.cwd / name).mkdir()
        (site.cwd / name / "f").write_text(name)
        os.utime(site.cwd / name / "f", (1, 1))
    (data := site.cwd / "data").mkdir()
    (data / "sub").symlink_to("../first")
    (data / "loop").symlink_to(".")
    return data


@KINDS
def test_an_input_is_keyed_on_all_that_is_seen_through_it(site, sealed):
    script(site, "read", READ, sealed, {"data": "path"})
    data = data_with_link(site)

    def value():
        return site.exports("t,read", f"--data={data}")["V"]

    assert [value(), value(), site.trace()] == ["first", "first", ["read"]]
    (data / "sub").unlink()
    (data / "sub").symlink_to("../other")
    assert value() == "other"
    disguise(site.cwd / "other/f", "OTHER")
    assert value() == "OTHER"


def test_a_relative_input_of_an_open_script_is_another_file_elsewhere(site):
    script(
        site,
        "read",
        f'cd "$MLC_USER_RUN_DIR"\n{READ}'.replace("tmp-", "$OLDPWD/tmp-"),
        False,
        {"data": "path"},
    )
    for name in ("a", "b"):
        site.cwd = site.root / name
        (site.cwd / "data/sub").mkdir(parents=True)
        (site.cwd / "data/sub/f").write_text(name)
        assert site.exports("t,read", "--data=data")["V"] == name


@KINDS
@pytest.mark.parametrize("name", ["lib/f", "prompt.md", "docs/prompt.txt"])
def test_a_scripts_linked_folders_and_the_docs_that_it_reads_count(site, sealed, name):
    run = READ.replace("$DATA/sub/f", f"$MLC_TMP_CURRENT_SCRIPT_PATH/{name}")
    folder = script(site, "own", run, sealed)
    (site.root / "common").mkdir()
    (folder / "lib").symlink_to(site.root / "common")
    (folder / "docs").mkdir()
    for text in ("old", "new"):
        (folder / name).write_text(text)
        assert site.exports("t,own")["V"] == text
    (folder / "README.md").write_text("About it")
    site.run("t,own", "--only_execute_from_cache")


@KINDS
@pytest.mark.parametrize("cache", [False, True], ids=["uncached", "cached"])
def test_a_file_that_a_dependency_points_to_counts(site, sealed, cache):
    data = data_with_link(site)
    point = 'echo "DATA=$SOURCE" > "$MLC_EXPORTS"'
    script(site, "point", point, True, {"source": "path"}, cache=cache, new_env_keys=["DATA"])
    script(site, "read", READ, sealed, deps=[{"tags": "t,point", "source": str(data)}])
    for text in ("old", "new"):
        (data / "sub/f").write_text(text)
        assert [site.exports("t,read")["V"] for _ in range(2)] == [text, text]
        assert site.trace() == ["read"]


@pytest.mark.parametrize(
    "entry",
    [
        {"x": "<<<T>>>"},
        {"x": "${T}"},
        {"env": {"X": "<<<T>>>"}},
        {"version": "<<<T>>>"},
        {"path": "<<<T>>>"},
    ],
    ids=str,
)
def test_an_open_dependency_is_keyed_on_values_and_not_their_spelling(site, entry):
    run = 'echo ran >> "$TRACE"; echo "V=$X$MLC_VERSION$MLC_TMP_PATH" > tmp-run-env.out'
    script(site, "child", run, False, {"x": "str"})
    script(site, "top", None, False, {"t": "str"}, cache=False, deps=[{"tags": "t,child", **entry}])
    values = ["one", "two", "one"]
    assert [site.exports("t,top", f"--t={value}")["V"] for value in values] == values
    assert len(site.trace()) == 2


def test_an_open_entry_follows_the_scripts_and_patches_below_it(site):
    leaf = script(site, "leaf", 'echo "V=old$X" > tmp-run-env.out', False, {"x": "str"})
    script(site, "mid", None, False, deps=[{"tags": "t,leaf", "names": ["leaf"]}])
    script(site, "top", 'echo ran >> "$TRACE"', False, deps=[{"tags": "t,mid"}])
    site.run("t,mid")
    assert site.exports("t,top")["V"] == "old"
    (leaf / "run.sh").write_text('echo "V=new$X" > tmp-run-env.out')
    assert "its dependency `leaf` changed" in site.run("t,top", "--dry_run").stdout
    assert site.exports("t,top")["V"] == "new"
    for x in "1", "2", "1":
        assert site.exports("t,top", f"--adr.leaf.x={x}")["V"] == f"new{x}"
    site.run("t,top", "--adr.unrelated.x=3")
    assert len(site.trace()) == 4
