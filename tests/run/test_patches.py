"""How far an `adr` reaches."""

import pytest

CC = {"tags": "t,cc", "names": ["cc"]}
PIN = {"pin": {"adr": {"cc": {"version": "9"}}}}


@pytest.fixture
def site(site):
    site.script("cc", 'echo "${MLC_VERSION:-any}" >> "$TRACE"')
    return site


@pytest.mark.parametrize("parallel_safe", [False, True])
def test_an_open_scripts_adr_reaches_later_siblings_but_loses_to_the_users(site, parallel_safe):
    site.script("inner", deps=[CC], variations=PIN, parallel_safe=parallel_safe)
    site.script("plain", deps=[CC], parallel_safe=parallel_safe)
    site.script("first", deps=[CC])
    site.script("app", deps=[{"tags": tags} for tags in ("t,first", "t,inner,_pin", "t,plain")])
    site.run("t,app")
    assert site.trace() == ["any", "9", "9"]
    site.run("t,app", "--adr.cc.version=12")
    assert site.trace() == ["12", "12", "12"]


def test_it_reaches_the_siblings_of_its_callers_too(site):
    site.script("inner", variations=PIN)
    site.script("outer", deps=[{"tags": "t,inner,_pin"}])
    site.script("plain", deps=[CC])
    site.script("app", prehook_deps=[{"tags": "t,outer"}], post_deps=[{"tags": "t,plain"}, CC])
    site.run("t,app")
    assert site.trace() == ["9", "any"]  # The lists of `app` itself were settled before.


@pytest.mark.parametrize("sealed", ["inner", "app"])
def test_a_sealed_script_keeps_an_adr_from_its_siblings(site, sealed):
    site.script("inner", deps=[CC], variations=PIN, sealed=sealed == "inner")
    site.script("plain", deps=[CC])
    site.script("app", deps=[{"tags": "t,inner,_pin"}, {"tags": "t,plain"}], sealed=sealed == "app")
    site.run("t,app")
    assert site.trace() == ["9", "any"]


def test_only_the_users_adr_reaches_what_a_default_version_adds(site):
    versions = {"r3": {"deps": [{**CC, "version": "3"}]}}
    site.script("server", default_version="r3", versions=versions)
    site.script("app", deps=[{"tags": "t,server"}], variations=PIN)
    site.script("asks", deps=[{"tags": "t,server", "version": "r3"}], variations=PIN)
    site.run("t,app,_pin")
    site.run("t,asks,_pin")
    site.run("t,app,_pin", "--adr.cc.version=12")
    assert site.trace() == ["3", "9", "12"]
