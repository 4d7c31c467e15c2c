"""Which of the host's paths a container sees, and where.

A path keeps its name wherever it can, so that cache entries, results and messages mean the same
on both sides. One that would hide the image's own files goes under /mlc-mount instead.
"""

from __future__ import annotations

import os

from mlc.errors import Error, UsageError
from mlc.targets.docker.options import Option, bind_option
from mlc_cache.trees import is_within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ASIDE = "/mlc-mount"
MAX_LINK_TARGETS = 64
_IMAGE_TREES = ("/bin", "/etc", "/lib", "/lib32", "/lib64", "/opt/mlcrun", "/sbin", "/usr")
_IMAGE_FOLDERS = ("/", "/opt", "/run", "/var", "/var/lib")
_SCRATCH = ("/tmp", "/var/tmp")
_KERNEL_TREES = ("/dev", "/proc", "/sys")


def belongs_to_image(path: str) -> bool:
    """Whether a path is a system program or a device, for which the container has its own."""
    in_kernel = any(is_within(path, tree) for tree in _KERNEL_TREES)
    in_system = any(is_within(path, tree) for tree in _IMAGE_TREES)
    if in_kernel:
        return not path.startswith("/dev/shm/")
    return path == "/" or (in_system and not {"bin", "sbin"}.isdisjoint(path.split("/")))


def would_hide(path: str) -> bool:
    """Whether a mount at this path would cover files that the image needs."""
    return path in _IMAGE_FOLDERS or any(is_within(path, tree) for tree in _IMAGE_TREES)


class Mounts:
    """The host's paths that a container sees."""

    def __init__(self) -> None:
        self._by_target: dict[str, tuple[str, bool]] = {}
        self.folders_to_make: list[str] = []
        self.same_cwd = False  # whether relative paths mean the same inside

    def share(self, path: str, *, read_only: bool = False, aside: bool = False) -> str:
        """Mount a file or folder, and give its path in the container."""
        path = os.path.abspath(path)
        target = ASIDE + path if aside or would_hide(path) else path
        self.bind(path, target, read_only=read_only)
        return target

    def share_with_links(self, path: str, *, read_only: bool = False) -> str:
        """Also mount what it links to, as a model in a hub's cache does."""
        path = os.path.abspath(path)
        targets = {os.path.realpath(link) for link in [path, *_links_in(path)]} - {path}
        if len(targets) > MAX_LINK_TARGETS:
            targets = {os.path.dirname(target) for target in targets}
        for target in sorted(targets)[:MAX_LINK_TARGETS]:
            if os.path.exists(target) and not belongs_to_image(target):
                self.share(target, read_only=read_only)
        return self.share(path, read_only=read_only)

    def share_data(self, path: str) -> None:
        """Mount read-only what a cache entry points to, such as the user's own data set."""
        path = os.path.normpath(path)
        too_wide = any(is_within(folder, path) for folder in (*_SCRATCH, os.path.expanduser("~")))
        if os.path.exists(path) and not (too_wide or would_hide(path) or belongs_to_image(path)):
            self.share_with_links(path, read_only=True)

    def share_output(self, path: str, *, is_folder: bool) -> str:
        """Mount a place that the run will write, which need not exist yet."""
        path = os.path.abspath(path)
        parent, name = os.path.split(path)
        if is_folder or os.path.isdir(path) or parent == "/":
            return self.share_with_links(path)
        return f"{self.share(parent)}/{name}"

    def bind(self, source: str, target: str, *, read_only: bool = False) -> None:
        earlier = self._by_target.get(target)
        if earlier and earlier[0] == source:
            read_only = read_only and earlier[1]
        self._by_target[target] = (source, read_only)
        if not os.path.exists(source):
            self.folders_to_make.append(source)

    def add_written(self, text: str) -> tuple[str, str]:
        """Add a mount written as HOST:CONTAINER[:ro], and give both paths."""
        parts = text.split(":")
        read_only = parts[-1] == "ro"
        if len(parts) > 1 and parts[-1] in ("ro", "rw"):
            parts.pop()
        if len(parts) > 2 or not parts[0] or (len(parts) == 2 and not parts[1].startswith("/")):
            raise UsageError(
                f"cannot read the mount `{text}`",
                hint="write HOST_PATH:/CONTAINER_PATH, with `:ro` after it for a read-only one",
            )
        source = os.path.abspath(os.path.expanduser(parts[0]))
        if len(parts) == 1:
            return source, self.share(source, read_only=read_only)
        self.bind(source, os.path.normpath(parts[1]), read_only=read_only)
        return source, os.path.normpath(parts[1])

    def make_folders(self) -> None:
        """Make the missing folders, which the engine would refuse or make as root."""
        for folder in self.folders_to_make:
            try:
                os.makedirs(folder, exist_ok=True)
            except OSError as failure:
                raise Error(
                    f"cannot make the folder `{folder}` to mount it: {failure.strerror}",
                    hint="name a place that you can write to",
                ) from None

    def options(self) -> list[Option]:
        """Return an option for each mount that an outer one does not already cover."""
        kept: dict[str, tuple[str, bool]] = {}
        for target, (source, read_only) in sorted(self._by_target.items()):
            outer = max((other for other in kept if is_within(target, other)), key=len, default="")
            if outer:
                outer_source, outer_read_only = kept[outer]
                same_files = outer_source + target[len(outer) :] == source
                if same_files and (read_only or not outer_read_only):
                    continue
            kept[target] = (source, read_only)
        return [bind_option(source, to, read_only=ro) for to, (source, ro) in kept.items()]

    def to_host(self, value: Any) -> Any:
        """Return a result with the container's paths turned back into the host's."""
        if isinstance(value, dict):
            return {key: self.to_host(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.to_host(item) for item in value]
        if isinstance(value, str):
            for target in sorted(self._by_target, key=len, reverse=True):
                if is_within(value, target):
                    return self._by_target[target][0] + value[len(target) :]
        return value


def _links_in(path: str) -> list[str]:
    try:
        with os.scandir(path) as entries:
            return [entry.path for entry in entries if entry.is_symlink()]
    except OSError:
        return []
