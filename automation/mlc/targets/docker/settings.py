"""The `docker:` keys of a script and the `--docker_*` flags, which win over them."""

from __future__ import annotations

import os
import re

from mlc.errors import UsageError, did_you_mean
from mlc.resolve.values import as_list, is_false, is_true, split_commas
from mlc.run.secrets import is_secret_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data

PREFIX = "docker_"

# Each can be a flag or a key in meta.yaml. Help and validation both come from here.
KEYS = {
    "base_image": "The image to build on",
    "os": "Choose the base image by distribution (default `ubuntu`)",
    "os_version": "That distribution's version",
    "extra_sys_deps": "A shell command that installs further system packages",
    "system_site_packages": "Let mlcrun's Python see the base image's packages",
    "build_env": "`--docker_build_env.KEY=VALUE` sets a variable in the image",
    "copy_files": "Files to put in the image, each as HOST_PATH:/IMAGE_PATH",
    "run_final_cmds": "Shell commands that end the build",
    "user": "The name that your user has in the image",
    "real_run": "Community scripts: run the script itself in the set-up too",
    "skip_mlc_sys_upgrade": "Community scripts: leave `get,sys-utils-mlc` out of the set-up",
    "cache": "`no` rebuilds every layer",
    "rebuild": "Build even if the image exists, reusing unchanged layers",
    "image": "Use this image, which an earlier run built, as it is",
    "image_repo": "The part of the image's name before the `/`",
    "image_name": "The part of the image's name after the `/`",
    "image_tag_extra": "Text to add to the image's tag",
    "push_image": "Push the image to `--docker_image_repo`",
    "path": "The folder for the Dockerfile and the build's log",
    "env": "`--docker_env.KEY=VALUE` sets a variable in the container",
    "mounts": "Further mounts, each as HOST_PATH:/CONTAINER_PATH[:ro]",
    "mount_current_dir": "`no` keeps the current folder out of the container",
    "network": "The network for the build and the run, such as `host`",
    "port_maps": "Ports to publish, each as HOST:CONTAINER",
    "use_google_dns": "Resolve names with Google's public DNS",
    "shm_size": "The size of /dev/shm (default `2g`)",
    "memlock": "How much memory may be locked: a size, or `unlimited`",
    "memory": "A limit on the container's memory, such as `16g`",
    "all_gpus": "Give the container the visible GPUs, or with `no` none",
    "num_gpus": "Give the container this many GPUs",
    "device": "Devices to add, such as `/dev/dri`",
    "privileged": "Run a privileged container",
    "use_host_user_id": "`no` runs as root",
    "use_host_group_id": "`no` runs in root's group",
    "pass_user_group": "Keep your other groups too",
    "extra_run_args": "Further options, written as for `docker run`",
    "pre_run_cmds": "Shell commands to run before the request",
    "run_cmd_prefix": "One more such command",
    "skip_run_cmd": "Do not run the request",
    "interactive": "Open a shell after the request (`--docker_it`)",
    "detached": "Start the container and return at once (`--docker_dt`)",
    "keep_detached": "Run the request, and leave the container running",
    "reuse_existing": "Run in a container that was left running, or leave one",
    "run_override": "Run a script that has `docker.run: false`",
}
# What only matters while an image is made.
BUILD_KEYS = (
    *("base_image", "os", "os_version", "extra_sys_deps", "system_site_packages", "build_env"),
    *("copy_files", "run_final_cmds", "real_run", "skip_mlc_sys_upgrade", "cache", "rebuild"),
    *("image_repo", "image_name", "image_tag_extra", "path"),
)
SPELLINGS = {
    "dt": "detached",
    "it": "interactive",
    "image_base": "base_image",
    "keep_alive": "keep_detached",
    "pass_user_id": "use_host_user_id",
    "recreate": "rebuild",
    "upload": "push_image",
}
_META_ONLY = (
    *("run", "required", "deps", "build_deps", "default_env", "input_mapping", "input_paths"),
    *("skip_input_for_fake_run", "pass_docker_to_script"),
)
_SWITCHES = {
    *("cache", "rebuild", "real_run", "skip_mlc_sys_upgrade", "system_site_packages", "all_gpus"),
    *("push_image", "privileged", "use_google_dns", "skip_run_cmd", "run_override"),
}
_COMMUNITY_ONLY = {"real_run", "skip_mlc_sys_upgrade", "deps", "build_deps", "default_env"}
_MOUNTED = "the container uses the repos that are registered on the host"
NO_EFFECT = {
    **dict.fromkeys(("mlc_repo", "mlc_repo_branch", "mlc_repo_flags", "mlc_repo_path"), _MOUNTED),
    **dict.fromkeys(("mlc_repos", "host_mlc_repos", "copy_mlc_repos", "not_pull_update"), _MOUNTED),
    "gh_token": "the build clones nothing; `--gh_token` reaches the script",
    "image_tag": "the tag is a digest of what went into the image",
    "noregenerate": "the Dockerfile is only made again when something changed",
    "split_mlc_run_cmd": "each dependency has its own cache entry in the home",
    "fake_run_deps": "the set-up always runs the dependencies",
    "run_deps": "`docker.deps` run on the host",
    "add_quotes_to_keys": "values reach the container as they are",
}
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
_IMAGE = r"[A-Za-z0-9][A-Za-z0-9_.:/@-]{0,400}"
_NAME_PART = r"[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"


