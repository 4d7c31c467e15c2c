"""Installing resolved packages from downloaded files alone, so that it also works offline."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from mlc.basics import pinned, uv
from mlc.basics.pip_settings import read_pip_settings
from mlc.basics.remote import RemoteFile, download_all, join_inside, not_stored, planned_downloads
from mlc.basics.resolver import (
    BUILD_HINT,
    LOGIN_HINT,
    Package,
    Resolver,
    are_resolved,
    compatible_pins,
    parse_toml,
)
from mlc.catalog.contents import short_digest
from mlc.errors import Error, StepFailed
from mlc.home import Home
from mlc_cache.errors import CacheError
from mlc_cache.urls import local_path

if TYPE_CHECKING:
    import mlc

PYTORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"
DEFAULT_BUILD_REQUIREMENTS = ["setuptools"]


class Wheels:
    """Resolves, downloads and installs a set of packages for the Python of `get,python3`."""

    def __init__(self, step: mlc.Step, purpose: str, pins: list[str], variant: str = "") -> None:
        self.step = step
        self.python = step.env["MLC_PYTHON_BIN_WITH_PATH"]
        self.settings = read_pip_settings()
        self.resolver = Resolver(step, self.python, self.settings)
        self._pins = pins
        minor = step.env["MLC_PYTHON_MINOR_VERSION"]
        self._target = f"Python 3.{minor} on {step.env['MLC_PYTHON_PLATFORM']}"
        self._pin_name = f"packages of {purpose} for {self._target}"
        self._basis = short_digest("\n".join([variant, *pins]))

    def known(self) -> list[Package] | None:
        """The packages, if they were resolved before or a lock gives them."""
        return self._known(self._pin_name)

    def missing(self, packages: list[Package]) -> list[tuple[str, int | None]]:
        for_builds = [
            tool
            for source in _sources(packages)
            for tool in self._known(self._build_pin(source)) or []
        ]
        files = {package["file"]: _remote(package) for package in packages + for_builds}
        return planned_downloads(self.step, list(files.values()))

    def pin(self, resolve: Callable[[], list[Package]]) -> list[Package]:
        packages = self._pin(self._pin_name, resolve)
        self._check_fit(packages)
        return packages

    def find_torch_build(
        self, requirement: str, companions: Iterable[str] = ()
    ) -> tuple[Package | None, Resolver]:
        """A build such as `+cpu`, from the user's indexes or else PyTorch's, and its resolver.

        `companions` are packages that it needs, and that only the same index has.
        """
        found = self.resolver.find(requirement)
        cpu_index = os.environ.get("MLC_PYTORCH_CPU_INDEX", PYTORCH_CPU_INDEX).rstrip("/")
        if found or self.settings.no_index or not cpu_index:
            return found, self.resolver
        build = requirement.rpartition("+")[2]
        index = cpu_index if build == "cpu" else f"{cpu_index.rpartition('/')[0]}/{build}"
        # Only these pages of that index are used: every other package keeps its usual index.
        found = self.resolver.with_page(f"{index}/torch/", alone=True).find(requirement)
        resolver = self.resolver
        for name in ["torch", *companions] if found else []:
            resolver = resolver.with_page(f"{index}/{name}/")
        return found, resolver

    def install_alone(self, requirement: str, folder: Path) -> None:
        """Put one package, without its dependencies, in a folder of its own."""
        packages = self.pin(lambda: self.resolver.resolve([requirement], options=["--no-deps"]))
        self.install(packages, "--python", self.python, "--target", folder)

    def install(self, packages: list[Package], *destination: object) -> None:
        """Download and install. `destination` is uv's `--python PYTHON` or `--target FOLDER`."""
        paths = self._download("packages", packages)
        folders = [path.parent for path in paths]
        for source in _sources(packages):
            tools = self._build_tools(source, paths[packages.index(source)])
            folders += [path.parent for path in self._download("build tools", tools)]
        arguments = [
            *("pip", "install", "--no-index", "--no-deps"),
            *destination,
            *(f"--find-links={folder.as_uri()}" for folder in dict.fromkeys(folders)),
            *(f"{package['name']}=={package['version']}" for package in packages),
        ]
        with self.step.progress("install", len(packages), unit="packages") as bar:
            try:
                uv.run_offline(self.step, arguments)
            except StepFailed as failure:
                if _sources(packages) and "build" in "\n".join(failure.details):
                    built = ", ".join(source["name"] for source in _sources(packages))
                    failure.hint = f"{built} has no wheel here; {BUILD_HINT}"
                raise
            bar.update(len(packages))

    def _build_tools(self, source: Package, archive: Path) -> list[Package]:
        def resolve() -> list[Package]:
            wanted = build_requirements(archive)
            pins = compatible_pins(wanted, self._pins)
            return self.resolver.resolve(wanted, pins, ["--only-binary=:all:"])

        return self._pin(self._build_pin(source), resolve)

    def _known(self, name: str) -> list[Package] | None:
        packages: list[Package] | None = pinned.checked_pin(
            self.step, name, self._basis, are_resolved
        )
        return packages

    def _pin(self, name: str, resolve: Callable[[], list[Package]]) -> list[Package]:
        # If some pinned files are not downloaded yet, resolve again under the present settings.
        stale = bool(self.missing(self._known(name) or []))
        local = self.settings.is_local
        return self.step.pin(name, resolve, basis=self._basis, local=local, stale=stale)

    def _build_pin(self, source: Package) -> str:
        return f"packages that build {source['file']} for {self._target}"

    def _download(self, label: str, packages: list[Package]) -> list[Path]:
        files = [_remote(package) for package in packages]
        try:
            return self._download_files(label, files)
        except CacheError as failure:
            # A lock or an earlier run may name an index that this machine cannot use.
            self.step.log(f"{failure}; looking for the same files on this machine's indexes")
            lacking = not_stored(self.step, files)
            moved = [
                self._on_present_index(p) if _remote(p) in lacking else _remote(p) for p in packages
            ]
            if moved == files:
                if getattr(failure, "status", 0) == HTTPStatus.UNAUTHORIZED:
                    failure.hint = LOGIN_HINT
                raise
            return self._download_files(label, moved)

    def _on_present_index(self, package: Package) -> RemoteFile:
        wanted = f"{package['name']}=={package['version']}"
        is_own_build = package["name"] == "torch" and "+" in wanted
        found = self.find_torch_build(wanted)[0] if is_own_build else self.resolver.find(wanted)
        if found and found["file"] == package["file"]:
            return _remote({**package, "url": found["url"]})
        return _remote(package)

    def _download_files(self, label: str, files: list[RemoteFile]) -> list[Path]:
        folder = uv.uv_folder(Home(str(self.step.home))) / "files"

        # uv's cache is keyed on a file's path, so a fixed path lets environments share it.
        def place(file: RemoteFile) -> Path:
            return join_inside(folder / short_digest(file.checksum or file.urls[0]), file.name)

        settings = self.settings
        return download_all(self.step, label, files, place, settings.headers_for, settings.network)

    def _check_fit(self, packages: list[Package]) -> None:
        from packaging.utils import parse_wheel_filename

        supported = set(self.resolver.supported_tags())
        unfit = [
            name
            for name in (package["file"] for package in packages)
            if name.endswith(".whl")
            and supported.isdisjoint(map(str, parse_wheel_filename(name)[3]))
        ]
        if unfit:
            raise Error(
                f"some pinned wheels were chosen for another system than `{self.python}` runs on",
                details=unfit,
                hint="add `--renew` to choose again, or export from a system like this one",
            )


def build_requirements(archive: Path) -> list[str]:
    """Read the build requirements from a source archive's pyproject.toml."""
    import tarfile
    import zipfile

    def is_project_file(name: str) -> bool:
        return name.partition("/")[2] == "pyproject.toml"

    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            texts = [zipped.read(name) for name in filter(is_project_file, zipped.namelist())]
    else:
        with tarfile.open(archive) as tar:
            members = [tar.extractfile(name) for name in filter(is_project_file, tar.getnames())]
            texts = [member.read() for member in members if member]
    project = parse_toml(texts[0]) if texts else {}
    return list(project.get("build-system", {}).get("requires", DEFAULT_BUILD_REQUIREMENTS))


def _sources(packages: list[Package]) -> list[Package]:
    return [package for package in packages if not package["file"].endswith(".whl")]


def _remote(package: Package) -> RemoteFile:
    size = package["size"]
    if size is None and os.path.isfile(path := local_path(package["url"]) or ""):
        size = os.path.getsize(path)
    return RemoteFile(package["file"], [package["url"]], package["checksum"], size)
