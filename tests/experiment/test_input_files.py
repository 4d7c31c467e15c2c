"""A sweep never mixes or reuses rows that were measured on other files."""

import json

import pytest

from tests.file_server import FileServer
from tests.sweeps import shell_script, sweep_rows

READ = 'echo "$N" >>"$TRACE"; echo "OUT_V=$(find -L "$X" -type f -exec cat {} +)" >"$EXPORTS"'


def reader(site, sealed, then="", **meta):
    """A script that exports what it reads through `--x`, and then runs `then`."""
    exports = "$MLC_EXPORTS" if sealed else "tmp-run-env.out"
    run = f"{READ.replace('$EXPORTS', exports)}\n{then}"
    if sealed:
        inputs = {"x": {"type": "path", "env": "X", **meta.pop("x", {})}, "n": {"env": "N"}}
        meta |= {"sealed": True, "inputs": inputs}
    else:
        meta["input_mapping"] = {"x": "X", "n": "N"}
    return site.script("read", run, new_env_keys=["OUT_V"], **meta)


def read(site, *flags):
    return [row["metrics"]["OUT_V"] for row in sweep_rows(site, "t,read", *flags)]


def shown(site):
    (experiment,) = json.loads(site.mlc("show", "experiment", "-j").stdout)["list"]
    return [row["status"] for row in experiment["rows"]]


@pytest.mark.parametrize("sealed", [True, False])
@pytest.mark.parametrize("path", ["data/a.txt", "./data", "./links"])
def test_rows_of_a_changed_file_are_measured_again(site, sealed, path):
    reader(site, sealed, cache=True)
    for folder in ("data", "links"):
        (site.cwd / folder).mkdir()
    (site.cwd / "links/inner").symlink_to(site.cwd / "data")
    (site.cwd / "data/a.txt").write_text("old")
    assert read(site, f"--x={path}", "--exp.n=1") == ["old"]
    assert read(site, f"--x={path}", "--exp.n,=1,2") == ["old", "old"]
    assert site.trace() == ["1", "2"]
    (site.cwd / "data/a.txt").write_text("newer")
    assert read(site, f"--x={path}", "--exp.n,=2,3") == ["newer", "newer"]
    assert shown(site) == ["outdated", "done", "done"]


@pytest.mark.parametrize("sealed", [True, False])
def test_a_relative_path_on_an_axis_is_the_present_folders(site, sealed):
    reader(site, sealed)
    for name in ("a", "b"):
        site.cwd = site.root / name
        site.cwd.mkdir()
        (site.cwd / "in.txt").write_text(name)
        assert read(site, "--exp.x=in.txt") == [name]


def test_paths_from_a_default_and_from_a_variation_are_watched(site):
    file = site.cwd / "in.txt"
    reader(site, True, x={"default": str(file)})
    shell_script(
        site,
        "open",
        'echo "OUT_V=$(cat "$X")" >tmp-run-env.out',
        variations={"at.#": {"env": {"X": "#"}}},
    )
    for text in ("old", "newer"):
        file.write_text(text)
        assert read(site, "--exp.n=1") == [text]
        (row,) = sweep_rows(site, "t,open", f"--exp.variations=_at.{file}")
        assert row["metrics"] == {"OUT_V": text}


def test_an_edit_during_a_sweep_marks_the_earlier_rows(site):
    reader(site, True, then='[ "$N$(cat "$X")" != 2old ] || printf newer >"$X"')
    (site.cwd / "in.txt").write_text("old")
    flags = ("--x=in.txt", "--exp.n=1:3")
    done = site.mlc("t,read", *flags, "--exp_csv=rows.csv", command="mlce")
    assert "in.txt changed during the sweep" in done.stderr
    assert (site.cwd / "rows.csv").read_text().count(",outdated,") == 2
    site.trace()
    assert read(site, *flags) == ["newer"] * 3
    assert site.trace() == ["1", "2"]


