"""What `mlcd --dry_run` shows, and what it refuses, with no engine."""

import json
import shlex

import pytest

SEALED = "def run(step):\n    return {}\n"


def shown(site, *flags, **options):
    result = site.mlc("docker", "script", *flags, "--dry_run", "-j", **options)
    facts = json.loads(result.stdout)["docker"]
    return facts["dockerfile"], shlex.split(facts["command"].replace("\\\n", "")), result.stderr


def values(words, option):
    return [words[index + 1] for index, word in enumerate(words) if word == option]


def test_layers_go_from_the_stable_to_the_changing(site):
    site.script("a", run="true", docker={"os_version": "22.04", "extra_sys_deps": "get cmake"})
    out = site.mlc("t,a", "--dry_run", "--docker_run_final_cmds=last", command="mlcd").stdout
    parts = ["FROM ubuntu:22.04", "packages.sh", "get cmake", "requirements.txt", "COPY mlcrun/"]
    places = [out.index(part) for part in [*parts, '"last"', "docker run", "--tags=t,a"]]
    assert places == sorted(places)
    assert not (site.home / "local/docker/homes").exists()


def test_flags_beat_variations_which_beat_the_script(site):
    big = {"docker": {"shm_size": "32gb", "base_image": "big:1", "port_maps": ["80:80"]}}
    site.script("a", run="true", docker={"shm_size": "1g"}, variations={"big": big})
    dockerfile, words, _ = shown(site, "t,a,_big", "--docker_memlock=1m", "--docker_network=host")
    assert dockerfile.startswith("FROM big:1\n")
    assert values(words, "--shm-size") == ["32gb"]
    assert values(words, "--publish") == ["80:80"]
    assert values(words, "--ulimit") == ["memlock=1048576"]
    assert values(words, "--network") == ["host"]
    assert "--privileged" not in words and "--gpus" not in words
    dockerfile, words, _ = shown(site, "t,a,_big", "--docker_os=debian", "--docker_shm_size=3g")
    assert dockerfile.startswith("FROM debian:12\n")
    assert values(words, "--shm-size") == ["3g"]


def test_a_sealed_request_takes_its_dependencies_settings(site):
    keys = {"base_image": "vendor:1", "shm_size": "8g"}
    site.script("inner", customize=SEALED, sealed=True, docker=keys)
    deps = [{"tags": "t,inner"}]
    site.script("a", customize=SEALED, sealed=True, deps=deps, docker={"shm_size": "4g"})
    dockerfile, words, _ = shown(site, "t,a")
    assert dockerfile.startswith("FROM vendor:1\n")
    assert values(words, "--shm-size") == ["4g"]
    assert not any("user.sh" in line and "sudo" in line for line in dockerfile.splitlines())


def test_cuda_gets_the_visible_gpus(site):
    inputs = {"device": {"choices": ["cpu", "cuda"], "default": "cpu", "env": "MLC_DEVICE"}}
    site.script("a", customize=SEALED, sealed=True, inputs=inputs)

    def gpus(*flags, **env):
        return values(shown(site, "t,a", *flags, env=env)[1], "--gpus")

    assert gpus() == []
    assert gpus("--device=CUDA") == ["all"]
    assert gpus("--device=cuda", CUDA_VISIBLE_DEVICES="1,3") == ['"device=1,3"']
    assert gpus("--docker_num_gpus=1", CUDA_VISIBLE_DEVICES="1,3") == ['"device=1"']
    assert gpus("--device=cuda", "--docker_all_gpus=no") == []


def test_settings_without_effect_are_named(site):
    site.script("a", run="true", docker={"mlc_repo": "x@y", "pre_run_cmds": ["mlc pull repo"]})
    _, words, err = shown(site, "t,a", "--docker_noregenerate", "--docker_netwrk=host")
    assert "warning: there is no flag `--docker_netwrk`; did you mean `--docker_network`" in err
    assert "`docker.mlc_repo` has no effect" in err
    assert "`--docker_noregenerate` has no effect" in err
    assert "`mlc pull repo`" in err and not any("pull" in word for word in words)


def test_text_stays_text(site):
    site.script("a", run="true", input_mapping={"text": "MLC_TEXT"})
    text = "a 'b' $(c) \"d\"\nFROM e"
    flags = [f"--text={text}", f"--docker_extra_sys_deps={text}", "--docker_build_env.A=$B\\"]
    dockerfile, words, _ = shown(site, "t,a", *flags, "--docker_pre_run_cmds=true")
    assert f"--text={text}" in words
    assert json.dumps(text) in dockerfile and "\nFROM e" not in dockerfile
    assert 'ENV A="\\$B\\\\"\n' in dockerfile


def test_pip_settings_travel_and_secrets_are_masked(site):
    site.script("a", run="true", deps=[{"tags": "detect,os"}])
    (site.root / "wheels").mkdir()
    config = site.root / "pip.conf"
    lines = ["[global]", "index-url = https://me:pa55word@index.test/simple", "find-links ="]
    config.write_text("\r\n".join([*lines, f"  {site.root}/wheels"]), encoding="utf-8-sig")
    env = {"PIP_CONFIG_FILE": str(config), "PIP_INDEX_URL": "", "PIP_FIND_LINKS": ""}
    env |= {"HF_TOKEN": "hf_s3cr3t_one", "https_proxy": "http://proxy.test:3128"}
    dockerfile, words, _ = shown(site, "t,a", "--gh_token=gh_s3cr3t_two", env=env)
    variables = dict(item.split("=", 1) for item in values(words, "--env"))
    assert variables["PIP_INDEX_URL"].endswith("@index.test/simple")
    assert variables["PIP_FIND_LINKS"] == f"/mlc-mount{site.root}/wheels"
    assert variables["https_proxy"] == "http://proxy.test:3128"
    assert "HF_TOKEN" in variables
    everything = dockerfile + " ".join(words)
    assert "s3cr3t" not in everything and "pa55word" not in everything


