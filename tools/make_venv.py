"""Make or update the checkout's .venv from a lock file: `make_venv.py LOCK STAMP`."""

import compileall
import fcntl
import os
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"


def pip_command() -> list[str]:
    """Debian and Ubuntu package `ensurepip` apart, but their pip can fill an environment too."""
    python = VENV / "bin/python"
    has_ensurepip = find_spec("ensurepip") is not None
    if not has_ensurepip and find_spec("pip") is None:
        sys.exit(
            f"error: {sys.executable} has neither `ensurepip` nor `pip`\n"
            "hint: install your system's python3-venv package, or name another with PYTHON=…"
        )
    # A .venv that the user made has no stamp, and keeps its packages.
    moved = any(not stamp.read_text().endswith(f" {ROOT}") for stamp in VENV.glob("*.stamp"))
    if moved or not python.exists():
        venv.create(VENV, clear=True, symlinks=True)
    if has_ensurepip:
        subprocess.run([python, "-Im", "ensurepip", "--default-pip"], stdout=subprocess.DEVNULL)
        return [str(python), "-m", "pip"]
    import pip

    return [str(python), os.path.dirname(pip.__file__)]


def main(lock: str, stamp: str) -> None:
    # Two first runs may start together.
    fcntl.flock(os.open(ROOT, os.O_RDONLY), fcntl.LOCK_EX)
    stamp_file = VENV / f"{lock}.stamp"
    if (VENV / "bin/python").exists() and stamp_file.exists() and stamp_file.read_text() == stamp:
        return
    print(f"setting up {VENV} from {lock}; this happens once", flush=True)
    install = [*pip_command(), "install", "-qq", "--disable-pip-version-check", "--no-deps"]
    install += ["--requirement", str(ROOT / lock), "--editable", str(ROOT)]
    if "dev" in lock:  # Compiling it all would triple the time, and the tests import a small part.
        install.append("--no-compile")
    # NVIDIA's images, for one, set constraints that contradict the lock.
    env = {**os.environ, "PIP_USER": "no", "PIP_CONSTRAINT": os.devnull}
    if subprocess.call(install, env=env):
        sys.exit(
            "error: pip could not install mlcrun's dependencies\n"
            "hint: mend what it reports above, such as the network or a proxy, and run this again"
            f"\nhint: to start afresh, delete {VENV}"
        )
    # Where PYTHONDONTWRITEBYTECODE is set, every command would otherwise compile anew.
    for folder in ("automation", "cache", "script"):
        compileall.compile_dir(ROOT / folder, quiet=2)
    stamp_file.write_text(stamp)


if __name__ == "__main__":
    main(*sys.argv[1:])
