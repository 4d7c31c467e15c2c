"""The default image of `--run_code`, with a script in place of the container engine."""

import pytest

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.scoring.program_check import PASSED
from mlc_mlperf.scoring.programs import DEFAULT_IMAGE, Sandbox

ENGINE = f"""#!/bin/sh
cd "${{0%/*}}"
echo "$1" >> calls
case $1 in
  image) test -f built ;;
  build) test ! -f offline || {{ echo no network; exit 1; }}; cat "$3/Dockerfile" > built ;;
  run) cat > /dev/null; exit {PASSED} ;;
esac
"""


@pytest.fixture
def engine(tmp_path, monkeypatch):
    (tmp_path / "docker").write_text(ENGINE)
    (tmp_path / "docker").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    return tmp_path


def test_it_is_built_once_with_numpy_and_never_for_another_image(engine):
    for image in ("mine", DEFAULT_IMAGE, DEFAULT_IMAGE):
        Sandbox(image).check()
    assert (engine / "calls").read_text().split() == [
        "run",
        "image",
        "build",
        "run",
        "image",
        "run",
    ]
    assert "numpy==" in (engine / "built").read_text()


def test_a_failed_build_shows_its_cause_and_the_other_way(engine):
    (engine / "offline").touch()
    with pytest.raises(MlperfError, match="cannot build the image") as caught:
        Sandbox(DEFAULT_IMAGE).check()
    assert caught.value.details == ["no network"] and "--code_image" in caught.value.hint