def test_a_script_that_does_not_run_in_docker_ends_early(site):
    site.script("a", run='echo ran >> "$TRACE"', docker={"run": False})
    assert "--docker_run_override" in site.mlc("docker", "script", "t,a").stderr
    assert site.trace() == []
    assert (
        "no Docker daemon"
        in site.mlc("t,a", "--docker_run_override", command="mlcd", code=1).stderr
    )


def test_a_script_can_take_docker_into_its_own_hands(site):
    mapping, keys = {"docker": "MLC_USE_DOCKER"}, {"pass_docker_to_script": True}
    site.script("a", run='echo "$MLC_USE_DOCKER" >> "$TRACE"', input_mapping=mapping, docker=keys)
    site.mlc("docker", "script", "t,a")
    assert site.trace() == ["True"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--docker_bas_image=x", "did you mean `--docker_base_image`"),
        ("--docker_base_image=a\nRUN_b", "is not the name of an image"),
        ("--docker_base_image", "needs one value"),
        ("--docker_cache=maybe", "is yes or no"),
        ("--docker_shm_size=lots", "--shm-size"),
        ("--docker_os=beos", "choose from ubuntu"),
        ("--docker_it --docker_dt", "exclude each other"),
        ("--docker_push_image", "needs a place to push to"),
    ],
)
def test_bad_flags_are_refused_before_the_engine_is_asked(site, flags, message):
    assert message in site.mlc("docker", "script", "detect,os", *flags.split(" "), code=2).stderr


def test_no_daemon(site):
    err = site.mlc("docker", "script", "detect,os", code=1).stderr
    assert f"no Docker daemon answers at `{site.env['DOCKER_HOST']}`" in err
    assert "comes from DOCKER_HOST" in err and "hint: start Docker" in err


def test_help_lists_the_flags(site):
    assert "--docker_base_image" in site.mlc("--help", command="mlcd").stdout


@pytest.mark.parametrize(
    ("host", "said"),
    [
        ("unix://{}/none.sock", "no Docker daemon answers"),
        ("http+unix://{}/none.sock", "\n  No such file or directory\n"),
        ("ssh://127.0.0.1", "`mlcrd`"),
    ],
)
def test_a_useless_address_is_reported_before_anything_runs_on_the_host(site, host, said):
    site.script("model", run='echo ran >> "$TRACE"')
    site.script("a", run="true", docker={"deps": [{"tags": "t,model"}]})
    env = {"DOCKER_HOST": host.format(site.root)}
    assert said in site.mlc("t,a", command="mlcd", env=env, code=1).stderr
    assert site.trace() == []


def test_an_open_script_gets_gpus_by_the_flag_alone(site):
    site.script("a", run="true")
    (site.root / "docker-config").mkdir()
    (site.root / "docker-config/config.json").write_text('{"proxies": null}')
    assert values(shown(site, "t,a", "--device=cuda:0")[1], "--gpus") == ["all"]


def test_a_bad_image_name_and_an_export_from_a_container_are_refused(site):
    named = site.mlc("detect,os", "--docker_image_name=a:b", command="mlcd", code=2)
    assert "cannot name an image" in named.stderr
    export = site.mlc("export", "cache", "a.tar", "--tags=detect,os", "--docker", code=2)
    assert "--from_lock" in export.stderr


@pytest.mark.parametrize(
    ("meta", "flags", "granted", "warned"),
    [
        ({}, [], False, True),
        ({}, ["--docker_privileged"], True, False),
        ({}, ["--docker_privileged=no"], False, False),
        ({}, ["--docker_extra_run_args=--privileged"], True, False),
        ({}, ["--env.MLC_DOCKER_PRIVILEGED_MODE=no"], False, False),
        ({"privileged": True}, [], True, False),
    ],
)
def test_privileges_that_are_asked_for_and_left_out_are_named(site, meta, flags, granted, warned):
    site.script("a", run="true", default_env={"MLC_DOCKER_PRIVILEGED_MODE": True}, docker=meta)
    _, words, said = shown(site, "t,a", *flags)
    assert ("--privileged" in words, "`--docker_privileged` grants it" in said) == (granted, warned)


def test_a_dry_run_runs_no_dependency_on_the_host(site):
    site.script("model", run='echo ran >> "$TRACE"')
    deps = [{"tags": "t,model"}]
    site.script("a", run="true", docker={"deps": deps, "build_deps": deps})
    shown(site, "t,a")
    assert site.trace() == []


def test_privileges_that_a_calling_script_asks_for_are_named(site):
    hook = """
        import mlc
        def preprocess(i):
            request = {"action": "docker", "automation": "script", "tags": "t,a", "dry_run": True}
            return mlc.access({**request, "env": i["env"]})
    """
    site.script("a", run="true")
    site.script("app", customize=hook, default_env={"MLC_DOCKER_PRIVILEGED_MODE": True})
    assert "`--docker_privileged` grants it" in site.run("t,app").stderr
