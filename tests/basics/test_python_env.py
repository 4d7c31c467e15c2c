import base64
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from mlc.basics import uv
from mlc.basics.pip_settings import read_pip_settings
from mlc.basics.resolver import choose_file, read_pins
from mlc.errors import Error
from mlc.home import Home
from tests.cache.certificates import self_signed
from tests.file_server import FileServer
from tests.package_index import PackageIndex, pinned, wheel
from tests.site import ROOT, reserved_port

SCRIPT = ROOT / "script/get-python-env"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="PyTorch has CPU builds on Linux")


def make_env(site, *flags, **options):
    exports = site.exports("get,python-env", *flags, **options)
    return exports["MLC_PYTHON_BIN_WITH_PATH"], json.loads(exports["MLC_PYTHON_ENV_PACKAGES"])


def evaluate(python, module, expression):
    code = f"import {module}; print({expression})"
    return subprocess.check_output([python, "-c", code], text=True).strip()


@pytest.fixture
def torch_index(index):
    index.add("transformers")
    index.add("nvidia-cublas", pinned("nvidia-cublas"))
    index.add("torch", requires=["nvidia-cublas"])
    return index


def test_pins_hold_transitively_and_environments_share_files(site, server, index):
    index.add("onnx", requires=["protobuf"])
    index.add("protobuf")
    index.add("protobuf", "99")
    site.run("get,python-env", "--sets=export", "--dry_run")
    assert not server.requests
    first, _ = make_env(site)
    second, packages = make_env(site, "--sets=export")
    assert packages == {name: pinned(name) for name in ("numpy", "onnx", "protobuf")}
    assert evaluate(second, "protobuf", "protobuf.__version__") == pinned("protobuf")
    assert len([path for path, _ in server.requests if path.endswith(".whl")]) == 3
    files = [evaluate(python, "numpy", "numpy.__file__") for python in (first, second)]
    assert files[0] != files[1] and os.path.samefile(*files)


def test_an_environment_that_lost_a_package_is_made_again(site, index):
    python, _ = make_env(site)
    (package,) = Path(python).parent.parent.glob("lib/*/site-packages/numpy-*.dist-info")
    shutil.rmtree(package)
    assert "was removed or replaced" in site.run("get,python-env").stderr
    assert "cached  get-python-env" in site.run("get,python-env").stderr


def test_further_packages_win_over_pins_and_telemetry_is_off(site, index):
    index.add("numpy", "1.5")
    index.add("openvino", requires=["openvino-telemetry"])
    index.add("openvino-telemetry")
    python, packages = make_env(site, "--sets=openvino", "--packages=numpy>=1,<2")
    assert packages == {"numpy": "1.5", "openvino": pinned("openvino")}
    assert evaluate(python, "os", "os.environ['ORT_DISABLE_TELEMETRY']") == "1"


def test_a_further_package_that_needs_another_version_than_a_pin_gets_it(site, index):
    index.add("numpy", "1.5")
    index.add("engine", "1", requires=["numpy==1.5"])
    assert make_env(site, "--packages=engine==1")[1] == {"engine": "1", "numpy": "1.5"}


@linux_only
def test_a_cpu_run_takes_the_users_own_cpu_build_first_and_a_gpu_run_does_not(
    site, server, torch_index
):
    name, content = wheel("torch", "2.13.0+cpu")
    (site.root / name).write_bytes(content)
    site.env.update(PIP_FIND_LINKS=str(site.root), MLC_PYTORCH_CPU_INDEX=f"{server.url}/cpu")
    assert make_env(site, "--sets=pytorch")[1]["torch"] == "2.13.0+cpu"
    assert make_env(site, "--sets=pytorch", "--device=cuda")[1]["torch"] == "2.13.0"
    assert not server.asked("/cpu/torch/")


