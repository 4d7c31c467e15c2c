import io
import subprocess
import sys
import zipfile
from importlib.metadata import version

from packaging.requirements import Requirement

from mlc.targets.bundle import Bundle, digest_of, source_files
from tests.site import BIN


def test_the_wheel_holds_every_package_and_the_library():
    bundle = Bundle()
    names = zipfile.ZipFile(io.BytesIO(bundle.wheel())).namelist()
    assert {"mlc/__init__.py", "mlc_cache/files.py", "mlc_mlperf/errors.py"} <= set(names)
    assert "mlc_report/templates/page.html" in names
    assert any(name.startswith("mlc/library/") and name.endswith("meta.yaml") for name in names)
    assert not any("__pycache__" in name for name in names)


def test_an_installed_bundle_packs_the_same_wheel_again(tmp_path):
    bundle, target = Bundle(), tmp_path / "installed"
    wheel = tmp_path / bundle.wheel_name
    wheel.write_bytes(bundle.wheel())
    install = [BIN / "uv", "pip", "install", "--offline", "--no-cache", "--no-deps"]
    subprocess.run([*install, "--python", sys.executable, "--target", target, wheel], check=True)
    code = (
        "import sys, mlc.targets.bundle as b;"
        "assert b.__file__.startswith(sys.argv[1]); sys.stdout.buffer.write(b.Bundle().wheel())"
    )
    again = subprocess.check_output(
        [sys.executable, "-c", code, target], env={"PYTHONPATH": str(target)}
    )
    assert again == wheel.read_bytes()
    assert (target / "bin/mlcr").exists()


def test_pins_follow_dependencies_and_yield_on_a_python_they_do_not_support():
    lines = [Requirement(line) for line in Bundle().requirements.splitlines()]
    (pin,) = [line for line in lines if line.name == "idna"]
    assert str(pin.specifier) == f"=={version('idna')}"
    assert pin.marker.evaluate()
    assert not pin.marker.evaluate({"python_full_version": "3.6.0"})
    assert "pytest" not in {line.name for line in lines}


def test_the_digest_follows_names_and_content():
    digests = {digest_of(files) for files in ({"a": b"1"}, {"b": b"1"}, {"a": b"2"}, {"a1": b""})}
    assert len(digests) == 4


def test_bytecode_and_leftovers_stay_behind(tmp_path):
    for name in ("a/run.sh", "a/run.sh~", "a/.run.sh.swp", "a/__pycache__/x.pyc", "b.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert sorted(source_files(str(tmp_path))) == ["a/run.sh", "b.py"]
