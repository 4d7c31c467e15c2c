import base64
import functools
import http.server
import json
import os
import shutil
import subprocess
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.catalog.git import parse_source
from mlc.errors import UsageError
from tests.site import alive, wait_until

SCRIPT = """alias: hi
uid: 00000000000000aa
automation_alias: script
automation_uid: 5b4e0237da074764
tags: [t, hi]
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def commit(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "change")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def upstream(tmp_path):
    folder = tmp_path / "far away" / "lib"
    meta = "alias: lib\nuid: 00000000000000ab\n"
    commit(folder, {"meta.yaml": meta, "script/hi/meta.yaml": SCRIPT, "a": "1", "b": "1"})
    return folder


def listed(site, *args, **options):
    return json.loads(site.mlc(*args, "-j", **options).stdout)["list"]


def paths(site):
    return json.loads((site.home / "repos.json").read_text())[1:]


@pytest.mark.parametrize(
    ("text", "url", "folder", "token"),
    [
        ("me@lib", "https://github.com/me/lib.git", "me@lib", ""),
        ("https://github.com/me/lib/", "https://github.com/me/lib", "me@lib", ""),
        ("git@github.com:me/lib.git", "git@github.com:me/lib.git", "me@lib", ""),
        ("https://tok@github.com/me/lib", "https://github.com/me/lib", "me@lib", "tok"),
        ("https://u:p%40s@example.com/a/lib.git", "https://example.com/a/lib.git", "lib", "p@s"),
    ],
)
def test_sources(text, url, folder, token):
    source = parse_source(text)
    assert (source.url, source.folder, source.token) == (url, folder, token)


def test_ssh_rewrites_a_web_address():
    assert parse_source("me@lib", ssh=True).url == "git@github.com:me/lib.git"


@given(st.lists(st.sampled_from(["https://", "a", "@", ":", "/", "..", ".git", "-", "local"])))
def test_any_source_is_refused_or_stays_in_the_home(parts):
    try:
        source = parse_source("".join(parts))
    except UsageError:
        return
    assert "/" not in source.folder and source.folder[0] != "." and source.folder != "local"
    assert not source.url.startswith("-")


def test_pull_update_show_and_remove(site, upstream):
    assert "lib: cloned" in site.mlc(upstream, command="mlcp").stdout
    site.run("t,hi")
    head = commit(upstream, {"a": "2"})
    assert listed(site, "pull", "repo")[0]["status"] == "updated"
    [repo] = listed(site, "show", "repo", "00000000000000ab")
    assert (repo["commit"], repo["branch"], repo["scripts"]) == (head, "main", 1)
    assert site.mlc("find", "repo", "lib").stdout == f"{site.home}/lib\n"
    site.mlc("rm", "repo", "lib")
    assert not (site.home / "lib").exists() and paths(site) == []


def test_revisions_in_a_shallow_clone(site, upstream):
    clone, first = site.home / "lib", git(upstream, "rev-parse", "HEAD")
    git(upstream, "tag", "v1")
    git(upstream, "checkout", "-qb", "dev")
    dev = commit(upstream, {"a": "dev"})
    git(upstream, "checkout", "-q", "main")
    commit(upstream, {"a": "2"})
    site.mlc("pull", "repo", upstream, "--shallow")
    main = commit(upstream, {"a": "3"})
    site.mlc("pull", "repo", "lib", "--depth=1")
    assert git(clone, "log", "--format=%H") == main
    for flag, head in [("--branch=dev", dev), ("--tag=v1", first), ("--checkout=main", main)]:
        site.mlc("pull", "repo", "lib", flag)
        assert git(clone, "rev-parse", "HEAD") == head


def test_local_changes_are_never_lost(site, upstream):
    site.mlc("pull", "repo", upstream)
    clone = site.home / "lib"
    (clone / "b").write_text("mine")
    commit(upstream, {"a": "2"})
    assert "lib: skipped" in site.mlc("pull", "repo", "lib").stdout
    assert " M b" in site.mlc("rm", "repo", "lib", code=1).stderr
    site.mlc("pull", "repo", "lib", "--force")
    assert [(clone / name).read_text() for name in "ab"] == ["2", "mine"]
    commit(upstream, {"b": "theirs"})
    assert "safe in the stash" in site.mlc("pull", "repo", "lib", "--force", code=1).stderr
    assert (git(clone, "show", "stash@{0}:b"), (clone / "b").read_text()) == ("mine", "theirs")


@pytest.mark.parametrize(("breaks", "code"), [(2, 0), (3, 1)])
def test_a_broken_clone_is_retried_and_leaves_nothing(site, upstream, tmp_path, breaks, code):
    flaky = tmp_path / "bin/git"
    flaky.parent.mkdir()
    flaky.write_text(
        f"""#!/bin/bash
