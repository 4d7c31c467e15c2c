"""MLCommons' checker, taken from a clone of their repository."""

import subprocess

from mlc_mlperf.rounds import load_round


def export_checker(repository, version, folder):
    """File by file, since `git archive` fails in a clone that lacks some large file."""
    revision = load_round(version).checker.revision

    def git(*arguments):
        return subprocess.check_output(["git", "-C", repository, *arguments])

    for name in git("ls-tree", "-r", "--name-only", revision, "tools/submission").decode().split():
        if name.endswith((".py", "checksums.json")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(git("cat-file", "blob", f"{revision}:{name}"))
    return folder
