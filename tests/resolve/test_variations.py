import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.errors import Error
from mlc.resolve.recipe import Recipe, Scope
from mlc.resolve.tags import parse_tags


def resolve(tags, variations, request=None, **meta):
    scope = Scope({}, {}, {}, {})
    recipe = Recipe({"alias": "s", "variations": variations, **meta}, scope, lambda _: None, ())
    return recipe.resolve(parse_tags(tags), request or {}), scope.env, recipe


NAMES = list("abcdef")
bodies = st.fixed_dictionaries(
    {},
    optional={
        "group": st.sampled_from(["g", "h"]),
        "base": st.lists(st.sampled_from(NAMES), max_size=2),
        "env": st.dictionaries(st.sampled_from(["X", "Y"]), st.sampled_from(["1", "2"])),
    },
)


@given(
    st.fixed_dictionaries(dict.fromkeys(NAMES, bodies)),
    st.lists(st.sampled_from(NAMES), max_size=3),
)
def test_the_list_is_closed_under_bases_and_has_one_member_a_group(variations, asked):
    wanted = set(asked)
    for _ in NAMES:
        wanted |= {base for name in wanted for base in variations[name].get("base", ())}
    groups = [variations[name]["group"] for name in wanted if "group" in variations[name]]
    tags = ",".join(f"_{name}" for name in asked)
    if len(set(groups)) < len(groups):
        with pytest.raises(Error, match="exclude each other"):
            resolve(tags, variations)
        return
    resolved, env, _ = resolve(tags, variations)
    assert sorted(resolved.names) == sorted(wanted)
    assert env == {
        k: v for name in resolved.names for k, v in variations[name].get("env", {}).items()
    }


def test_the_first_base_beats_the_second():
    variations = {"p": {"env": {"X": "p"}}, "q": {"env": {"X": "q"}}, "s": {"base": ["p", "q"]}}
    resolved, env, _ = resolve("_s", variations)
    assert (resolved.names, env) == (["q", "p", "s"], {"X": "p"})


def test_defaults_give_way_to_an_earlier_default_and_to_a_base():
    variations = {
        "cpu": {"group": "device"},
        "gpu": {"group": "device"},
        "a": {"default_variations": {"device": "cpu"}},
        "b": {"default_variations": {"device": "gpu"}},
        "c": {"base": ["d"]},
        "d": {"base": ["gpu"]},
    }
    assert resolve("_a,_b", variations)[0].names == ["a", "b", "cpu"]
    assert resolve("_a,_c", variations)[0].names == ["gpu", "d", "a", "c"]


def test_odd_bodies_are_usable():
    variations = {
        "empty": None,
        "off": {"group": "g", "default": False},
        "n.#": {"env": {"N": "#", "ON": True}, "deps": [{"tags": "x,_#", "force_cache": True}]},
        "four": {"base": ["n.4"]},
    }
    resolved, env, recipe = resolve("_empty,_four", variations)
    assert resolved.names == ["n.4", "empty", "four"]
    assert env == {"N": "4", "ON": "True"}
    assert recipe.meta["deps"] == [{"tags": "x,_4", "force_cache": True}]


@pytest.mark.parametrize(
    ("tags", "variations", "message"),
    [
        ("_a,_-a", {"a": {}}, "both asked for and excluded"),
        ("_a,_-b", {"a": {"base": ["b"]}, "b": {}}, "which is excluded"),
        ("_a", {"a": {"base": ["z"]}}, "unknown base `z`"),
        ("_a", {"a": {"default_variations": {"g": "a"}}}, "unknown group"),
        ("", {k: {"group": "g", "default": True} for k in "ab"}, "both the default"),
        ("_a", {"a": {"ad": {"nobody": {"tags": "_x"}}}}, "no dependency named `nobody`"),
    ],
)
def test_mistakes_are_named(tags, variations, message):
    with pytest.raises(Error, match=message):
        resolve(tags, variations)


def test_a_moved_default_version_takes_its_own_block():
    versions = {"1": {"env": {"V": "one"}}, "2": {"env": {"V": "two"}}}
    _, env, recipe = resolve("", {}, {"version_min": "2"}, default_version="1", versions=versions)
    assert recipe.use_default_version()
    assert (env["MLC_VERSION"], env["V"]) == ("2", "two")


ROWS = {
    "gpu_memory.16": {"group": "memory", "env": {"MLC_NVIDIA_GPU_MEMORY": "16"}},
    "gpu_memory.80": {"group": "memory", "env": {"MLC_NVIDIA_GPU_MEMORY": "80"}},
    "big": {},
    "small": {},
    "gpu_memory.16,big": {"env": {"BATCH": "4", "ONLY_LOW": "yes"}},
    "big,gpu_memory.80": {"env": {"BATCH": "32"}},
    "gpu_memory.16,small": {"env": {"BATCH": "256"}},
}


@given(st.integers(16, 400))
def test_any_number_takes_the_largest_tier_not_above_it(number):
    resolved, env, _ = resolve(f"_gpu_memory.{number},_big", ROWS)
    row = {"BATCH": "32"} if number >= 80 else {"BATCH": "4", "ONLY_LOW": "yes"}
    assert env == {"MLC_NVIDIA_GPU_MEMORY": str(number), **row}
    assert bool(resolved.notes) == (number not in (16, 80))


def test_each_combination_has_tiers_of_its_own():
    resolved, env, _ = resolve("_gpu_memory.96,_small", ROWS)
    assert env["BATCH"] == "256"
    assert any("`gpu_memory.16,small`" in note for note in resolved.notes)


def test_below_the_smallest_tier_names_it():
    with pytest.raises(Error, match=r"smallest tier of `s`, `gpu_memory\.16`"):
        resolve("_gpu_memory.8,_big", ROWS)


def test_a_longer_combination_beats_a_shorter_one_wherever_it_stands():
    rows = {"a,b,c": {"env": {"X": "three"}}, "a,b": {"env": {"X": "two"}}}
    assert resolve("_a,_b,_c", {**dict.fromkeys("abc"), **rows})[1] == {"X": "three"}


def test_the_first_default_env_stays():
    variations = {"a": {"default_env": {"X": "variation", "Y": "variation"}}}
    env = resolve("_a", variations, default_env={"X": "top"})[1]
    assert env == {"X": "top", "Y": "variation"}