if [[ $* == *" clone "* ]] && echo try >> "$TRACE" && (( $(wc -l < "$TRACE") <= {breaks} )); then
    mkdir -p "${{@: -1}}/half"; echo "fatal: early EOF" >&2; exit 128
fi
exec {shutil.which("git")} "$@"
"""
    )
    flaky.chmod(0o755)
    site.mlc(
        "pull", "repo", upstream, code=code, env={"PATH": f"{flaky.parent}:{os.environ['PATH']}"}
    )
    assert len(site.trace()) == 3
    folders = {path.name for path in site.home.iterdir()} - {"local", "repos.json"}
    assert folders == (set() if code else {"lib"})
    assert not (site.home / "lib/half").exists()


@pytest.mark.parametrize("flag", ["--branch=nope", "--checkout=nope"])
def test_an_unknown_revision_leaves_nothing(site, upstream, flag):
    failure = site.mlc("pull", "repo", upstream, flag, code=1).stderr
    assert "nope" in failure and "trying again" not in failure
    assert {path.name for path in site.home.iterdir()} == {"local", "repos.json"}


def test_a_stopped_clone_leaves_no_git_running(site, upstream, tmp_path):
    slow = tmp_path / "git"
    hang = '[[ $* == *" clone "* ]] && { sleep 60 & echo $! > "$TRACE"; wait; }'
    slow.write_text(f'#!/bin/bash\n{hang}\nexec {shutil.which("git")} "$@"\n')
    slow.chmod(0o755)
    with site.start(
        "pull", "repo", upstream, env={"PATH": f"{slow.parent}:{os.environ['PATH']}"}
    ) as pull:
        wait_until(lambda: (tmp_path / "trace").exists() and (tmp_path / "trace").read_text())
        (transport,) = site.trace()
        pull.terminate()
        assert pull.wait() == 143
    wait_until(lambda: not alive(transport), seconds=20)


def test_a_missing_git_is_named(site, upstream, tmp_path):
    env = {"PATH": str(tmp_path)}
    assert "git is not installed" in site.mlc("pull", "repo", upstream, code=1, env=env).stderr


def test_git_never_acts_on_another_repository(site, upstream, tmp_path):
    """Neither on the one whose hook started mlc, nor on one that holds the home."""
    commit(site.root, {".gitignore": "*\n!.gitignore"})
    in_hook = {"GIT_DIR": f"{site.root}/.git", "GIT_WORK_TREE": str(site.root)}
    site.mlc("pull", "repo", upstream, env=in_hook)
    head = commit(upstream, {"a": "2"})
    assert listed(site, "pull", "repo", env=in_hook)[0]["commit"] == head
    (site.home / "lib/.git/HEAD").unlink()
    assert "not a git repository" in site.mlc("pull", "repo", code=1).stderr


def test_force_leaves_an_older_stash_alone(site, upstream):
    commit(upstream / "inner", {"c": "1"})
    commit(upstream, {})
    site.mlc("pull", "repo", upstream)
    clone = site.home / "lib"
    (clone / "b").write_text("stashed")
    git(clone, "stash")
    commit(clone / "inner", {"c": "2"})
    site.mlc("pull", "repo", "lib", "--force")
    assert (clone / "b").read_text() == "1" and git(clone, "show", "stash@{0}:b") == "stashed"


def test_rm_asks_about_a_commit_on_no_branch(site, upstream):
    site.mlc("pull", "repo", upstream, f"--checkout={git(upstream, 'rev-parse', 'HEAD')}")
    mine = commit(site.home / "lib", {"b": "mine"})
    assert f"commit {mine[:7]}" in site.mlc("rm", "repo", "lib", code=1).stderr


def test_a_revision_in_deps_is_never_an_option(site, upstream, tmp_path):
    deps = f"deps: [{{url: {upstream}, checkout: --all}}]"
    commit(tmp_path / "app", {"meta.yaml": f"alias: app\nuid: 00000000000000ac\n{deps}"})
    assert "`--all` is not a branch" in site.mlc("pull", "repo", tmp_path / "app", code=2).stderr


class Private(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        given = base64.b64decode(self.headers.get("Authorization", "")[6:])
        if given.endswith(b":s3cret-token"):
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="test"')
        self.end_headers()


def test_a_token_is_used_but_not_stored(site, upstream, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", upstream, "served/lib.git")
    git(tmp_path / "served/lib.git", "update-server-info")
    (tmp_path / ".gitconfig").write_text("[credential]\nhelper = store\n")
    env = {"HOME": str(tmp_path), "no_proxy": "127.0.0.1"}
    handler = functools.partial(Private, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/lib.git"
        assert "--pat=TOKEN" in site.mlc("pull", "repo", url, code=1, env=env).stderr
        outputs = [
            site.mlc("pull", "repo", url.replace("//", "//me:s3cret-token@"), env=env),
            site.mlc("pull", "repo", "lib", "--pat=s3cret-token", env=env),
        ]
        server.shutdown()
    assert not any("s3cret" in done.stdout + done.stderr for done in outputs)
    assert not [f for f in tmp_path.rglob("*") if f.is_file() and b"s3cret" in f.read_bytes()]


def test_deps_are_pulled_once_even_in_a_cycle(site, upstream, tmp_path):
    app = tmp_path / "app"
    commit(app, {"meta.yaml": f"alias: app\nuid: 00000000000000ac\ndeps: [url: {upstream}]"})
    commit(upstream, {"meta.yaml": f"alias: lib\nuid: 00000000000000ab\ndeps: [url: {app}]"})
    site.mlc("pull", "repo", app)
    assert paths(site) == [f"{site.home}/lib", f"{site.home}/app"]


def test_a_repo_with_a_known_uid_displaces_the_older(site, upstream):
    site.mlc("add", "repo", upstream)
    site.mlc("pull", "repo", upstream, "--ignore_on_conflict")
    assert paths(site) == [str(upstream)]
    site.mlc("pull", "repo", upstream)
    assert paths(site) == [f"{site.home}/lib"]


def test_a_cm_repo_changes_no_lookup_and_names_its_successor(site, tmp_path):
    old = tmp_path / "cm4mlops"
    commit(old, {"cmr.yaml": "alias: old", "script/os/_cm.yaml": "tags: [detect, os]"})
    before = site.mlc("find", "script", "detect,os").stdout
    pulled = site.mlc("pull", "repo", old, "--checkout=main", command="cm")
    assert "mlcommons@mlperf-automations" in pulled.stderr
    assert site.mlc("find", "script", "detect,os").stdout == before != ""
    site.mlc("rm", "repo", "cm4mlops", command="cm")


def test_a_well_known_cm_repo_is_not_even_fetched(site):
    no_network = {"GIT_ALLOW_PROTOCOL": "file"}
    pulled = site.mlc("pull", "repo", "mlcommons@ck", "--branch=dev", command="cm", env=no_network)
    assert "mlcommons@mlperf-automations" in pulled.stderr and paths(site) == []


def test_add_registers_in_place_and_rm_keeps_those_files(site):
    (site.cwd / "mine").mkdir()
    assert listed(site, "add", "repo", "mine")[0]["status"] == "registered"
    assert [r["alias"] for r in listed(site, "list", "repos")] == ["local", "mine", "builtin"]
    site.mlc("rm", "repo", "mine", "-f")
    assert (site.cwd / "mine/meta.yaml").exists() and paths(site) == []


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        ("add repo /no/such/folder", 1, "is not a folder"),
        ("add repo builtin", 2, "choose another name"),
        ("rm repo local -f", 1, "cannot be removed"),
        ("rm repo locl", 1, "did you mean `local`"),
        ("pull repo /no/lib --pat word", 2, "`--pat` needs a value"),
        ("pull repo nonsense", 2, "OWNER@NAME"),
        ("pull repo /no/lib --depth=0", 2, "number of commits"),
        ("pull repo --branch=dev", 2, "is for one repo"),
        ("pull repo --brnach=dev", 2, "did you mean `--branch`"),
    ],
)
def test_refusals(site, args, code, said):
    assert said in site.mlc(*args.split(), code=code).stderr