@linux_only
def test_then_pytorchs_cpu_index_which_supplies_nothing_else(site, server, torch_index):
    cpu_index = PackageIndex(server, "/cpu")
    path = cpu_index.add("torch", "2.13.0+cpu", requires=["numpy"])
    cpu_index.add("numpy")
    python, _ = make_env(site, "--sets=pytorch", env={"MLC_PYTORCH_CPU_INDEX": cpu_index.url})
    assert evaluate(python, "torch", "torch.__version__") == "2.13.0+cpu"
    assert len(server.asked(path)) == 1 and not server.asked("/cpu/numpy/")


@linux_only
def test_then_the_usual_build_with_its_size(site, server, torch_index):
    site.env["MLC_PYTORCH_CPU_INDEX"] = f"{server.url}/cpu"
    assert (
        "PyPI's takes about 2.8 GB"
        in site.run("get,python-env", "--sets=pytorch", "--dry_run").stdout
    )
    result = site.run("get,python-env", "--sets=pytorch")
    assert re.search(r"no CPU build of PyTorch.*\d", result.stderr) and server.asked("/cpu/torch/")


@linux_only
def test_a_cpu_build_that_is_supplied_after_a_failed_run_is_taken(site, server, torch_index):
    del server.files[torch_index.add("torch", requires=["nvidia-cublas"])]
    site.run("get,python-env", "--sets=pytorch", code=1)
    torch_index.add("torch", "2.13.0+cpu")
    assert make_env(site, "--sets=pytorch")[1]["torch"] == "2.13.0+cpu"


def test_an_index_with_a_login_named_in_pip_conf(site, server, index):
    server.authorization = f"Basic {base64.b64encode(b'me:s3cr3t/x').decode()}"
    conf = site.root / "pip.conf"
    conf.write_text(f"[global]\nindex-url = {index.url.replace('://', '://me:s3cr3t%2Fx@')}")
    _, packages = make_env(site, env={"PIP_CONFIG_FILE": str(conf), "PIP_INDEX_URL": ""})
    assert list(packages) == ["numpy"]
    assert not any(p.is_file() and b"s3cr3t" in p.read_bytes() for p in site.home.rglob("*"))


def test_an_index_with_a_login_named_in_uvs_own_variables(site, server, index):
    server.authorization = f"Basic {base64.b64encode(b'me:s3cr3t').decode()}"
    assert "~/.netrc" in site.run("get,python-env", code=1).stderr
    login = index.url.replace("://", "://me:s3cr3t@")
    env = {"PIP_INDEX_URL": "", "UV_DEFAULT_INDEX": f"ours={login}"}
    assert list(make_env(site, env=env)[1]) == ["numpy"]
    assert not any(p.is_file() and b"s3cr3t" in p.read_bytes() for p in site.home.rglob("*"))


def test_the_users_uv_toml_names_the_index_and_a_broken_one_is_named(site, index):
    settings = site.root / "config/uv/uv.toml"
    settings.parent.mkdir(parents=True)
    site.env["XDG_CONFIG_HOME"] = str(site.root / "config")
    settings.write_text("no toml")
    assert "UV_NO_CONFIG=1" in site.run("get,python-env", code=1).stderr
    settings.write_text(f'index-url = "{index.url}"')
    assert list(make_env(site, env={"PIP_INDEX_URL": ""})[1]) == ["numpy"]


def test_uv_settings_for_the_users_own_projects_change_nothing(site, index):
    index.add("numpy", "1.5")
    (site.root / "pyproject.toml").write_text('[tool.uv]\nrequired-version = "==0.5.0"')
    (site.root / "override.txt").write_text("numpy==1.5")
    env = {
        "TMPDIR": str(site.root),
        "UV_OVERRIDE": str(site.root / "override.txt"),
        "UV_VENV_SEED": "1",
        "UV_NO_CACHE": "1",
        "UV_LINK_MODE": "symlink",
    }
    python, packages = make_env(site, env=env)
    assert packages == {"numpy": pinned("numpy")}
    assert uv.empty_cache(Home(str(site.home))) and not (site.home / "local/uv/files").exists()
    assert evaluate(python, "numpy", "numpy.__version__") == pinned("numpy")


