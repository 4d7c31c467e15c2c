"""Choices from tags, the flags of the offers, and a choice as a variation."""

import json

import pytest

CALLER = """
    import json, os
    def run(step):
        with open(os.environ["TRACE"], "a") as trace:
            print("ran", file=trace)
        seen = {
            "inputs": step.inputs,
            "variations": step.variations,
            "oven": step.offer("oven"),
            "all": step.offers("kind-oven"),
            "env": step.env,
        }
        return {"SEEN": json.dumps(seen)}
"""
ECHO = "def run(step): return {'OVEN_SAW': repr([step.inputs, step.variations])}"
INPUTS = {
    "oven": {"env": "OVEN", "choices_from": "kind-oven", "as_variation": True},
    "size": {
        "env": "SIZE",
        "choices": ["small", "large"],
        "default": "small",
        "as_variation": True,
    },
}


def offer(site, name, **meta):
    meta = {"sealed": True, "probe": True, "offers": True, "tags": ["kind-oven"], **meta}
    return site.script(name, **meta)


def caller(site, name="bake", **meta):
    defaults = {
        "sealed": True,
        "inputs": INPUTS,
        "deps": [{"offer": "oven", "as": "CHOSEN"}],
        "new_env_keys": ["SEEN"],
        "customize": CALLER,
    }
    return site.script(name, **{**defaults, **meta})


def seen(site, *args):
    return json.loads(site.exports(*args)["SEEN"])


def refusal(site, *args, code=2):
    return site.run(*args, code=code).stderr


def extend(site, text, name="rows.yaml"):
    (site.repo / "extends").mkdir(exist_ok=True)
    (site.repo / "extends" / name).write_text(text)


@pytest.fixture
def kitchen(site):
    caller(site)
    offer(
        site,
        "gas",
        offers={"gas": {"aliases": ["flame"]}, "propane": {"facts": {"fuel": "<<<SIZE>>> $x"}}},
        facts={"fuel": "methane", "hot": True},
        inputs={
            "heat": {"type": "int", "max": 9, "default": 5, "tuning": True},
            "valve": {"type": "path", "env": "VALVE"},
        },
        variations={"propane": {}},
        customize=ECHO,
        new_env_keys=["OVEN_SAW"],
    )
    offer(
        site,
        "solar",
        inputs={
            "heat": {"choices": ["dawn", "noon"]},
            "mirror_url": {"chooses": True},
            "pin": {"secret": True},
        },
    )
    return site


def test_the_caller_is_told_of_an_offer_that_has_no_code(kitchen):
    found = seen(kitchen, "bake", "--oven=SOLAR", "--heat=noon")
    oven, folder = found["oven"], str(kitchen.repo / "script/solar")
    assert (oven["name"], oven["repo"], oven["folder"]) == ("solar", "test-repo", folder)
    assert (oven["given"], oven["tuning"], oven["builtin"]) == (["heat"], {}, False)
    assert json.loads(found["env"]["CHOSEN"])["inputs"] == {"heat": "noon", "mirror_url": None}
    assert found["env"]["CHOSEN_DIGEST"] == oven["digest"] != ""
    assert [other["value"] for other in found["all"]] == ["gas", "propane", "solar"]


def test_an_offer_runs_with_its_flags_and_its_name(kitchen):
    found = seen(kitchen, "bake", "--oven=propane", "--heat=7", "--env.VALVE=v")
    assert found["env"]["OVEN_SAW"] == repr([{"heat": 7, "valve": f"{kitchen.cwd}/v"}, ["propane"]])
    assert found["oven"]["tuning"] == {"heat": 7}
    assert json.loads(found["env"]["CHOSEN_FACTS"]) == {"fuel": "<<<SIZE>>> $x", "hot": True}


def test_a_default_stays_with_its_owner(kitchen):
    found = seen(kitchen, "bake", "--oven=flame")
    assert (found["inputs"]["oven"], found["inputs"]["heat"]) == ("gas", None)
    assert (found["oven"]["inputs"]["heat"], found["oven"]["tuning"]) == (5, {})


def test_with_no_choice_no_offer_runs(kitchen):
    found = seen(kitchen, "bake")
    assert found["oven"] is None
    assert "CHOSEN" not in found["env"]


