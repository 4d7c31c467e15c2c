"""The mlcrun that is running, packed for another machine or an image.

It is read from the files in use, so an editable checkout and an installed wheel give the same
bundle, and nothing is fetched from an index or a clone.
"""

from __future__ import annotations

import hashlib
import io
import os
from functools import cached_property

import mlc
import mlc_cache
from mlc.errors import Error
from mlc_cache.files import read_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from importlib.metadata import Distribution

NAME = "mlcrun"
_WHEEL = "Wheel-Version: 1.0\nGenerator: mlcrun\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


class Bundle:
    """The running mlcrun as a wheel and a requirements file.

    Install it with `pip install -r REQUIREMENTS`, then `pip install --no-deps WHEEL`.
    """

    wheel_name = f"{NAME}-{mlc.__version__}-py3-none-any.whl"

    @cached_property
    def paths(self) -> dict[str, str]:
        """Where each file is here, by its path in the wheel."""
        engine = os.path.dirname(mlc.__file__)
        packages = os.path.dirname(engine)
        folders = {
            "mlc": engine,
            "mlc_cache": os.path.dirname(mlc_cache.__file__),
            "mlc_mlperf": f"{packages}/mlc_mlperf",
            "mlc_report": f"{packages}/mlc_report",
        }
        if not os.path.isdir(f"{engine}/library"):
            folders["mlc/library"] = f"{os.path.dirname(packages)}/script"
        return {
            f"{prefix}/{name}": f"{folder}/{name}"
            for prefix, folder in folders.items()
            for name in source_files(folder)
        }

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The content of each file, by its path in the wheel."""
        return {name: read_bytes(self.paths[name]) for name in sorted(self.paths)}

    @cached_property
    def digest(self) -> str:
        """A hash of the files' names and contents. It leaves out the requirements."""
        return digest_of(self.files)

    @cached_property
    def requirements(self) -> str:
        """A requirements file that pins each library to the version in use here.

        A pin holds only for the Pythons which that version supports. On any other, the declared
        range decides.
        """
        lines = [*(_distribution().requires or []), *sorted(_pins())]
        return "".join(f"{line}\n" for line in lines)

    def wheel(self) -> bytes:
        """Build the wheel. The same files always give the same bytes."""
        import base64
        import zipfile

        info = f"{NAME}-{mlc.__version__}.dist-info"
        members = {**self.files, **{f"{info}/{k}": v.encode() for k, v in _metadata().items()}}
        record = ""
        for name, data in members.items():
            checksum = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
            record += f'"{name}",sha256={checksum.decode()},{len(data)}\n'
        members[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, data in members.items():
                member = zipfile.ZipInfo(name)  # dated 1980
                member.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
                archive.writestr(member, data, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()


def source_files(folder: str, prefix: str = "") -> Iterator[str]:
    """Relative paths of the files under `folder`, without bytecode or editors' leftovers."""
    with os.scandir(f"{folder}/{prefix}") as listing:
        items = [item for item in listing if item.name[0] != "." and item.name != "__pycache__"]
    for item in items:
        if item.is_dir(follow_symlinks=False):
            yield from source_files(folder, f"{prefix}{item.name}/")
        elif item.is_file() and not item.name.endswith((".pyc", "~")):
            yield prefix + item.name


def digest_of(files: dict[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(b"%b\0%d\0" % (os.fsencode(name), len(files[name])))
        digest.update(files[name])
    return digest.hexdigest()


def _distribution() -> Distribution:
    from importlib.metadata import PackageNotFoundError, distribution

    try:
        return distribution(NAME)
    except PackageNotFoundError:
        raise Error(
            "this mlcrun is not installed, so its requirements are unknown",
            hint="run it through `./mlc`, or install it with `pip install -e .` in the checkout",
        ) from None


def _metadata() -> dict[str, str]:
    installed = _distribution()
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {NAME}",
        f"Version: {mlc.__version__}",
        f"Requires-Python: {installed.metadata['Requires-Python']}",
        *(f"Requires-Dist: {line}" for line in installed.requires or []),
    ]
    commands = sorted(f"{point.name} = {point.value}" for point in installed.entry_points)
    return {
        "METADATA": "\n".join([*fields, ""]),
        "WHEEL": _WHEEL,
        "entry_points.txt": "\n".join(["[console_scripts]", *commands, ""]),
    }


def libraries(markers: dict[str, str]) -> Iterator[tuple[str, Distribution | None]]:
    """Each library that mlcrun needs, directly or not, and what is installed here for it.

    `markers` says how the Python that they are for differs from this one.
    """
    from importlib.metadata import distributions

    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    waiting, seen = list(_distribution().requires or []), set()
    while waiting:
        wanted = Requirement(waiting.pop())
        name = canonicalize_name(wanted.name)
        if name in seen or (wanted.marker and not wanted.marker.evaluate({"extra": "", **markers})):
            continue
        seen.add(name)
        installed = next(iter(distributions(name=name)), None)
        waiting += (installed and installed.requires) or []
        yield name, installed


def _pins() -> Iterator[str]:
    from packaging.specifiers import SpecifierSet

    for name, installed in libraries({}):
        # No index has a local version, such as a distribution's own build.
        if installed is None or "+" in installed.version:
            continue
        pythons = SpecifierSet(",".join(installed.metadata.get_all("Requires-Python", [])))
        limits = sorted(f'python_full_version {s.operator} "{s.version}"' for s in pythons)
        marker = f"; {' and '.join(limits)}" if limits else ""
        yield f"{name}=={installed.version}{marker}"
