"""The `docker:` keys of a script and the `--docker_*` flags, which win over them."""

from __future__ import annotations

import os
import re

from mlc.errors import UsageError
from mlc.resolve.secret_names import is_secret_key
from mlc.resolve.values import as_list, merge
from mlc.targets.docker.keys import (
    BUILD_KEYS,
    DOCKER,
    KEYS,
    META_ONLY,
    NO_EFFECT,
    OPEN_ONLY,
    PREFIX,
    SPELLINGS,
    SWITCHES,
)
from mlc.targets.flags import Flags, unknown_flag

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from mlc.resolve.values import Data

# distribution: (image, default version)
_DISTRIBUTIONS = {
    "ubuntu": ("ubuntu:{}", "24.04"),
    "debian": ("debian:{}", "12"),
    "rhel": ("registry.access.redhat.com/ubi{}", "9"),
    "rocky": ("rockylinux:{}", "9"),
    "amazonlinux": ("amazonlinux:{}", "2023"),
    "sles": ("registry.suse.com/bci/bci-base:{}", "15.6"),
    "arch": ("archlinux:{}", "latest"),
}
_ADDED_UP = ("device", "extra_run_args", "mounts", "port_maps")
_IMAGE = r"[A-Za-z0-9][A-Za-z0-9_.:/@-]{0,400}"
_NAME_PART = r"[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"


def check_flags(flags: Data, *, strict: bool) -> list[str]:
    """Check the names of `--docker_*` flags. An unknown one is a warning, unless `strict`."""
    warnings = []
    for name in sorted(flags.keys() - {*KEYS, *SPELLINGS, *NO_EFFECT}):
        problem = unknown_flag(PREFIX, name, [*KEYS, *SPELLINGS], DOCKER.hint)
        if strict:
            raise problem
        warnings.append(f"{problem}; {problem.hint}")
    return warnings


def combined_keys(sections: Iterable[Data]) -> Data:
    """Combine several scripts' `docker:` keys. Later ones win, but options and devices add up."""
    keys: Data = {}
    for section in sections:
        written = {key: value for key, value in section.items() if value != ""}
        merge(keys, {k: as_list(v) if k in _ADDED_UP else v for k, v in written.items()})
    return keys


class DockerSettings(Flags):
    """The `--docker_*` flags over a script's `docker:` keys."""

    def __init__(self, meta: Data, flags: Data) -> None:
        super().__init__(PREFIX, _respelled(flags), _respelled(meta), "`docker.{}` in meta.yaml")
        # Choosing a distribution by flag overrides what the script says about its base.
        if "base_image" not in self.given and self.given.keys() & {"os", "os_version"}:
            self.values.pop("base_image", None)
            if self.given.get("os", self.written.get("os")) != self.written.get("os", "ubuntu"):
                self.values["os_version"] = self.given.get("os_version", "")

    def validate(self) -> None:
        """Refuse now what would otherwise be read only after a long build."""
        for key in self.values.keys() & SWITCHES:
            self.switch(key)
        self.repository(self.base_image)

    def image_reference(self, key: str, default: str = "") -> str:
        name = self.text(key, default)
        if name and (not re.fullmatch(_IMAGE, name) or ".." in name):
            raise UsageError(
                f"`{name}` is not the name of an image",
                hint=f"check {self.name_of(key)}; a name looks like `ubuntu:24.04`",
            )
        return name

    @property
    def base_image(self) -> str:
        if name := self.image_reference("base_image"):
            return name
        system = self.text("os", "ubuntu").lower()
        if system not in _DISTRIBUTIONS:
            raise UsageError(
                f"{self.name_of('os')} cannot be `{system}`",
                hint=f"choose from {', '.join(_DISTRIBUTIONS)}, or give `--{PREFIX}base_image`",
            )
        pattern, default = _DISTRIBUTIONS[system]
        return pattern.format(self.image_reference("os_version", default))

    def repository(self, alias: str) -> str:
        name = re.sub(r"[^a-z0-9]+", "-", alias.lower()).strip("-") or "script"
        repo = self.image_reference("image_repo", "localhost/mlcrun")
        whole = f"{repo}/{self.image_reference('image_name', name)}".lower()
        if not re.fullmatch(rf"{_NAME_PART}(:[0-9]+)?(/{_NAME_PART})+", whole):
            raise UsageError(
                f"`{whole}` cannot name an image",
                hint=f"check `--{PREFIX}image_repo` and `--{PREFIX}image_name`; the tag is a "
                f"digest, to which `--{PREFIX}image_tag_extra` adds",
            )
        return whole

    @property
    def user_name(self) -> str:
        name = self.text("user", "mlcuser")
        if not re.fullmatch(r"[a-z_][a-z0-9_-]{0,31}", name):
            raise self.wrong("user", f"is a user's name, not `{name}`", "=mlcuser")
        return name

    @property
    def public_build_env(self) -> dict[str, str]:
        """The part of `build_env` that may be written into the image."""
        values = {k: v for k, v in self.variables("build_env").items() if not is_secret_key(k)}
        for name, value in values.items():
            if not value.isprintable():
                raise self.wrong("build_env", f"needs one line for `{name}`", f".{name}=VALUE")
        return values

    def notes(self, *, is_open: bool) -> list[str]:
        """Return a line for each reason why some given setting has no effect."""
        reasons = {key: NO_EFFECT[key] for key in self.values if key in NO_EFFECT}
        for key in self.written.keys() - {*KEYS, *NO_EFFECT, *META_ONLY}:
            reasons[key] = "mlcrun knows no such key"
        if self.values.get("base_image"):
            for key in self.given.keys() & {"os", "os_version"}:
                reasons[key] = f"`--{PREFIX}base_image` names the base"
        if "image" in self.values:
            for key in self.given.keys() & BUILD_KEYS:
                reasons[key] = f"`--{PREFIX}image` names an image that is built"
        if not is_open:
            for key in self.values.keys() & OPEN_ONLY:
                reasons[key] = "a sealed script's dependencies all run in the container"
        return [
            no_effect([self.name_of(key) for key in sorted(reasons) if reasons[key] == why], why)
            for why in sorted(set(reasons.values()))
        ]

    def build_folder(self, default: str) -> str:
        return os.path.abspath(os.path.expanduser(self.text("path", default)))


def no_effect(names: list[str], reason: str) -> str:
    listed = ", ".join(name.removesuffix(" in meta.yaml") for name in names)
    return f"{listed} {'has' if len(names) == 1 else 'have'} no effect: {reason}"


def _respelled(values: Data) -> Data:
    return {SPELLINGS.get(k, k): v for k, v in values.items() if v is not None and v != ""}
