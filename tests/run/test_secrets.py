"""What counts as a secret, and what hiding one must leave alone."""

import json
from itertools import combinations_with_replacement

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlc.resolve.secret_names import is_secret_key
from mlc.run.secrets import Secrets
from tests.sweeps import files_holding, sweep_rows

both_kinds = pytest.mark.parametrize("sealed", [True, False])


def echo_script(site, sealed, flag):
    """A cached script that exports the length of the value of `--FLAG`."""
    run = 'echo built >>"$TRACE"; echo "V=${#GIVEN}" >"${MLC_EXPORTS:-tmp-run-env.out}"'
    meta = {"inputs": {flag: {"env": "GIVEN"}}} if sealed else {"input_mapping": {flag: "GIVEN"}}
    site.script("echo", run, cache=True, sealed=sealed, new_env_keys=["V"], **meta)


def test_which_names_are_secret():
    secret = "AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID TF_VAR_SECRET_KEY HF_TOKEN_2 apiKey MYSQL_PWD"
    plain = "eos_token max_token pad-token stop_token MAX_NEW_TOKEN ms_per_token PWD SSH_KEY_FILE"
    assert [name for name in secret.split() if not is_secret_key(name)] == []
    assert [name for name in plain.split() if is_secret_key(name)] == []


@both_kinds
@pytest.mark.parametrize("flag", ["eos_token", "max_token", "split_token"])
def test_a_token_that_may_be_no_credential_is_keyed(site, sealed, flag):
    echo_script(site, sealed, flag)
    lengths = [
        site.exports("t,echo", f"--{flag}={text}")["V"] for text in ("</s>", "20480", "</s>")
    ]
    assert lengths == ["4", "5", "4"]
    assert len(site.trace()) == 2


@both_kinds
def test_an_input_left_out_of_the_key_for_its_name_is_named(site, sealed):
    echo_script(site, sealed, "password")
    assert "secret" not in site.run("t,echo", "--password=first-value").stderr
    assert "`--password` is taken for a secret" in site.run("t,echo", "--password=second").stderr
    assert site.trace() == ["built"]


def test_a_sweep_tells_unclear_tokens_apart_and_names_a_credential(site):
    echo_script(site, False, "split_token")
    for text in ("abcd", "abcde"):
        (row,) = sweep_rows(site, "t,echo", f"--split_token={text}", "--hf_token=first-value")
        assert row["metrics"] == {"V": len(text)}
    done = site.mlc("t,echo", "--split_token=abcd", "--hf_token=other-value", command="mlce")
    assert "`--hf_token` is taken for a secret" in done.stderr


@pytest.mark.parametrize(
    ("password", "export"),
    [("1234", "batch-1234"), ("1234", "1234"), ("resnet50-v1.5", "model resnet50-v1.5")],
)
def test_an_export_that_happens_to_hold_a_password_comes_back_as_built(site, password, export):
    site.script("lib", f'echo "V={export}" >tmp-run-env.out', cache=True, new_env_keys=["V"])
    site.script("app", 'echo "$V" >>"$TRACE"', deps=[{"tags": "t,lib"}])
    for env in ({"DB_PASSWORD": password}, {"DB_PASSWORD": "n3w-s3cret"}, {}):
        site.run("t,app", env=env)
    assert site.trace() == [export] * 3


def test_an_export_made_from_a_password_follows_it(site):
    run = 'echo built >>"$TRACE"; echo "V=-p $DB_PASSWORD" >tmp-run-env.out'
    site.script("lib", run, cache=True, new_env_keys=["V"])
    site.script("app", 'echo "$V" >>"$TRACE"', deps=[{"tags": "t,lib"}])
    for password in ("hunter", "hunter", "gatherer"):
        site.run("t,app", env={"DB_PASSWORD": password})
    assert site.trace() == ["built", "-p hunter", "-p hunter", "built", "-p gatherer"]
    assert files_holding(site.home, "hunter") == []


