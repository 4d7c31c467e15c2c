"""Asking uv which files satisfy some requirements, under the user's pip settings.

Most plans load this module and resolve nothing, so `packaging` is imported where it is used.
"""

from __future__ import annotations

import dataclasses
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

from mlc.basics import pythons, uv
from mlc.basics.pinned import are_strings
from mlc.basics.pip_settings import PipSettings
from mlc.errors import Error, StepFailed
from mlc_cache.drafts import scratch_folder
from mlc_cache.urls import file_name, public_url, without_user

if TYPE_CHECKING:
    from collections.abc import Sequence

    import mlc


class Package(TypedDict):
    """A resolved package, as a pin stores it."""

    name: str
    version: str
    file: str
    url: str
    checksum: str
    size: int | None


LOGIN_HINT = "put the index's login in its URL in pip's `index-url`, or in ~/.netrc"
BUILD_HINT = (
    "building from source may need a C++ compiler and Python's headers (`g++` and `python3-dev` on "
    "Debian)"
)
# The first pattern that uv's explanation matches gives the next step.
HINTS = {
    r"\b40[13] (Unauthorized|Forbidden)": LOGIN_HINT,
    r"uv\.toml|Required uv version": "fix that uv.toml, or set UV_NO_CONFIG=1 to go without it",
    r"(?i)invalid peer certificate|SSL_CERT": "set pip's `cert`, or REQUESTS_CA_BUNDLE, to your "
    "site's CA bundle, such as /etc/ssl/certs/ca-certificates.crt",
    r"Failed to build": BUILD_HINT,
    r"No solution found": "check the names and versions, and that your index has them for this "
    "Python; `--adr.python.version=3.12` chooses another Python, and `--python` an environment of "
    "your own",
}
NETWORK_HINT = (
    "check the network, HTTPS_PROXY and pip's `index-url`\n"
    "for a machine with no network, see `mlc export cache --help`"
)

SUPPORTED_TAGS = """
import sys
sys.path.append(sys.argv[1])
from packaging.tags import sys_tags
answer = [str(tag) for tag in sys_tags()]
"""


def parse_toml(content: bytes) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    return dict(tomllib.loads(content.decode()))


class Resolver:
    def __init__(self, step: mlc.Step, python: str, settings: PipSettings) -> None:
        self._step = step
        self._python = python
        self._settings = settings

    def with_page(self, page: str, *, alone: bool = False) -> Resolver:
        """Return a resolver that also reads this page of links; with `alone`, only it, once."""
        settings = dataclasses.replace(
            self._settings, find_links=[*self._settings.find_links, page]
        )
        if alone:
            one_try = {**settings.uv_variables, "UV_HTTP_RETRIES": "0"}
            settings = dataclasses.replace(
                settings, find_links=[page], no_index=True, uv_variables=one_try
            )
        return Resolver(self._step, self._python, settings)

    def resolve(
        self, requirements: list[str], pins: Sequence[str] = (), options: Sequence[str] = ()
    ) -> list[Package]:
        """Resolve the requirements, and choose for each package the best file for this Python."""
        with scratch_folder() as name:
            folder = Path(name).resolve()
            (folder / "wanted.in").write_text("\n".join(requirements), encoding="utf-8")
            (folder / "pins.txt").write_text("\n".join(pins), encoding="utf-8")
            arguments = [
                *("pip", "compile", "--quiet", "wanted.in", "--constraints", "pins.txt"),
                *("--python", self._python, "--output-file", "pylock.toml", *options),
                *(["--no-index"] if self._settings.no_index else []),
            ]
            try:
                uv.run_with_indexes(self._step, arguments, self._settings.uv_environment(), folder)
            except StepFailed as failure:
                others = _unpinned_names(pins, requirements)
                if others and "No solution found" in " ".join(failure.details):
                    packages = self.resolve(requirements, (), options)
                    self._step.note(f"mlcrun's pins conflict with {others}, so they are not used")
                    return packages
                raise _unresolved(requirements, failure.details, self._settings) from failure
            lock = parse_toml((folder / "pylock.toml").read_bytes())
        tags = self.supported_tags()
        return [choose_file(entry, tags, folder) for entry in lock.get("packages", [])]

    def find(self, requirement: str) -> Package | None:
        """Resolve one package without its dependencies, or return None if that fails."""
        try:
            return self.resolve([requirement], options=["--no-deps"])[0]
        except Error:
            return None

    def supported_tags(self) -> list[str]:
        import packaging

        folder = str(Path(packaging.__file__).parent.parent)
        return list(pythons.ask(self._python, SUPPORTED_TAGS, folder, options=("-I", "-S")))