def split_request(request: Data) -> tuple[Data, Data]:
    """The `--docker_*` flags without their prefix, and the request that runs in the container."""
    flags = {key[len(PREFIX) :]: value for key, value in request.items() if key.startswith(PREFIX)}
    rest = {k: v for k, v in request.items() if k != "docker" and not k.startswith(PREFIX)}
    return flags, rest


def check_flags(flags: Data, *, strict: bool) -> list[str]:
    """An unknown flag is an error for a sealed script, and a warning for an open one."""
    warnings = []
    for name in sorted(flags.keys() - {*KEYS, *SPELLINGS, *NO_EFFECT}):
        problem = f"there is no flag `--{PREFIX}{name}`"
        hint = did_you_mean(name, [*KEYS, *SPELLINGS], f"--{PREFIX}") or "`mlcd --help` lists them"
        if strict:
            raise UsageError(problem, hint=hint)
        warnings.append(f"{problem}; {hint}")
    return warnings


class Settings:
    def __init__(self, meta: Data, flags: Data) -> None:
        self.meta = _respelled(meta)
        self.flags = _respelled(flags)
        self._values = {**self.meta, **self.flags}
        # Choosing a distribution by flag overrides what the script says about its base.
        if "base_image" not in self.flags and self.flags.keys() & {"os", "os_version"}:
            self._values.pop("base_image", None)
            if self.flags.get("os", self.meta.get("os")) != self.meta.get("os", "ubuntu"):
                self._values["os_version"] = self.flags.get("os_version", "")

    def validate(self) -> None:
        """Refuse now what would otherwise be read only after a long build."""
        for key in self._values.keys() & _SWITCHES:
            self.switch(key)
        self.repository(self.base_image)

    def text(self, key: str, default: str = "") -> str:
        value = self._values.get(key, "")
        if isinstance(value, bool | dict | list):
            raise UsageError(
                f"{self.name_of(key)} needs one value", hint=f"write `--{PREFIX}{key}=VALUE`"
            )
        return str(value) or default

    def switch(self, key: str, default: bool = False) -> bool:
        value = self._values.get(key, default)
        if not is_true(value) and not is_false(value):
            raise UsageError(f"{self.name_of(key)} is yes or no, not `{value}`")
        return is_true(value)

    def items(self, key: str, *, commas: bool = False) -> list[str]:
        """The script's items, then the user's. With `commas`, plain text may hold several."""
        items = [*as_list(self.meta.get(key)), *as_list(self.flags.get(key))]
        if any(isinstance(item, bool | dict | list) for item in items):
            raise UsageError(
                f"{self.name_of(key)} needs text", hint=f"write `--{PREFIX}{key},=ONE,TWO`"
            )
        parts = (split_commas(item) if commas else [str(item)] for item in items)
        return [part for some in parts for part in some if part.strip()]

    def variables(self, key: str) -> dict[str, str]:
        tables: list[Data] = [self.meta.get(key, {}), self.flags.get(key, {})]
        if not all(isinstance(table, dict) for table in tables):
            raise UsageError(
                f"{self.name_of(key)} needs a name", hint=f"write `--{PREFIX}{key}.KEY=VALUE`"
            )
        values = {str(name): str(value) for table in tables for name, value in table.items()}
        for name in values:
            if not (name.isidentifier() and name.isascii()):
                raise UsageError(f"`{name}` in {self.name_of(key)} cannot name a variable")
        return values

    def name_of(self, key: str) -> str:
        return f"`--{PREFIX}{key}`" if key in self.flags else f"`docker.{key}` in meta.yaml"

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
            raise UsageError(f"{self.name_of('user')} is a user's name, not `{name}`")
        return name

    @property
    def public_build_env(self) -> dict[str, str]:
        """The part of `build_env` that may be written into the image."""
        values = {k: v for k, v in self.variables("build_env").items() if not is_secret_key(k)}
        for name, value in values.items():
            if not value.isprintable():
                raise UsageError(f"`{name}` in {self.name_of('build_env')} must be one line")
        return values

    def notes(self, *, community: bool) -> list[str]:
        """A line for each reason that some given setting has no effect."""
        reasons = {key: NO_EFFECT[key] for key in self._values if key in NO_EFFECT}
        for key in self.meta.keys() - {*KEYS, *NO_EFFECT, *_META_ONLY}:
            reasons[key] = "mlc knows no such key"
        if self._values.get("base_image"):
            for key in self.flags.keys() & {"os", "os_version"}:
                reasons[key] = f"`--{PREFIX}base_image` names the base"
        if "image" in self._values:
            for key in self.flags.keys() & set(BUILD_KEYS):
                reasons[key] = f"`--{PREFIX}image` names an image that is built"
        if not community:
            for key in self._values.keys() & _COMMUNITY_ONLY:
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