def test_a_short_password_spoils_no_export_or_metric(site):
    run = 'printf "A=batch-1234\\nB=1234\\nC=12345.6\\n" >"$MLC_EXPORTS"'
    site.script("app", run, sealed=True, inputs={"n": {}}, new_env_keys=["A", "B", "C"])
    site.env["DB_PASSWORD"] = "1234"
    assert site.run("t,app").stdout == "A=batch-1234\nB=1234\nC=12345.6\n"
    (row,) = sweep_rows(site, "t,app", "--exp.n=1234")
    assert row["config"] == {"n": "1234"}
    assert row["metrics"] == {"A": "batch-1234", "B": 1234, "C": 12345.6}


def test_placeholders_of_the_first_release_are_filled_in(site):
    site.script("lib", 'echo built >>"$TRACE"', cache=True, new_env_keys=["V", "W"])
    site.script("app", 'echo "$V $W" >>"$TRACE"', deps=[{"tags": "t,lib"}])
    site.run("t,lib")
    (entry,) = (site.home / "local/cache").iterdir()
    exports = {"V": "Bearer <<<secret:HF_TOKEN>>>", "W": "<<<secret:PAD_TOKEN>>>"}
    state, meta = entry / "mlc-cached-state.json", json.loads((entry / "meta.json").read_text())
    state.write_text(json.dumps({**json.loads(state.read_text()), "new_env": exports}))
    meta["mlcrun"]["secrets"] = {"HF_TOKEN": True, "PAD_TOKEN": True}
    (entry / "meta.json").write_text(json.dumps(meta))
    done = site.run("t,app", env={"HF_TOKEN": "hf_value", "PAD_TOKEN": "[PAD]"})
    assert site.trace() == ["built", "Bearer hf_value [PAD]"]
    assert "present value of HF_TOKEN" in done.stderr


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_url_cut_anywhere_by_a_pipe_is_masked(scheme):
    text = f"get {scheme}://me:pa55@h/a?key=v4lue and go on\n"
    for low, high in combinations_with_replacement(range(len(text) + 1), 2):
        secrets, shown, held = Secrets(), "", ""
        for chunk in (text[:low], text[low:high], text[high:]):
            ready, held = secrets.split_unfinished(held + chunk)
            shown += ready
        assert shown + held == f"get {scheme}://me:***@h/a?key=*** and go on\n", (low, high)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("-e HF_TOKEN=s3cr3t-1 -e A=b", "-e HF_TOKEN=*** -e A=b"),
        ("--env=HF_TOKEN=s3cr3t-1==", "--env=HF_TOKEN=***"),
        ("export GH_TOKEN='s3cr3t-1'; go", "export GH_TOKEN='***'; go"),
        ("ALL,API_KEY=s3cr3t-1,B", "ALL,API_KEY=***,B"),
        ("Server=h;Password=s3cr3t-1", "Server=h;Password=***"),
        ("--api-key s3cr3t-1 --port 8000", "--api-key *** --port 8000"),
        ("HF_TOKEN=$MINE --private-key /keys/a --token --next eos_token=</s> max_token=4096", ""),
    ],
)
def test_a_credential_assigned_inside_a_flag_is_masked(text, shown):
    assert Secrets.of_command({"extra": text}).mask(text) == (shown or text)


@pytest.mark.parametrize(
    "secret", ["Plain-Secret-99", "back\\slash-99", 'it\'s "quoted"', "a\tb-Secret"]
)
def test_a_secret_is_masked_whatever_it_holds_and_wherever_a_pipe_cuts_it(secret):
    secrets, text = Secrets.of_command({"DB_PASSWORD": secret}), f"use {secret} now\n"
    assert secrets.mask({"said": [text]}) == {"said": ["use *** now\n"]}
    for cut in range(len(text)):
        first, held = secrets.split_unfinished(text[:cut])
        assert first + "".join(secrets.split_unfinished(held + text[cut:])) == "use *** now\n"


@settings(max_examples=30)
@given(st.lists(st.text("abAB12-_/ %@", min_size=1, max_size=14), min_size=3, max_size=3))
def test_a_stored_value_comes_back_the_same_or_is_known_to_lack_a_secret(texts):
    around, then, now = texts
    exports = {"V": f"{around}{then}", "W": then}
    stored = Secrets.of_command({"DB_PASSWORD": then}).to_references(exports)
    assert Secrets.of_command({"DB_PASSWORD": then}).from_references(stored) == exports
    later = Secrets.of_command({"DB_PASSWORD": now})
    assert later.lacking(stored) or later.from_references(stored) == exports