def choose_file(entry: dict[str, Any], tags: list[str], folder: Path) -> Package:
    """The best wheel of a pylock.toml entry, or else its source archive."""
    from packaging.utils import parse_wheel_filename

    ranks = {tag: rank for rank, tag in enumerate(tags)}
    options = []
    for file in filter(None, [*entry.get("wheels", []), entry.get("sdist"), entry.get("archive")]):
        url = file.get("url") or Path(os.path.normpath(folder / file["path"])).as_uri()
        name = file_name(url)
        if not name.endswith(".whl"):
            options.append((len(ranks), url, file))
        elif fitting := [ranks[str(t)] for t in parse_wheel_filename(name)[3] if str(t) in ranks]:
            options.append((min(fitting), url, file))
    if not options:
        raise Error(
            f"`{entry['name']}` has no wheel or source archive for this Python and machine",
            hint="choose another Python with `--adr.python.version=3.12`, or prepare an "
            "environment yourself and give it with `--python`",
        )
    _, url, file = min(options, key=lambda option: option[0])
    hashes = file.get("hashes", {})
    algorithm = next((name for name in ("sha256", "sha512", "md5") if name in hashes), None)
    return {
        "name": entry["name"],
        "version": entry["version"],
        "file": file_name(url),
        "url": without_user(url),
        "checksum": f"{algorithm}:{hashes[algorithm]}" if algorithm else "",
        "size": file.get("size"),
    }


def are_resolved(packages: Any) -> bool:
    """Whether a pin is a list of packages in the form that `choose_file` returns."""
    from packaging.utils import canonicalize_name, parse_wheel_filename
    from packaging.version import Version

    def is_resolved(package: Package) -> bool:
        texts = package["name"], package["version"], package["file"], package["url"]
        if not are_strings(*texts, package["checksum"]):
            return False
        named = (canonicalize_name(package["name"]), Version(package["version"]))
        file = package["file"]
        fits = not file.endswith(".whl") or parse_wheel_filename(file)[:2] == named
        return fits and isinstance(package["size"], int | None)

    return isinstance(packages, list) and all(map(is_resolved, packages))


def read_pins(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def compatible_pins(requirements: list[str], pins: list[str]) -> list[str]:
    """Return the pins that none of the requirements rules out."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    asked = {canonicalize_name(r.name): r.specifier for r in map(Requirement, requirements)}

    def allowed(pin: Requirement) -> bool:
        specifier = asked.get(canonicalize_name(pin.name))
        return specifier is None or all(exact.version in specifier for exact in pin.specifier)

    return [pin for pin in pins if allowed(Requirement(pin))]


def _unpinned_names(pins: Sequence[str], wanted: list[str]) -> str:
    """Name the wanted packages that have no pin. One such as vLLM may conflict with the pins."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    pinned = {canonicalize_name(Requirement(pin).name) for pin in pins}
    others = {canonicalize_name(Requirement(text).name) for text in wanted} - pinned
    return ", ".join(sorted(others)) if pins else ""


def _unresolved(requirements: list[str], details: list[str], settings: PipSettings) -> Error:
    # uv wraps its lines wherever they grow long.
    explanation = " ".join(" ".join(details).split())
    hints = (hint for pattern, hint in HINTS.items() if re.search(pattern, explanation))
    hint = next(hints, "") or _dead_source_hint(explanation, settings) or NETWORK_HINT
    return Error(f"cannot resolve {', '.join(requirements)}", hint=hint, details=details)


def _dead_source_hint(explanation: str, settings: PipSettings) -> str:
    """Name an extra index that did not answer. pip ignores such an index, but uv does not."""
    further = {"extra-index-url": settings.extra_indexes, "find-links": settings.find_links}
    for key, urls in further.items():
        for url in urls:
            if re.search(rf"{re.escape(without_user(url).rstrip('/'))}(?![\w.-])", explanation):
                return (
                    f"uv needs every source to answer, unlike pip, and {public_url(url)} did not\n"
                    f"check the network and HTTPS_PROXY, or take it out of pip's `{key}`; "
                    "`pip config debug` says where that is set"
                )
    return ""
