"""Which GPUs a container gets."""

from __future__ import annotations

import os

from mlc.errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mlc.targets.docker.options import Option
    from mlc.targets.docker.settings import DockerSettings


def gpu_options(settings: DockerSettings, *, cuda: bool, podman: bool) -> list[Option]:
    """Return the options that give a container its GPUs.

    `cuda` says that the request's device is a GPU. `--docker_all_gpus` overrides it.
    """
    count = settings.count("num_gpus")
    if not count and not settings.switch("all_gpus", cuda):
        return []
    chosen = _visible()
    if count and chosen and len(chosen) < count:
        raise Error(
            f"{count} GPUs were asked for, but CUDA_VISIBLE_DEVICES names {len(chosen)}",
            hint="lower `--docker_num_gpus`, or widen CUDA_VISIBLE_DEVICES",
        )
    if count:
        chosen = chosen[:count]
    if podman:  # it ignores `--gpus` in Docker's API, and knows GPUs as CDI devices
        names = chosen or ([str(index) for index in range(count)] if count else ["all"])
        return [("device", f"nvidia.com/gpu={name}") for name in names]
    return [("gpus", f'"device={",".join(chosen)}"' if chosen else str(count or "all"))]


def _visible() -> list[str]:
    """Return the GPUs of CUDA_VISIBLE_DEVICES. In the container they are numbered from 0."""
    selection = os.environ.get("CUDA_VISIBLE_DEVICES")
    if selection is None:
        return []
    names = []
    for name in map(str.strip, selection.split(",")):
        if not (name.isdecimal() or name.startswith(("GPU-", "MIG-"))):
            break  # as CUDA does
        names.append(name)
    if not names:
        raise Error(
            f"the request needs a GPU, but CUDA_VISIBLE_DEVICES is `{selection}`, which hides all",
            hint="unset it, or list GPUs in it, such as `0,1`",
        )
    if all(name.isdecimal() for name in names):
        return names
    from mlc.gpus import survey

    # CUDA takes the start of a UUID, but the container toolkit needs all of it.
    return [gpu.uuid for gpu in survey().gpus] or names