def test_a_file_that_every_run_writes_is_named_and_not_watched(site):
    reader(site, False, then='echo more >>"$X"')
    (site.cwd / "log.txt").touch()
    for _ in range(2):
        done = site.mlc("t,read", "--x=log.txt", "--exp.n=1:2", command="mlce")
        assert "taken for an output" in done.stderr
    assert site.trace() == ["1", "2"]


def test_an_edited_script_or_dependency_is_measured_again(site):
    tool = site.script("tool", "true")
    own = reader(site, False, deps=[{"tags": "t,tool"}], files={"table.csv": "1"})
    (site.cwd / "in.txt").write_text("text")
    edits = [own / "README.md", own / "table.csv", own / "customize.py", tool / "run.sh"]
    runs = []
    for file in [own / "README.md", *edits]:
        file.write_text("# edited\n")
        read(site, "--x=in.txt", "--exp.n=1")
        runs.append(len(site.trace()))
    assert runs == [1, 0, 1, 1, 1]


def test_rows_that_record_no_files_are_kept_and_watched_from_then_on(site):
    reader(site, True)
    (site.cwd / "in.txt").write_text("old")
    read(site, "--x=in.txt")
    for path in site.home.glob("local/experiment/**/*.json"):
        stored = json.loads(path.read_text())
        path.write_text(json.dumps({k: v for k, v in stored.items() if k != "inputs"}))
    assert "do not record their input" in site.mlc("t,read", "--x=in.txt", command="mlce").stderr
    assert len(site.trace()) == 1
    (site.cwd / "in.txt").write_text("newer")
    assert read(site, "--x=in.txt") == ["newer"]


def test_a_dry_run_of_the_largest_sweep_checks_a_sample_with_both_ends(site):
    site.script("a", "true", sealed=True, inputs={"n": {"type": "int", "max": 99_999}})
    done = site.mlc("t,a", "--exp.n=0:99999", "--dry_run", command="mlce")
    assert done.stdout.count("would run") == 100_000
    assert "checks the flags of 100 points" in done.stderr
    site.mlc("t,a", "--exp.n=1:100000", "--dry_run", command="mlce", code=2)


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize("sealed", [True, False])
def test_a_file_that_only_a_dependency_is_given_is_watched(site, sealed, cache):
    file = site.cwd / "in.txt"
    reader(site, sealed, cache=cache)
    site.script("top", deps=[{"tags": "t,read", "x": str(file)}], new_env_keys=["OUT_V"])
    for text in ("old", "old", "newer"):
        if not file.exists() or text != file.read_text():
            file.write_text(text)
        assert [row["metrics"] for row in sweep_rows(site, "t,top")] == [{"OUT_V": text}]
    assert len(site.trace()) == 2


def test_a_file_that_an_uncached_dependency_writes_outdates_no_row(site):
    (log := site.cwd / "log").touch()
    shell_script(site, "write", 'echo ran | tee -a "$X" >>"$TRACE"')
    shell_script(site, "top", "true", deps=[{"tags": "t,write", "x": str(log)}])
    for _ in range(2):
        sweep_rows(site, "t,top", "--exp.x,=1,2")
    assert site.trace() == ["ran", "ran"]


def test_a_download_that_was_renewed_outdates_rows_only_if_it_changed(site):
    with FileServer() as server:
        url = server.add("/data", "old")
        run = 'cat "$MLC_DOWNLOAD_DOWNLOADED_PATH" >>"$TRACE"; echo >>"$TRACE"'
        shell_script(site, "top", run, deps=[{"tags": "download,file", "url": url}])
        sweep_rows(site, "t,top")
        for text in ("old", "newer"):
            server.add("/data", text)
            site.run("download,file", f"--url={url}", "--renew")
            sweep_rows(site, "t,top")
    site.mlc("rm", "cache", "download", "-f")
    sweep_rows(site, "t,top")
    assert site.trace() == ["old", "newer"]
