"""What the container for a job looks like: its mounts, variables, options and command."""

from __future__ import annotations

import json
import os

from mlc.catalog.contents import short_digest
from mlc.catalog.repos import load_repos
from mlc.errors import UsageError
from mlc.resolve.flags import parse_flags, to_flags
from mlc.run.secrets import INPUT_FILE_VARIABLE
from mlc.targets.docker import environment
from mlc.targets.docker.gpus import gpu_options
from mlc.targets.docker.keys import PULLS_REPOS
from mlc.targets.docker.mounts import Mounts
from mlc.targets.docker.options import Option, parse_run_arguments, size_in_bytes, to_config
from mlc.targets.docker.paths import PathRewriter, fill_mounts
from mlc.targets.shell_commands import pre_run_script
from mlc_cache.files import write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.resolve.values import Data
    from mlc.targets.docker.engine import Engine
    from mlc.targets.docker.job import DockerJob

MLCR = "/opt/mlcrun/bin/mlcr"


class ContainerLayout:
    """A container's mounts, variables, options and command. Only `prepare` writes to disk."""

    def __init__(self, job: DockerJob) -> None:
        self.job = job
        self.settings = settings = job.settings
        self.mounts = mounts = Mounts()
        self.home = mounts.share_with_links(job.home.root)
        mounts.share_with_links(job.home.local)
        if self.home != job.home.root:
            raise UsageError(
                f"the home `{job.home.root}` would hide a folder of the container's own",
                hint="set MLC_REPOS to a folder outside /usr, /etc and /lib",
            )
        for repo in load_repos(job.home):
            if not repo.builtin:
                mounts.bind(repo.path, repo.path)
        for path in job.reused_paths:
            mounts.share_data(path)
        self.workdir = "/tmp"
        if settings.switch("mount_current_dir", True) and os.getcwd() != "/":
            self.workdir = mounts.share(os.getcwd())
        mounts.same_cwd = self.workdir == os.getcwd()
        self.request = PathRewriter(job.meta, mounts).rewrite(job.flags)
        if job.exports:
            self.request["env"] = {**job.exports, **self.request.get("env", {})}
        self.request.pop("dry_run", None)
        for key, path in fill_mounts(
            settings.texts("mounts", commas=True), job.env, mounts
        ).items():
            if job.is_open:
                self.request["env"] = {**self.request.get("env", {}), key: path}
        self.env = {
            **environment.for_container(job.user_settings, mounts),
            **job.secret_env,
            **settings.variables("env"),
        }
        self._files: dict[str, str] = {}
        self._input_secrets: dict[str, str] = {}
        self._extra = parse_run_arguments(" ".join(settings.texts("extra_run_args")))
        to_config(self.options(None, ""))  # so that a bad value is refused before a long build

    def options(self, engine: Engine | None, place: str) -> list[Option]:
        settings = self.settings
        extra = dict(self._extra)
        options = [
            ("label", f"mlcrun.script={self.job.alias}"),
            *self._identity(rootless=bool(engine and engine.rootless)),
            ("workdir", self.workdir),
            *(("env", f"{name}={value}") for name, value in self._variables(place).items()),
            *self.mounts.options(),
            *gpu_options(settings, cuda=self.job.cuda, podman=bool(engine and engine.podman)),
            *(("device", name) for name in settings.texts("device", commas=True)),
            *(("publish", ports) for ports in settings.texts("port_maps", commas=True)),
            *self._limits(),
        ]
        if network := self.network(engine):
            options.append(("network", network))
        if "uts" not in extra and not network.startswith("container:"):
            options.append(("hostname", os.uname().nodename))
        if settings.switch("use_google_dns"):
            options += [("dns", "8.8.8.8"), ("dns", "8.8.4.4")]
        if settings.switch("privileged"):
            options.append(("privileged", ""))
        if engine and engine.podman:
            options.append(("security-opt", "label=disable"))  # or SELinux denies the mounts
        # What the user gave by its own flag comes last, and so wins over a script's options.
        own = [(name, value) for name, value in options if self._is_flagged(name, value)]
        return [option for option in options if option not in own] + self._extra + own

    def _is_flagged(self, name: str, value: str) -> bool:
        key = "memlock" if value.startswith("memlock=") else name.replace("-", "_")
        return key in ("shm_size", "memlock", "memory", "network") and key in self.settings.given

    def network(self, engine: Engine | None) -> str:
        """Return the network to name. An engine with no bridge has to use the host's."""
        named = self.settings.text("network") or dict(self._extra).get("network", "")
        return named or ("host" if engine and not engine.has_bridge else "")

    def _identity(self, *, rootless: bool) -> list[Option]:
        if rootless:  # there, root in the container is the host user
            return [("user", "0:0")]
        user = os.getuid() if self.settings.switch("use_host_user_id", True) else 0
        group = os.getgid() if self.settings.switch("use_host_group_id", True) else 0
        others = {os.getgid(), *os.getgroups()} if self.settings.switch("pass_user_group") else ()
        return [("user", f"{user}:{group}"), *(("group-add", str(n)) for n in sorted(others))]

    def _variables(self, place: str) -> dict[str, str]:
        return {
            "MLC_REPOS": self.home,
            "MLC_PLACE": place,
            "MLC_HOST_NAME": os.environ.get("MLC_HOST_NAME") or os.uname().nodename,
            "HOME": self.user_home(place),
            "USER": self.settings.user_name,
            "PYTHONUNBUFFERED": "1",
            **(
                {INPUT_FILE_VARIABLE: json.dumps(self._input_secrets)}
                if self._input_secrets
                else {}
            ),
            **self.env,
        }

    def user_home(self, place: str) -> str:
        """Return $HOME in the container. It is kept, so that what tools cache there is reused."""
        return f"{self.home}/local/docker/homes/{place}"

    def _limits(self) -> list[Option]:
        limits = [("shm-size", self.settings.text("shm_size", "2g"))]
        if memory := self.settings.text("memory"):
            limits += [("memory", memory), ("memory-swap", memory)]
        if memlock := self.settings.text("memlock"):
            try:
                size = -1 if memlock.lower() == "unlimited" else size_in_bytes(memlock)
            except ValueError:
                problem = f"is a size or `unlimited`, not `{memlock}`"
                raise self.settings.wrong("memlock", problem, "=8g") from None
            limits.append(("ulimit", f"memlock={size}"))
        return limits

    def command(self, request: Data, *, shell: bool) -> list[str]:
        settings = self.settings
        before = [*settings.texts("pre_run_cmds"), *settings.texts("run_cmd_prefix")]
        before = [text for text in before if text.strip() != PULLS_REPOS]
        run = [] if settings.switch("skip_run_cmd") else self.arguments(request)
        if run and not before and not shell:
            return run
        # The request stays in the arguments, where the shell does not read it.
        script = " && ".join([pre_run_script(before), '"$@"' if shell else 'exec "$@"'])
        if shell:  # a trap keeps Ctrl-C during the request from ending the shell that follows
            script = f"trap : INT; {script}; command -v bash >/dev/null && exec bash -i; exec sh -i"
        return ["sh", "-c", script, "sh", *run]

    def arguments(self, request: Data) -> list[str]:
        """Return `mlcr` and its flags. Values that no flag can hold go in an input file."""
        flags, rest = _split_by_form(request)
        if rest:
            stored = self.job.secrets.to_references(rest)
            self._input_secrets |= self.job.secrets.values_for(stored)
            text = json.dumps(stored, default=str)
            path = f"{self.home}/local/docker/inputs/{short_digest(text)}.json"
            self._files[path] = text
            flags["mlc_input_file"] = path
        return [MLCR, *to_flags(flags)]

    def prepare(self, place: str) -> None:
        """Make the folders and files that the container expects."""
        self.mounts.folders_to_make.append(self.user_home(place))
        self.mounts.make_folders()
        for path, text in self._files.items():
            write_atomic(path, text)


def _split_by_form(request: Data) -> tuple[Data, Data]:
    flags: Data = {}
    rest: Data = {}
    for key, value in request.items():
        if key in ("env", "const") and isinstance(value, dict):
            parts = zip((flags, rest), _split_by_form(value), strict=True)
            for side, part in parts:
                side.update({key: part} if part else {})
        elif value is not None:
            (flags if _fits_a_flag(key, value) else rest)[key] = value
    return flags, rest


def _fits_a_flag(key: str, value: object) -> bool:
    try:
        return parse_flags(to_flags({key: value}))[1] == {key: value}
    except UsageError:
        return False
