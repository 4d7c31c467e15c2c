"""What may follow `--docker_`, or stand under `docker:` in meta.yaml."""

from __future__ import annotations

from mlc import target_table
from mlc.targets.flags import Family, flag_name

PREFIX = target_table.DOCKER.prefix
# It is left out of `pre_run_cmds`: in the container it would update the host's own checkouts.
PULLS_REPOS = "mlc pull repo"

_BUILD = {
    "base_image=IMAGE": "The image to build on",
    "os=NAME": "Choose the base image by distribution (default `ubuntu`)",
    "os_version=VERSION": "That distribution's version",
    "extra_sys_deps=COMMAND": "Shell commands that install further system packages",
    "system_site_packages": "Let mlcrun's Python see the base image's packages",
    "build_env.KEY=VALUE": "Set an environment variable in the image",
    "copy_files=HOST:/IMAGE": "Files to put in the image",
    "run_final_cmds=COMMAND": "Shell commands that end the build",
    "real_run": "Open scripts: run the script itself in the set-up too",
    "skip_mlc_sys_upgrade": "Open scripts: leave `get,sys-utils-mlc` out of the set-up",
    "cache=yes|no": "`no` rebuilds every layer",
    "rebuild": "Build even if the image exists, reusing unchanged layers",
    "image_repo=NAME": "The part of the image's name before the `/`",
    "image_name=NAME": "The part of the image's name after the `/`",
    "image_tag_extra=TEXT": "Text to add to the image's tag",
    "path=PATH": "The folder for the Dockerfile and the build's log",
}
_RUN = {
    "image=IMAGE": "Use this image, which an earlier run built, as it is",
    "push_image": "Push the image to `--docker_image_repo`",
    "user=NAME": "The name that your user has in the container",
    "env.KEY=VALUE": "Set an environment variable in the container",
    "mounts=HOST:/CONTAINER": "Further mounts; `:ro` after one makes it read-only",
    "mount_current_dir=yes|no": "`no` keeps the current folder out of the container",
    "network=NAME": "The network for the build and the run, such as `host`",
    "port_maps=HOST:CONTAINER": "Ports to publish",
    "use_google_dns": "Resolve names with Google's public DNS",
    "shm_size=SIZE": "The size of /dev/shm (default `2g`)",
    "memlock=SIZE": "How much memory may be locked, or `unlimited`",
    "memory=SIZE": "A limit on the container's memory, such as `16g`",
    "all_gpus=yes|no": "Give the container the visible GPUs, or none",
    "num_gpus=N": "Give the container this many GPUs",
    "device=PATH": "Devices to add, such as `/dev/dri`",
    "privileged": "Run a privileged container",
    "use_host_user_id=yes|no": "`no` runs as root",
    "use_host_group_id=yes|no": "`no` runs in root's group",
    "pass_user_group": "Keep your other groups too",
    "extra_run_args=TEXT": "Further options, written as for `docker run`",
    "pre_run_cmds=COMMAND": "Shell commands to run in the container before the request",
    "run_cmd_prefix=COMMAND": "One more such command",
    "skip_run_cmd": "Do not run the request",
    "interactive": "Open a shell after the request (`--docker_it`)",
    "detached": "Start the container and return at once (`--docker_dt`)",
    "keep_detached": "Run the request, and leave the container running",
    "reuse_existing": "Run in a container that was left running, or leave one",
    "run_override": "Run a script that has `docker.run: false`",
}
DOCKER = Family(PREFIX, _BUILD | _RUN, hint="`mlcd --help` lists them")
USAGE = DOCKER.usage
KEYS = DOCKER.meanings
BUILD_KEYS = {flag_name(typed) for typed in _BUILD}  # these matter only while an image is made
SWITCHES = {flag_name(t) for t in _BUILD | _RUN if t.partition("=")[2] in ("", "yes|no")}

SPELLINGS = {
    "dt": "detached",
    "it": "interactive",
    "image_base": "base_image",
    "keep_alive": "keep_detached",
    "pass_user_id": "use_host_user_id",
    "recreate": "rebuild",
    "upload": "push_image",
}
META_ONLY = (
    *("run", "required", "deps", "build_deps", "default_env", "input_mapping", "input_paths"),
    *("skip_input_for_fake_run", "pass_docker_to_script"),
)
OPEN_ONLY = {"real_run", "skip_mlc_sys_upgrade", "deps", "build_deps", "default_env"}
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
