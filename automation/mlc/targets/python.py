"""Starting one of our modules in a folder of the user's."""

from __future__ import annotations


def module_command(python: str, module: str) -> list[str]:
    """`python -m`, but a `random.py` or `mlc/` in the folder shadows nothing. 3.10 has no `-P`."""
    own_path = "import sys;sys.path[:]=filter(None,sys.path)"
    run = f"import runpy;runpy.run_module('{module}',run_name='__main__')"
    return [python, "-c", f"{own_path};{run}"]
