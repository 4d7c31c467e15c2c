"""Finds the image for a job, and makes it only when it is missing."""

from __future__ import annotations

from mlc.errors import Error, UsageError
from mlc.targets.docker.recipe import ImageRecipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from mlc.targets.docker.engine import Engine
    from mlc.targets.docker.job import DockerJob
    from mlc.targets.docker.layout import ContainerLayout
    from mlc.targets.output import Say
    from mlc_cache.locks import FileLock

PLACE_LABEL = "mlcrun.place"


class Image:
    """An image that the engine has."""

    def __init__(self, tag: str, facts: dict[str, Any]) -> None:
        self.tag = tag
        self.id: str = facts["Id"]
        self.place: str = (facts["Config"].get("Labels") or {}).get(PLACE_LABEL, "")
        self.layers = len(facts["RootFS"].get("Layers", ()))


def find_image(engine: Engine, name: str) -> Image | None:
    facts = engine.image(name)
    return Image(name, facts) if facts else None


def recipe_for(job: DockerJob) -> ImageRecipe:
    return ImageRecipe(job.settings, job.home, job.user_settings, is_open=job.is_open)


def tag_for(job: DockerJob, digest: str) -> str:
    extra = job.settings.text("image_tag_extra")
    if not all(character.isalnum() or character in "_.-" for character in extra):
        raise job.settings.wrong("image_tag_extra", f"cannot be `{extra}`", "=-v1.0")
    return f"{job.settings.repository(job.alias)}:{digest}{extra}"


def named_image(engine: Engine, name: str) -> Image:
    image = find_image(engine, name)
    if image is None or not image.place:
        problem = "was not built by mlcrun" if image else "is not on this machine"
        raise Error(
            f"the image `{name}` {problem}",
            hint="leave out `--docker_image` to build one, on top of `--docker_base_image` "
            "if you have a base in mind",
        )
    return image


def built_image(engine: Engine, layout: ContainerLayout, say: Say) -> Image:
    job = layout.job
    recipe = recipe_for(job)
    base = find_image(engine, recipe.base_image) or _pulled(engine, job, recipe.base_image, say)
    tag = tag_for(job, recipe.digest(base.id))
    if not job.rebuild and (image := find_image(engine, tag)):
        return image

    from mlc.targets.docker.build import ImageBuild

    folder = job.settings.build_folder(f"{job.folder}/dockerfiles")
    with turn_to_build(job, say):
        if not job.rebuild and (image := find_image(engine, tag)):
            return image
        _check_online(job, f"the image `{tag}` is not built yet")
        if any(map(job.holds_secret, recipe.written_by_user)):
            raise UsageError(
                "a build command or `build_env` holds a secret, which would stay in the image",
                hint="give it as `--docker_build_env.MY_TOKEN=…`, and write `$MY_TOKEN` instead",
            )
        say(f"building {tag}")
        ImageBuild(recipe, {**job.user_settings, **job.secret_env}, folder).run(
            engine,
            tag,
            labels={PLACE_LABEL: recipe.place(base.id)},
            network=layout.network(engine),
            use_cache=job.settings.switch("cache", True),
            verbose=job.verbose,
            say=say,
            mask=job.mask,
        )
    return named_image(engine, tag)


def turn_to_build(job: DockerJob, say: Say) -> FileLock:
    from functools import cache

    from mlc_cache.locks import FileLock

    say_once, text = cache(say), f"waiting for another run that is building `{job.alias}`'s image"
    return FileLock(f"{job.home.locks}/docker-{job.uid}").acquire(lambda _: say_once(text))


def _pulled(engine: Engine, job: DockerJob, name: str, say: Say) -> Image:
    from mlc.targets.docker.build import pull

    _check_online(job, f"the image `{name}` is not on this machine")
    pull(engine, name, say)
    return Image(name, engine.call("GET", f"/images/{name}/json"))


def _check_online(job: DockerJob, problem: str) -> None:
    if job.offline:
        raise Error(f"{problem}, and `--offline` is set", hint="run once with a network")
