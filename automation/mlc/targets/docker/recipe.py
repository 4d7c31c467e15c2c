"""What goes into an image: the Dockerfile, its files, and the digests that name them."""

from __future__ import annotations

import json
import os
import re
import sys
from functools import cached_property

from mlc.catalog.contents import short_digest
from mlc.errors import Error, UsageError
from mlc.resolve.values import strings_in
from mlc.targets.bundle import Bundle, digest_of
from mlc.targets.docker.environment import CA_FILES
from mlc_cache.files import read_bytes, write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.home import Home
    from mlc.targets.docker.settings import DockerSettings

IMAGE_FILES = os.path.join(os.path.dirname(__file__), "image")
CERTIFICATES = "/opt/mlcrun/build/certificates.pem"
MAX_COPIED_BYTES = 1 << 30
_BUILD_SCRIPTS = ("step.sh", "packages.sh", "python.sh", "user.sh")


class ImageRecipe:
    """The Dockerfile and the files from which an image is built."""

    def __init__(
        self, settings: DockerSettings, home: Home, user_settings: dict[str, str], *, is_open: bool
    ) -> None:
        self.home = home
        self.bundle = Bundle()
        self.base_image = settings.base_image
        self.certificates = _certificates(user_settings)
        self.copied, copies = _copied_files(settings.texts("copy_files"))
        # Everything here can change what a script finds in the container.
        self.software = {
            "is_open": is_open,
            "build_env": settings.public_build_env,
            "system_commands": list(map(_with_package_lists, settings.texts("extra_sys_deps"))),
            "system_site_packages": settings.switch("system_site_packages"),
            "copies": copies,
            "final_commands": settings.texts("run_final_cmds"),
        }
        self.user = f"{settings.user_name} {os.getuid()} {os.getgid()}"
        self._template = read_bytes(f"{IMAGE_FILES}/Dockerfile.j2")

    @property
    def written_by_user(self) -> list[str]:
        keys = ("system_commands", "final_commands", "build_env")
        return list(strings_in([self.software[key] for key in keys]))

    def place(self, base_id: str) -> str:
        """Identify the image's software apart from mlcrun, so upgrades keep environments."""
        values = json.dumps([base_id, self.software]).encode()
        return digest_of({"values": values, **self.copied})[:12]

    def digest(self, base_id: str) -> str:
        """Hash all that goes into the image. The template and build scripts are in the bundle."""
        values = [self.place(base_id), self.user, self._mlcrun]
        return short_digest(json.dumps(values).encode() + self.certificates)[:16]

    @property
    def requirements(self) -> str:
        return self._mlcrun.partition("\n")[2]

    @cached_property
    def _mlcrun(self) -> str:
        """The bundle's digest and requirements, kept until a file or a package changes."""
        signs = [
            *((s.st_ctime_ns, s.st_size) for s in map(os.stat, self.bundle.paths.values())),
            *self.bundle.paths,
            *(
                os.stat(f"{folder}/{name}").st_ctime_ns if "mlcrun" in name else name
                for folder in filter(os.path.isdir, sys.path)
                for name in os.listdir(folder)
                if name.endswith((".dist-info", ".egg-info"))
            ),
        ]
        path = f"{self.home.local}/docker/bundles/v1-{short_digest(repr(signs))}.txt"
        if not os.path.exists(path):
            write_atomic(path, f"{self.bundle.digest}\n{self.bundle.requirements}")
        return read_bytes(path).decode()

    def dockerfile(self) -> str:
        import jinja2

        environment = jinja2.Environment(
            trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
        )
        environment.filters.update(json=json.dumps, literal=_literal)
        template = environment.from_string(self._template.decode())
        return template.render(base_image=self.base_image, user=self.user, **self.software)

    def context(self) -> dict[str, bytes]:
        """The files of the build, by name."""
        files = {f"build/{name}": read_bytes(f"{IMAGE_FILES}/{name}") for name in _BUILD_SCRIPTS}
        if self.certificates:
            files["build/certificates.pem"] = self.certificates
        return {
            "Dockerfile": self.dockerfile().encode(),
            **files,
            "libraries/requirements.txt": self.requirements.encode(),
            f"mlcrun/{self.bundle.wheel_name}": self.bundle.wheel(),
            **self.copied,
        }


def _with_package_lists(command: str) -> str:
    """Make a command update apt's lists first, since those in an image are old or absent."""
    installs = re.match(r"\s*(sudo )?apt(-get)? (-y )?install ", command)
    return f"apt-get update && {command}" if installs else command


def _literal(value: str) -> str:
    """Quote a value for ENV so that nothing in it is expanded."""
    return '"' + re.sub(r'([\\"$])', r"\\\1", value) + '"'


def _certificates(settings: dict[str, str]) -> bytes:
    """Read the certificates that the user trusts, leaving out any private key beside them."""
    begin, end = b"-----BEGIN CERTIFICATE-----", b"-----END CERTIFICATE-----"
    paths = {os.path.expanduser(settings[name]) for name in CA_FILES if name in settings}
    blocks = [
        begin + piece.partition(end)[0] + end + b"\n"
        for path in sorted(filter(os.path.isfile, paths))
        for piece in read_bytes(path).split(begin)[1:]
        if end in piece
    ]
    return b"".join(dict.fromkeys(blocks))


def _copied_files(entries: list[str]) -> tuple[dict[str, bytes], list[tuple[str, str]]]:
    """The content of `copy_files`, and the pairs for COPY."""
    paths: dict[str, str] = {}
    copies = []
    for number, entry in enumerate(entries):
        source, _, target = entry.rpartition(":")
        if not source or not target.startswith("/"):
            raise UsageError(
                f"cannot read `{entry}` in `copy_files`", hint="write HOST_PATH:/IMAGE_PATH"
            )
        source = os.path.abspath(os.path.expanduser(source))
        folder = f"files/{number}"
        if os.path.isdir(source):
            found = (f"{parent}/{name}" for parent, _, names in os.walk(source) for name in names)
            paths |= {folder + path[len(source) :]: path for path in filter(os.path.isfile, found)}
            copies.append((f"{folder}/", target))
        elif os.path.isfile(source):
            paths[f"{folder}/{os.path.basename(source)}"] = source
            copies.append((f"{folder}/*", target))
        else:
            raise Error(f"`{source}` in `copy_files` does not exist", hint="check the path")
    if sum(map(os.path.getsize, paths.values())) > MAX_COPIED_BYTES:
        raise Error(
            "`copy_files` names more than 1 GiB", hint="mount data instead, with `--docker_mounts`"
        )
    return {name: read_bytes(path) for name, path in paths.items()}, copies