def test_a_missing_folder_as_the_index_is_not_replaced_by_pypi(site, index):
    env = {"PIP_INDEX_URL": str(site.root / "unmounted")}
    assert "cannot resolve numpy" in site.run("get,python-env", "--offline", env=env, code=1).stderr


def test_pips_certificate_serves_uv_from_any_folder(site):
    with FileServer(self_signed(site.cwd)) as server:
        index = PackageIndex(server)
        index.add("numpy")
        site.env.update(index.environment(), PIP_RETRIES="0")
        assert "your site's CA bundle" in site.run("get,python-env", code=1).stderr
        assert list(make_env(site, env={"PIP_CERT": "cert.pem"})[1]) == ["numpy"]
        trusting = {"PIP_TRUSTED_HOST": f"127.0.0.1:{server.server_port}"}
        index.add("extra", "1")
        assert "extra" in make_env(site, "--packages=extra", env=trusting)[1]


def test_pips_proxy_carries_both_the_choice_and_the_downloads(site, server, index):
    with FileServer() as proxy:
        proxy.files = {server.url + path: content for path, content in server.files.items()}
        env = {"PIP_PROXY": proxy.url, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        assert list(make_env(site, env=env)[1]) == ["numpy"]
    assert not server.requests


@pytest.mark.parametrize("key", ["extra-index-url", "find-links"])
def test_a_further_source_that_is_dead_is_named_with_its_setting(site, index, key):
    variable = f"PIP_{key.upper().replace('-', '_')}"
    with reserved_port() as port:
        url = f"http://127.0.0.1:{port}/simple"
        env = {variable: url.replace("://", "://me:s3cr3t@"), "PIP_RETRIES": "0"}
        said = site.run("get,python-env", env=env, code=1).stderr
    assert f"{url} did not" in said and f"out of pip's `{key}`" in said and "s3cr3t" not in said


def test_what_cannot_be_resolved_is_named(site, index):
    result = site.run("get,python-env", "--packages=absent==1", code=1)
    assert "cannot resolve" in result.stderr and "absent" in result.stderr
    assert "not a requirement" in site.run("get,python-env", "--packages=-r x", code=2).stderr


def test_the_users_python_is_checked_and_left_alone(site, server, index):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", site.cwd / "mine"], check=True)
    packages = next(site.cwd.glob("mine/lib/*/site-packages"))
    stderr = site.run("get,python-env", "--sets=image", "--python=mine", code=1).stderr
    assert "pip install numpy pillow opencv-python-headless" in stderr
    assert os.listdir(packages) == [] and not server.requests
    zipfile.ZipFile(BytesIO(wheel("numpy", "1.0")[1])).extractall(packages)
    python = str(site.cwd / "mine/bin/python3")
    assert make_env(site, "--python=mine") == (python, {"numpy": "1.0"})
    zipfile.ZipFile(BytesIO(wheel("mlcommons-loadgen", "5.0.17")[1])).extractall(packages)
    assert "mlcommons-loadgen" in make_env(site, "--python=mine")[1]

    before = sorted(packages.rglob("*"))
    index.add("mlcommons-loadgen", "6.0.17", module="mlperf_loadgen")
    own, other = (
        site.exports("get,loadgen", f"--version={version}", "--python=mine")
        for version in ("5.0.17", "6.0.17")
    )
    assert own["MLC_MLPERF_LOADGEN_PYTHONPATH"] == ""
    assert Path(other["MLC_MLPERF_LOADGEN_PYTHONPATH"], "mlperf_loadgen.py").exists()
    assert sorted(packages.rglob("*")) == before


def test_loadgen_is_built_where_it_has_no_wheel(site, index):
    index.add_source("mlcommons-loadgen", "5.0.17", module="mlperf_loadgen")
    site.script(
        "user",
        run="""python -c 'import mlperf_loadgen as m; print(m.__version__)' > "$TRACE" """,
        deps=[{"tags": "get,loadgen", "version": "5.0.17"}],
    )
    site.run("t,user")
    assert site.trace() == ["5.0.17"]
    code = """
        import sys
        def run(step):
            step.run([sys.executable, "-c", "import mlperf_loadgen"])
    """
    deps = [{"tags": "get,loadgen", "version": "5.0.17"}]
    site.script("sealed", customize=code, sealed=True, deps=deps)
    site.run("t,sealed")


def test_a_folder_of_wheels_serves_offline(site, server, index):
    name, content = wheel("numpy", pinned("numpy"))
    (site.root / name).write_bytes(content)
    env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(site.root)}
    assert list(make_env(site, "--offline", env=env)[1]) == ["numpy"] and not server.requests