@pytest.mark.parametrize("dry", [[], ["--dry_run"]])
@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ("bake --oven=gsa", "did you mean `gas`"),
        ("bake --oven=gas --heat=noon", "`--heat` is a whole number"),
        ("bake --oven=gas --heat=10", "at most 9"),
        ("bake --oven=solar --heat=3", "`--heat` cannot be `3`"),
        (
            "bake --oven=solar --valve=x",
            "`--valve` is a flag of `--oven=gas|propane`, which is not",
        ),
        ("bake --heat=3", "of `--oven=gas|propane` or `--oven=solar`, which is not chosen"),
        ("bake --oven=gas --mirror_url=x", "`--mirror_url` is a flag of `--oven=solar`"),
        ("bake,_gas --oven=solar", "`_gas` and `--oven=solar` exclude each other"),
        ("bake,_gas,_solar", "`_solar` and `--oven=gas` exclude each other"),
        ("bake,_sloar", "did you mean `_solar`"),
    ],
)
def test_refusals(kitchen, request_, message, dry):
    assert message in refusal(kitchen, *request_.split(), *dry)
    assert kitchen.trace() == []


def test_a_flag_can_choose_its_offer(kitchen):
    assert seen(kitchen, "bake", "--mirror_url=x")["inputs"]["oven"] == "solar"


def test_an_earlier_step_can_choose(kitchen):
    kitchen.script(
        "pick",
        sealed=True,
        probe=True,
        inputs={"request": {}},
        new_env_keys=["OVEN"],
        customize="def run(step): return {'OVEN': 'flame'}",
    )
    kitchen.script("fetch", sealed=True, cache=True, run='echo fetched >> "$TRACE"')
    deps = [{"tags": "pick", "pass_request": "request"}, {"tags": "fetch"}, {"offer": "oven"}]
    caller(kitchen, deps=deps)
    assert "`--pin` is a flag of `--oven=solar`" in refusal(kitchen, "bake", "--pin=1234567")
    assert kitchen.trace() == []
    assert seen(kitchen, "bake", "--heat=2")["oven"]["tuning"] == {"heat": 2}


def test_an_offers_secret_reaches_the_step_and_no_record(kitchen):
    check = "def run(step): assert step.offer('oven')['inputs']['pin'][::-1] == 'terces-yrev'"
    caller(kitchen, customize=check)
    done = kitchen.run("bake", "--oven=solar", "--pin=very-secret", "-j", "-v", "--print_env")
    written = [path.read_bytes() for path in kitchen.home.rglob("*") if path.is_file()]
    assert not any(b"very-secret" in text for text in written)
    assert "very-secret" not in done.stdout + done.stderr


def test_the_description_that_dependencies_can_get_holds_no_secret(kitchen):
    caller(kitchen, customize="def run(step): return {'SEEN': step.env['CHOSEN']}")
    assert "pin" not in seen(kitchen, "bake", "--oven=solar", "--pin=very-secret")["inputs"]


def test_an_offer_shares_and_widens_the_callers_own_flags(kitchen):
    offer(kitchen, "kiln", inputs={"size": {"choices": ["large", "huge"]}})
    assert seen(kitchen, "bake,_huge,_kiln")["oven"]["inputs"] == {"size": "huge"}
    assert "`--size=huge` is a choice of `--oven=kiln`" in refusal(kitchen, "bake,_huge,_gas")
    assert "`--size` cannot be `small`" in refusal(kitchen, "bake,_kiln,_small")
    assert seen(kitchen, "bake,_large,_gas")["inputs"]["size"] == "large"


def test_a_key_holds_the_chosen_offer_alone_however_it_is_spelt(kitchen):
    caller(kitchen, cache=True, deps=[])
    kitchen.run("bake", "--oven=gas", "--size=large")
    assert kitchen.trace() == ["ran"]
    offer(kitchen, "solar", facts={"edited": True})
    offer(kitchen, "wood", inputs={"logs": {"type": "int", "default": 3}})
    assert seen(kitchen, "bake,_large,_Flame")["variations"] == []
    kitchen.run("bake", "--oven=test-repo:gas", "--size=large")
    assert kitchen.trace() == []
    (kitchen.repo / "script/gas/task.py").write_text("edited = True\n")
    assert "gas" in kitchen.run("bake,_large,_gas", "--dry_run").stdout
    kitchen.run("bake,_large,_gas")
    assert kitchen.trace() == ["ran"]


def test_a_child_is_handed_the_offers_flags(kitchen):
    caller(kitchen, "inner")
    entry = {"tags": "inner", "oven": "<<<OVEN>>>", "pass_offer_inputs": ["oven"]}
    caller(kitchen, deps=[entry], customize="def run(step): pass")
    assert seen(kitchen, "bake,_gas", "--heat=3")["oven"]["tuning"] == {"heat": 3}


def test_two_outside_offers_of_a_name_need_their_repo(kitchen):
    kitchen.mlc("cp", "script", "solar", "local:solar")
    assert "write `local:solar` or `test-repo:solar`" in refusal(kitchen, "bake", "--oven=solar")
    assert "write `local:solar` or `test-repo:solar`" in refusal(kitchen, "bake,_solar")
    assert seen(kitchen, "bake,_local:solar")["oven"]["repo"] == "local"
    assert seen(kitchen, "bake,_gas")["oven"]["value"] == "gas"
    assert "also offers `solar`" in kitchen.mlc("lint", "--repo=local", code=1).stdout


