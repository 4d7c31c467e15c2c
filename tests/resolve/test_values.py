"""Conditions, versions, templates, merging and declared inputs."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.errors import Error, UsageError
from mlc.resolve.conditions import allows
from mlc.resolve.deps import add_entries, apply_patches
from mlc.resolve.inputs import Input
from mlc.resolve.templates import fill_env
from mlc.resolve.values import merge, select_keys
from mlc.resolve.versions import Wanted, compare

words = st.sampled_from(["yes", "No", "0", "1", "", "foo", "FOO", "<<<X>>>", True, 7])
tables = st.dictionaries(st.sampled_from("AB"), st.lists(words, min_size=1, max_size=2), min_size=1)
envs = st.dictionaries(st.sampled_from("AB"), words)
numbers = st.lists(st.integers(0, 12), min_size=1, max_size=3)


@given(tables, envs, st.sampled_from(["env", "any_env"]))
def test_skip_is_the_opposite_of_enable(table, env, form):
    assert allows({f"enable_if_{form}": table}, env) != allows({f"skip_if_{form}": table}, env)


@pytest.mark.parametrize(
    ("form", "wanted", "env", "runs"),
    [
        ("enable_if_env", ["yes", "foo"], {"K": "bar"}, True),
        ("enable_if_env", [1, 2], {"K": 7}, True),
        ("enable_if_env", ["yes"], {"K": "<<<X>>>"}, False),
        ("enable_if_env", ["no"], {}, True),
        ("enable_if_any_env", ["no"], {}, False),
        ("enable_if_any_env", [""], {"K": "off"}, True),
        ("enable_if_env", ["a", ""], {}, True),
        ("enable_if_env", "A", {"K": " a "}, True),
    ],
)
def test_condition_table(form, wanted, env, runs):
    assert allows({form: {"K": wanted}}, env) is runs


@given(numbers, numbers)
def test_numeric_versions_compare_part_by_part(left, right):
    a, b = ((*parts, 0, 0)[:3] for parts in (left, right))
    assert compare(*(".".join(map(str, parts)) for parts in (left, right))) == (a > b) - (a < b)


def test_other_versions():
    assert compare("1.0rc1", "1.0") == -1
    assert compare("2.1+cpu", "2.1") == 0
    assert compare("master", "0") == 0
    assert compare("1.2-git-ab", "1.10") == -1
    assert Wanted("3.11").accepts_detected("3.11.7")
    assert not Wanted("3.1").accepts_detected("3.11.7")
    assert Wanted(low="2", high="3").in_bounds("3.0")


data = st.recursive(
    st.sampled_from(["x", "y", 1]),
    lambda inner: (
        st.lists(inner, max_size=2, unique_by=repr) | st.dictionaries(st.sampled_from("ab"), inner)
    ),
    max_leaves=6,
)


@given(*[st.dictionaries(st.sampled_from("ab"), data)] * 2)
def test_merging_twice_adds_nothing_and_spares_the_source(target, source):
    before = copy.deepcopy(source)
    once = copy.deepcopy(merge(target, source))
    assert merge(target, source) == once
    assert source == before


def test_templates_wait_for_their_key_and_spare_the_users_text():
    env = {"A": "<<<B>>>/x", "B": "b", "C": "<<<LATER>>>", "TYPED": "say <<<B>>>"}
    fill_env(env, {"say <<<B>>>"})
    assert env == {"A": "b/x", "B": "b", "C": "<<<LATER>>>", "TYPED": "say <<<B>>>"}


def test_templates_that_feed_each_other_are_stopped():
    env = {f"K{n}": f"<<<K{n - 1}>>>" * 10 for n in range(1, 12)}
    with pytest.raises(Error, match="grows past"):
        fill_env({"K0": "x", **env})


def test_export_patterns():
    env = {"A_1": 1, "A_22": 2, "+P": [3], "NAME": "B", "B": 4, "C": 5}
    assert select_keys(env, ["A_?", "+P", "<<<NAME>>>", "Z*"], env) == {"A_1": 1, "+P": [3], "B": 4}


def test_patches_add_tags_in_order_and_spare_the_original():
    entry = {"tags": "a,_x", "names": ["n"], "env": {"K": "1"}}
    entries = [entry]
    patches = {"n": {"tags": "_z,_y,_<<<UNSET>>>", "version": "2"}, "other": {"tags": "_q"}}
    assert apply_patches(entries, patches, {}) == {"n"}
    assert entries == [{**entry, "tags": "a,_x,_z,_y", "version": "2"}]
    assert entry["tags"] == "a,_x"
    apply_patches(entries, {"n": {"version": "3", "enable_if_env": {"ON": ["yes"]}}}, {})
    assert entries[0]["version"] == "2"


def test_an_entry_replaces_its_namesake():
    entries = [{"tags": "a", "names": ["x", "y"]}, {"tags": "b,c"}]
    add_entries(
        entries, [{"tags": "d", "names": ["y", "x"]}, {"tags": "c,b", "v": 1}, {"tags": "a"}]
    )
    assert [entry["tags"] for entry in entries] == ["d", "c,b", "a"]


@pytest.mark.parametrize(
    ("declaration", "value", "parsed"),
    [
        ({"choices": ["Offline"]}, "OFFLINE", "Offline"),
        ({"choices": ["tf"], "value_aliases": {"tensorflow": "tf"}}, "TensorFlow", "tf"),
        ({"type": "bool"}, "No", False),
        ({"type": "int", "min": 1}, "1", 1),
        ({"type": "list"}, "a, b", ["a", "b"]),
        ({"type": "path"}, "x/../y", "/base/y"),
    ],
)
def test_inputs_are_typed(declaration, value, parsed):
    assert Input("flag", declaration).parse(value, "/base") == parsed


@pytest.mark.parametrize(
    ("declaration", "value", "message"),
    [
        ({"type": "int"}, "1.5", "a whole number"),
        ({"type": "float"}, "nan", "a number"),
        ({"type": "int", "min": 1}, "0", "at least 1"),
        ({"type": "int", "max": 1}, "2", "at most 1"),
        ({"type": "bool"}, "maybe", "yes or no"),
        ({}, True, "needs a value"),
        ({}, ["a"], "not a list"),
    ],
)
def test_bad_inputs_are_refused(declaration, value, message):
    with pytest.raises(UsageError, match=message):
        Input("flag", declaration).parse(value, "/")


def test_a_default_above_the_maximum_becomes_the_usable_version():
    assert Wanted(high="3.9.999", usable="3.9.12").move_default("3.11") == "3.9.12"
    assert Wanted(high="3.9").move_default("3.11") == "3.9"