def test_pip_settings_in_pips_order(tmp_path):
    (tmp_path / ".pip").mkdir()
    (tmp_path / "wheels").mkdir()
    text = (
        "[install]\nindex_url = http://install/\n[global]\nindex-url = http://global/\n"
        f"cert = /ca.pem\nfind-links =\n  {tmp_path}/wheels\n  {tmp_path}/gone\nproxy = http://file/"
    )
    (tmp_path / ".pip/pip.conf").write_text(text, encoding="utf-8-sig", newline="\r\n")
    settings = read_pip_settings({"HOME": str(tmp_path), "PIP_PROXY": "http://env/"})
    assert settings.index == "http://install/"
    assert settings.find_links == [(tmp_path / "wheels").as_uri()]
    assert settings.network == {"cert": "/ca.pem", "proxy": "http://env/"}
    assert settings.uv_environment()["SSL_CERT_FILE"] == "/ca.pem"


def test_pips_settings_join_uvs_own(tmp_path):
    env = {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_EXTRA_INDEX_URL": "http://pips/",
        "UV_INDEX": "mine=http://uvs/",
        "PIP_DEFAULT_TIMEOUT": "90.5",
        "PIP_RETRIES": "7",
        "UV_HTTP_RETRIES": "1",
        "PIP_CERT": str(tmp_path),
        "PIP_PROXY": "http://proxy/",
    }
    assert read_pip_settings(env).uv_environment() == {
        "UV_INDEX": "mine=http://uvs/ http://pips/",
        "UV_INDEX_STRATEGY": "unsafe-best-match",
        "UV_HTTP_TIMEOUT": "91",
        "UV_HTTP_RETRIES": "1",
        "SSL_CERT_DIR": str(tmp_path),
        **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY"], "http://proxy/"),
        **dict.fromkeys(["NO_PROXY", "no_proxy"]),
    }
    with pytest.raises(Error, match="`timeout` setting is `long`"):
        read_pip_settings({**env, "PIP_TIMEOUT": "long"})


def test_the_most_specific_wheel_is_chosen(tmp_path):
    names = [
        "a-1-py3-none-any.whl",
        "a-1-cp312-cp312-linux_x86_64.whl",
        "a-1-cp312-cp312-win32.whl",
    ]
    entry = {"name": "a", "version": "1", "wheels": [{"path": name} for name in names]}
    entry["sdist"] = {"path": "a-1.tar.gz"}
    assert (
        choose_file(entry, ["cp312-cp312-linux_x86_64", "py3-none-any"], tmp_path)["file"]
        == names[1]
    )
    assert choose_file(entry, ["other"], tmp_path)["file"] == "a-1.tar.gz"


@pytest.mark.parametrize("python", ["3.10", "3.11", "3.12", "3.13"])
def test_every_set_is_pinned(python):
    pins = [Requirement(line) for line in read_pins(SCRIPT / f"pins/{python}.txt")]
    assert all(re.fullmatch(r"==[\w.]+", str(pin.specifier)) for pin in pins)
    sets = json.loads((SCRIPT / "sets.json").read_text())
    assert {member["name"] for members in sets.values() for member in members} <= {
        p.name for p in pins
    }
