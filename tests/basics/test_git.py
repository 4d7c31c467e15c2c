import shutil
import subprocess
from pathlib import Path

import pytest


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


def make_repo(folder, *texts):
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    for text in texts:
        (folder / "file").write_text(f"{text}\n")
        git(folder, "add", ".")
        git(folder, "commit", "-q", "-m", text)
        git(folder, "tag", text)
    return folder


@pytest.fixture
def origin(site):
    return make_repo(site.root / "origin", "one", "two", "three")


def checkout(site, *request, **options):
    return Path(site.exports(*request, **options)["MLC_GIT_CHECKOUT_PATH"])


def test_branches_tags_commits_and_depth(site, origin):
    tags = f"get,git,repo,_repo.{origin.as_uri()}"
    first = git(origin, "rev-parse", "one")
    for variation, text in [
        ("branch.main", "three"),
        ("tag.two", "two"),
        (f"sha.{first[:8]}", "one"),
    ]:
        assert (checkout(site, f"{tags},_{variation}") / "file").read_text().strip() == text
    assert git(checkout(site, tags, "--depth=1"), "rev-list", "--count", "HEAD") == "1"
    assert (
        git(checkout(site, f"{tags},_branch.main"), "rev-parse", "--abbrev-ref", "@{u}")
        == "origin/main"
    )
    assert git(checkout(site, f"{tags},_tag.two"), "describe", "--tags") == "two"
    assert "no branch, tag or commit `mian`" in site.run(tags, "--branch=mian", code=1).stderr
    assert "not a branch" in site.run(tags, "--branch=--upload-pack=x", code=2).stderr
    assert "not a depth" in site.run(tags, "--depth=all", "--dry_run", code=2).stderr


def test_outdirname_gets_a_copy_that_is_never_overwritten(site, origin):
    request = ["get,git,repo", f"--url={origin}", "--outdirname=out"]
    folder = checkout(site, *request)
    assert folder == site.cwd / "out/repo" and git(folder, "status", "--short") == ""
    assert checkout(site, *request, "--renew") == folder
    (folder / "file").write_text("mine")
    assert "`file` is missing or changed" in site.run(*request, code=1).stderr
    assert (folder / "file").read_text() == "mine"
    shutil.rmtree(folder)
    assert (checkout(site, *request) / "file").read_text() == "three\n"


def test_a_patch_is_applied_again_when_it_changes(site, origin):
    for text in ("four", "seven"):
        (origin / "file").write_text(text)
        (site.cwd / "my.patch").write_text(git(origin, "diff") + "\n")
        folder = checkout(site, "get,git,repo", f"--url={origin}", "--patches=my.patch")
        assert (folder / "file").read_text() == text


def test_a_checkout_and_its_submodule_are_rebuilt_without_their_origins(site, origin):
    part = make_repo(site.root / "part", "inner")
    git(origin, "-c", "protocol.file.allow=always", "submodule", "-q", "add", str(part), "part")
    git(origin, "commit", "-q", "-m", "Add a part")
    site.env["GIT_ALLOW_PROTOCOL"] = "file"
    request = ["get,git,repo", f"--url={origin.as_uri()}"]
    assert (checkout(site, *request) / "part/file").exists()
    shutil.rmtree(origin)
    shutil.rmtree(part)
    folder = checkout(site, *request, "--folder=again", "--offline")
    assert (folder.name, (folder / "part/file").read_text()) == ("again", "inner\n")


def test_a_branch_wins_over_a_tag_of_its_name_only_when_a_branch_is_asked_for(site, origin):
    git(origin, "branch", "two", "one")
    for flag, text in {"--branch=two": "one", "--tag=two": "two", "--branch=one": "one"}.items():
        folder = checkout(site, "get,git,repo", f"--url={origin}", flag)
        assert (folder / "file").read_text().strip() == text