@pytest.mark.parametrize(
    ("meta", "message"),
    [
        ({"fatcs": {}}, "unknown key `fatcs`; did you mean `facts`"),
        ({"facts": [1]}, "`facts` must be a mapping"),
        ({"inputs": [1]}, "`inputs` must be a mapping"),
        ({"inputs": {"quiet": {}}}, "`--quiet` is a flag of mlcrun itself"),
        ({"inputs": {"n": {"type": "int", "default": "x"}}}, "`--n` is a whole number"),
        ({"offers": ["wood", "a,b"]}, "`a,b` cannot be offered"),
        ({"sealed": False}, "needs `sealed: true`"),
        ({"offers": None}, "has no `offers: [wood]`"),
        ({"files": {"meta.yaml": "a: b: c"}}, "mapping values are not allowed"),
    ],
)
def test_a_broken_offer_stops_only_those_who_choose_it(kitchen, meta, message):
    folder = offer(kitchen, "wood", **meta)
    error = refusal(kitchen, "bake", "--oven=wood", code=1)
    assert f"{folder}/meta.yaml" in error
    assert message in error
    assert "wood" not in kitchen.run("bake,_gas", "--quiet").stderr


def test_a_users_row_beats_a_longer_one_of_the_script(kitchen):
    rows = {"mem.8,gas,small": {"env": {"N": "own"}}, "mem.4,solar": {"env": {"N": "sun"}}}
    caller(kitchen, variations=rows, tiers=["mem"], reads_env=["N", "M"])
    assert seen(kitchen, "bake,_mem.9,_gas")["env"]["N"] == "own"
    extend(
        kitchen,
        "extends: bake\nvariations:\n  flame: {env: {N: user}}\n  large,solar: {env: {M: 1}}",
    )
    assert seen(kitchen, "bake,_mem.9", "--oven=gas")["env"]["N"] == "user"
    env = seen(kitchen, "bake,_mem.9,_solar,_large")["env"]
    assert (env["N"], env["M"]) == ("sun", "1")
    kitchen.mlc("lint", "--repo=test-repo")


def test_rows_reach_a_script_that_takes_them_from_another(kitchen):
    caller(kitchen, "inner", rows_from=["bake"], tiers=["mem"], reads_env=["N"])
    caller(kitchen, deps=[{"tags": "inner,_mem.96,_gas"}], customize="def run(step): pass")
    extend(kitchen, "extends: bake\nvariations:\n  mem.80,gas: {env: {N: 4}}")
    assert seen(kitchen, "bake")["env"]["N"] == "4"
    kitchen.mlc("lint", "--repo=test-repo")


def test_a_row_names_variations_in_any_letter_case(site):
    site.script("app", sealed=True, variations={"cuda": {}, "big": {}}, new_env_keys=["N"])
    extend(site, "extends: app\nvariations:\n  CUDA,Big: {env: {N: two}}")
    assert site.exports("t,app,_cuda,_big") == {"N": "two"}


def test_a_row_that_nothing_reads_is_named_by_lint_and_the_plan(kitchen):
    caller(kitchen, reads_env=["BATCH"], variations={"x": {"env": {"SIZE": "large", "IDLE": 1}}})
    extend(
        kitchen,
        "extends: bake\nvariations:\n  gas,large:\n    env: {BATHC: 2, BATCH: 2}\n"
        "  large: {env: {size: 2}}",
    )
    message = "the row `gas,large` sets BATHC, which nothing reads"
    plan = kitchen.run("bake,_gas,_x", "--dry_run").stderr
    assert f"rows.yaml: {message}; did you mean `BATCH`?" in plan
    assert "the row `x` sets IDLE" in plan
    assert "nothing reads" not in kitchen.run("bake,_gas").stderr
    findings = kitchen.mlc("lint", "test-repo", code=1).stdout
    assert f"rows.yaml:4: {message}" in findings and "sets size, which" in findings
    assert findings.count("nothing reads") == 3


def test_a_script_that_does_not_say_what_it_reads_is_not_judged(site):
    site.script("old", sealed=True, run="make", variations={"x": {"env": {"CC": "gcc"}}})
    extend(site, "extends: old\nvariations: {y: {env: {CFLAGS: -O2}}}")
    site.mlc("lint", "--repo=test-repo")
    assert "nothing reads" not in site.run("old,_x,_y", "--dry_run").stderr


