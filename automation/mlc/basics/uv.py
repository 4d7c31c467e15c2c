"""Running uv, with only those of the user's own uv settings that are safe for the job."""

from __future__ import annotations

import os
import subprocess
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from mlc.errors import StepFailed
from mlc.home import Home

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    import mlc

# Where packages come from, and which are allowed. Others, such as UV_OVERRIDE or UV_TORCH_BACKEND,
# are meant for the user's own projects and would change a benchmark's pinned packages.
_FOR_RESOLVING = (
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_EXCLUDE_NEWER"),
    *("UV_HTTP_", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_INSECURE_HOST", "UV_OFFLINE"),
    *("UV_CONFIG_FILE", "UV_NO_CONFIG", "UV_NO_SYSTEM_CONFIG", "UV_CONCURRENT_"),
)
_SHOWN_LINES = 12

# Before Python 3.12, a thread can see sysconfig half loaded, and finding uv reads it.
_FINDING_UV = threading.Lock()


def uv_folder(home: Home) -> Path:
    return Path(home.local, "uv")


def run_with_indexes(
    step: mlc.Step, arguments: Sequence[object], env: Mapping[str, str | None], folder: Path
) -> None:
    """Run uv in `folder`, a scratch one, under the user's and the system's uv.toml."""
    # uv takes the nearest project's settings too, so this empty one hides any in a folder above.
    (folder / "uv.toml").touch()
    _run(step, arguments, {**_without_variables(but=_FOR_RESOLVING), **env}, folder)


def run_offline(step: mlc.Step, arguments: Sequence[object]) -> None:
    """Run uv on files that are already chosen, so that none of its settings may choose again."""
    # Symbolic links into uv's cache would break when `mlc prune cache` empties it.
    link_mode = () if os.environ.get("UV_LINK_MODE") == "symlink" else ("UV_LINK_MODE",)
    env = _without_variables(but=("UV_CONCURRENT_", *link_mode))
    _run(step, ["--no-config", "--offline", *arguments], env, step.work_dir)


def empty_cache(home: Home) -> bool:
    """Delete what uv has unpacked, under its own lock. False if an install is using it."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    argv = [*_command(home), "--no-config", "cache", "clean"]
    done = subprocess.run(argv, env={**env, "UV_LOCK_TIMEOUT": "1"}, capture_output=True)
    return not done.returncode


def _run(
    step: mlc.Step, arguments: Sequence[object], env: Mapping[str, str | None], cwd: Path
) -> None:
    """Run uv. If it fails, its own explanation becomes the error's details."""
    argv = [*_command(Home(str(step.home))), *map(str, arguments)]
    done = step.run(argv, env=env, cwd=cwd, check=False)
    if done.status:
        failure = StepFailed(f"uv ended with status {done.status}", done.status)
        failure.details = [line for line in done.output.splitlines() if line.strip()]
        del failure.details[:-_SHOWN_LINES]
        raise failure


def _command(home: Home) -> list[str]:
    from uv import find_uv_bin

    with _FINDING_UV:
        program = find_uv_bin()
    cache = f"--cache-dir={uv_folder(home)}"
    return [program, cache, "--no-python-downloads", "--color=never", "--no-progress"]


def _without_variables(but: tuple[str, ...]) -> dict[str, None]:
    return {
        name: None for name in os.environ if name.startswith("UV_") and not name.startswith(but)
    }
