"""Users' text reaches a step byte for byte, and secrets reach nothing else."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.resolve.secret_names import is_secret_key
from mlc.run.processes.shell import export_lines, parse_exports
from mlc.run.secrets import Secrets
from tests.site import Site

AWKWARD = "a \"b\" 'c' $(touch pwned) `touch pwned` ${HOME} <<<HOME>>> é\nsecond line \\"
SECRET = "s3cr3t-$VALUE"


@pytest.mark.parametrize("sealed", [False, True])
def test_awkward_text_survives_a_miss_a_hit_and_awkward_paths(tmp_path, sealed):
    site = Site(tmp_path / "a $dir with 'spaces' é")
    inputs = (
        {"sealed": True, "inputs": {"text": {"env": "TEXT"}}}
        if sealed
        else {"input_mapping": {"text": "TEXT"}}
    )
    site.script("lib", 'printf %s "$TEXT" > "$TRACE"', cache=True, new_env_keys=["TEXT"], **inputs)
    site.run("t,lib", f"--text={AWKWARD}")
    assert (site.root / "trace").read_text() == AWKWARD
    site.script("app", 'printf "%s" "$TEXT|$MLC_USER_RUN_DIR" > "$TRACE"', deps=[{"tags": "t,lib"}])
    site.run("t,app", *[f"--env.TEXT={AWKWARD}"] * sealed)
    assert (site.root / "trace").read_text() == f"{AWKWARD}|{site.cwd}"
    assert not list(tmp_path.rglob("pwned"))


def test_a_hooks_own_text_is_read_by_bash_around_the_users(site):
    hook = """
        def preprocess(i):
            i["env"]["LINE"] = "$(echo made) " + i["env"]["TEXT"] + " ${A}"
            return {"return": 0}
    """
    site.script("app", 'printf %s "$LINE" > "$TRACE"', hook, env={"A": "a"})
    site.run("t,app", f"--env.TEXT={AWKWARD}")
    assert (site.root / "trace").read_text() == f"made {AWKWARD} a"


@given(st.text("ab $`\\\"'(){}\n!", max_size=12))
def test_any_typed_text_reaches_bash_unchanged(text):
    lines = [*export_lines({"X": f"<{text}>"}, {text} - {""}), 'printf %s "$X"']
    assert subprocess.check_output(["bash", "-c", "\n".join(lines)], text=True) == f"<{text}>"


@given(st.dictionaries(st.from_regex("[A-Z_]{1,4}", fullmatch=True), st.text("a=\"é'", max_size=5)))
def test_a_run_files_exports_are_read_back(exports):
    text = "noise\n\n" + "".join(f" {key} = {value}\r\n" for key, value in exports.items())
    assert parse_exports(text.encode()) == exports


def test_a_run_file_with_a_bom_and_crlf(site):
    folder = site.script("app", files={"word.sh": ""})
    (folder / "word.sh").write_bytes(b"WORD=fine\r\n")
    run = '. "$(dirname "${BASH_SOURCE[0]}")/word.sh"\nif true; then\necho $WORD > "$TRACE"\nfi\n'
    (folder / "run.sh").write_bytes(
        b"\xef\xbb\xbf#!/bin/bash\r\n" + run.replace("\n", "\r\n").encode()
    )
    site.run("t,app")
    assert (site.root / "trace").read_bytes() == b"fine\n"


def files_holding(folder, text):
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def test_a_secret_reaches_steps_and_is_stored_nowhere(site):
    run = 'echo "using $MLC_GH_TOKEN"; echo "URL=https://$MLC_GH_TOKEN@host" > tmp-run-env.out'
    site.script("lib", run, cache=True, new_env_keys=["URL"], variations={"url.#": {}})
    site.script("app", 'echo "$URL" >> "$TRACE"', deps=[{"tags": "t,lib"}], new_env_keys=["URL"])
    for token in (SECRET, "another-token"):
        done = site.run("t,app", f"--gh_token={token}", "-j", "--lock=lock.json", "--save_env")
        assert token not in done.stdout + done.stderr
        assert json.loads(done.stdout)["new_env"] == {"URL": "https://***@host"}
        assert site.trace() == [f"https://{token}@host"]
        assert files_holding(site.root, token) == []
    assert len(list((site.home / "local/cache").iterdir())) == 1
    site.run(f"t,lib,_url.{SECRET}", f"--extra_cache_tags={SECRET}", env={"HF_TOKEN": SECRET})
    assert files_holding(site.root, SECRET) == list(site.root.rglob("*s3cr3t*")) == []


def test_a_declared_secret_is_masked_in_a_failure(site):
    inputs = {"key": {"secret": True, "env": "KEY"}}
    site.script("app", 'echo "refused $KEY"; false', sealed=True, cache=True, inputs=inputs)
    failed = site.run("t,app", f"--key={SECRET}", "-j", code=1)
    assert "refused ***" in failed.stderr
    assert files_holding(site.root, SECRET) == []


def test_a_secret_that_a_step_makes_is_made_again(site):
    run = 'echo "MY_PASSWORD=pass-$RANDOM-word" > tmp-run-env.out'
    site.script("lib", run, cache=True, new_env_keys=["MY_PASSWORD"])
    site.script("app", 'echo "$MY_PASSWORD" >> "$TRACE"', deps=[{"tags": "t,lib"}])
    site.run("t,app")
    site.run("t,app")
    assert [files_holding(site.home, password) for password in site.trace()] == [[], []]


def test_which_keys_are_secret():
    assert all(map(is_secret_key, ["HF_TOKEN", "gh_token", "pat", "GH_PAT", "X_API_KEY", "SECRET"]))
    assert not any(map(is_secret_key, ["COMPAT", "MAX_TOKENS", "PATH", "KEY"]))


@given(st.lists(st.sampled_from(["ab", "3d", "ab3d", "a", "x", "b3d"]), max_size=8))
def test_a_secret_split_across_reads_is_still_masked(chunks):
    secrets = Secrets()
    secrets.add("TOKEN", "ab3d")
    shown = held = ""
    for chunk in chunks:
        text, held = secrets.split_unfinished(held + chunk)
        shown += text
    assert shown + held == "".join(chunks).replace("ab3d", "***")


@pytest.mark.parametrize("sign", ["$", "\\", "$$", "<<<"])
def test_a_lone_sign_from_the_user_leaves_a_hooks_own_text_alone(site, sign):
    hook = r"""
        def preprocess(i):
            i["env"]["LINE"] = "$(echo made) ${A} $A \$A <<<A>>> " + i["env"]["SIGN"] + "5"
            return {"return": 0}
    """.replace("\\", "\\\\")
    site.script("app", 'printf "%s %s" "$LINE" "$SIGN" > "$TRACE"', hook, env={"A": "a"})
    site.run("t,app", f"--env.SIGN={sign}")
    assert site.trace() == [f"made a a $A a {sign}5 {sign}"]


def test_a_value_sees_only_the_variables_before_it_and_bash_starts_without_them(site):
    show = 'echo "$A_1|$B_1|$C_1|$D_1" >> "$TRACE"'
    site.script("read", show, env={"A_1": "a", "B_1": "${A_1}${C_1}", "C_1": "c"})
    site.script("plain", show, env={"A_1": "a", "+D_1": ["x"], "D_1": "d", "BASH_ENV": "start.sh"})
    site.script("prefix", show, env={"A_1": "a"}, state={"script_prefix": ["A_1=p; B_1=b"]})
    (site.cwd / "start.sh").write_text("C_1=sourced")
    for name in ("read", "plain", "prefix"):
        site.run(f"t,{name}")
    assert site.trace() == ["a|a|c|", "a|||d", "a|b||"]
