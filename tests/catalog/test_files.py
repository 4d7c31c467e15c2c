"""Meta and extends files as people name and break them, and scripts that share a uid."""

import pytest

ROW = "extends: a\nvariations:\n  x: {env: {X: row}}\n"


@pytest.fixture
def folder(site):
    return site.script("a", new_env_keys=["X"], env={"X": "own"})


@pytest.mark.parametrize("name", ["meta.yml", "Meta.yaml", "META.YML"])
def test_a_meta_file_counts_under_its_other_names(site, folder, name):
    (folder / "meta.yaml").rename(folder / name)
    (site.repo / "meta.yaml").rename(site.repo / name)
    (site.repo / "Extends").mkdir()
    (site.repo / "Extends" / name.replace("eta", "ore")).write_text(ROW)
    assert site.exports("t,a,_x", "--repo=test-repo") == {"X": "row"}
    assert "2 files" in site.mlc("lint", site.repo).stderr
    site.mlc("add", "repo", site.repo)
    assert not (site.repo / "meta.yaml").exists()


def test_lint_names_a_second_meta_file(site, folder):
    (folder / "meta.yml").write_text("env: {X: other}")
    assert site.exports("t,a") == {"X": "own"}
    assert "meta.yml is not read, since meta.yaml is" in site.mlc("lint", folder, code=1).stdout


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_text("extends: a\n\tvariations: {}"),
        lambda path: path.write_text("extend: a\nvariations: {x: {}}"),
        lambda path: path.write_text("extends: [a]\nvariations: {x: {}}"),
        lambda path: path.write_text("- a"),
        lambda path: path.write_bytes(b"extends: \xff"),
        lambda path: path.symlink_to("gone"),
        lambda path: path.mkdir(),
    ],
)
def test_an_unreadable_extends_file_stops_runs_but_not_its_repair(site, folder, spoil):
    (site.repo / "extends").mkdir()
    spoil(path := site.repo / "extends/rows.yaml")
    error = site.run("t,a", "--dry_run", code=1).stderr
    assert "an extends file cannot be read" in error
    assert str(path) in error
    assert f"{path}:" in site.mlc("lint", "--repo=test-repo", code=1).stdout
    assert "test-repo" in site.mlc("list", "script", "t").stdout
    site.mlc("rm", "repo", "test-repo", "-f")
    site.run("detect,os")


def test_an_extends_file_that_is_commented_out_changes_nothing(site, folder):
    (site.repo / "extends").mkdir()
    (site.repo / "extends/rows.yaml").write_text("# extends: a\n")
    assert site.exports("t,a") == {"X": "own"}


def test_a_hidden_script_is_named_to_those_who_ask_for_it(site, folder):
    site.script("one", uid="1" * 16, tags=["t", "one", "both"], variations={"v": {}})
    site.script("two", uid="1" * 16, tags=["t", "two", "both"])
    hiding = f"{site.repo}/script/one is hidden by {site.repo}/script/two, which has the same uid"
    assert hiding in site.run("t,one", code=1).stderr
    assert hiding in site.run("both").stderr
    assert hiding in site.run("both,_v", code=2).stderr
    assert hiding in site.mlc("list", "script", "t").stderr
    assert hiding in site.mlc("add", "repo", site.repo).stderr
    assert "hidden" not in site.run("t,two").stderr + site.run("t,a").stderr


def test_a_repo_can_be_added_at_a_new_path_or_in_an_empty_folder(site):
    (site.cwd / "empty").mkdir()
    for name in ("new", "empty"):
        site.mlc("add", "repo", f"./{name}")
        made = site.mlc("add", "script", f"{name}:{name}-script").stdout.strip()
        assert made == f"{site.cwd}/{name}/script/{name}-script"
    assert "is not a folder" in site.mlc("add", "repo", "./no/such/parent", code=1).stderr