def test_help_and_completion_show_the_offers(kitchen):
    page = kitchen.run("bake", "--help").stdout
    places = [page.index(t) for t in ("--size=", "Flags of --oven=gas|propane:", "--valve=PATH")]
    assert places == sorted(places)
    assert "One of `dawn`, `noon`" in page.partition("Flags of --oven=solar:")[2]

    def completed(line):
        return kitchen.mlc("completion", f"--line=mlcr {line}").stdout.split()

    assert completed("bake --oven=s") == ["--oven=solar"]
    assert completed("bake --mirror") == ["--mirror_url="]
    assert "bake,_propane" in completed("bake,_p")


def test_a_lock_holds_the_chosen_offer(kitchen):
    caller(kitchen, deps=[])
    kitchen.run("bake,_solar", "--lock=lock.json")
    scripts = json.loads((kitchen.cwd / "lock.json").read_text())["scripts"]
    assert (scripts["solar"]["repo"], "gas" in scripts) == ("test-repo", False)
    kitchen.mlc("replay", "lock.json", "--strict")
    offer(kitchen, "solar", facts={"edited": True})
    stopped = kitchen.mlc("replay", "lock.json", "--strict", code=1)
    assert "`solar` has other files now" in stopped.stderr


def test_a_template_offers_nothing_and_its_copy_offers_its_own_name(kitchen):
    offers = {"template-oven": {"aliases": ["x"], "facts": {"a": 1}}}
    offer(kitchen, "template-oven", tags=["template", "kind-oven", "template-oven"], offers=offers)
    assert "cannot be" in refusal(kitchen, "bake", "--oven=template-oven")
    kitchen.mlc("add", "repo", "./acme")
    made = kitchen.mlc("add", "script", "acme:acme-npu", "--template_tags=template,kind-oven")
    assert "choose it with `--oven=acme-npu`" in made.stderr
    oven = seen(kitchen, "bake,_acme-npu")["oven"]
    assert (oven["folder"], oven["facts"]) == (f"{kitchen.cwd}/acme/script/acme-npu", {"a": 1})
    assert "template" not in (kitchen.cwd / "acme/script/acme-npu/meta.yaml").read_text()
    kitchen.mlc("lint", "--repo=acme")


def test_an_offer_that_is_not_chosen_takes_no_spelling_or_variable_from_others(kitchen):
    caller(kitchen, variations={"v": {"env": {"VALVE": "open"}}})
    offer(kitchen, "gas", inputs={"heat": {"type": "int", "aliases": ["temp"]}})
    offer(kitchen, "wood", inputs={"temp": {}, "logs": {"type": "int", "env": "VALVE"}})
    assert seen(kitchen, "bake,_gas,_v", "--temp=3")["oven"]["inputs"] == {"heat": 3}
    assert "`--logs` is a whole number" in refusal(kitchen, "bake,_wood,_v")


def test_a_refused_request_keeps_an_offers_secret_out_of_its_record(kitchen):
    refusal(kitchen, "bake,_gas", "--oven=solar", "--pin=very-secret")
    written = [path.read_bytes() for path in kitchen.home.rglob("run.json")]
    assert written
    assert not any(b"very-secret" in text for text in written)


def test_an_unreadable_offer_is_named_for_its_variation_and_stops_no_row(kitchen):
    folder = offer(kitchen, "wood", files={"meta.yaml": "a: b: c"})
    extend(kitchen, "extends: bake\nvariations:\n  wood,large: {env: {SIZE: small}}")
    assert f"not read: {folder}/meta.yaml:1" in refusal(kitchen, "bake,_wood")
    kitchen.run("bake,_gas")


def test_a_users_row_for_a_large_number_does_not_refuse_smaller_ones(kitchen):
    caller(kitchen, tiers=["mem"], reads_env=["N"])
    extend(kitchen, "extends: bake\nvariations:\n  mem.96,gas: {env: {N: 16}}")
    assert "N" not in seen(kitchen, "bake,_mem.24,_gas")["env"]
    assert seen(kitchen, "bake,_mem.96,_gas")["env"]["N"] == "16"


def test_a_container_mounts_an_offers_path_and_hides_its_secret(kitchen):
    offer(kitchen, "wood", inputs={"pile": {"type": "path"}, "pin": {"secret": True}})
    (pile := kitchen.root / "elsewhere").mkdir()
    flags = ["--pile=../elsewhere", "--pin=very-secret", "--docker", "--dry_run"]
    env = {"DOCKER_HOST": f"unix://{kitchen.root}/no-daemon"}
    done = kitchen.run("bake,_wood", *flags, env=env)
    assert f"source={pile}" in done.stdout + done.stderr
    assert "very-secret" not in done.stdout + done.stderr
