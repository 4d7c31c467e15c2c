"""The entries of earlier releases that still count, although their scripts have been edited.

A script's files are part of its key, so an upgrade would otherwise clone and install everything
again. Take a digest out of the table when an edit makes the entries behind it wrong.
"""

from __future__ import annotations

from mlc.catalog.contents import short_digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.catalog.script import Script

# For each built-in script, the digest that a lock of 0.1.0 gives it.
RELEASED_DIGESTS = {
    "download-and-extract": {"437aba597cb082561894"},
    "download-file": {"3e451d7024267d497b9c"},
    "extract-file": {"ada1b689af50d0bad623"},
    "get-git-repo": {"628df474e6689e732f27"},
    "get-loadgen": {"f001c86d70a3fa086da2"},
    "get-ml-model": {"e2d982484811ac3d2ef0"},
    "get-python-env": {"187056081e9d4122dfd6"},
}


def is_released_version(script: Script, files: dict[str, str]) -> bool:
    """Whether `files`, an entry's digests, are those of this built-in script in a release."""
    if not script.repo.builtin or script.extensions:
        return False
    return short_digest(repr(sorted(files.items()))) in RELEASED_DIGESTS.get(script.alias, ())
