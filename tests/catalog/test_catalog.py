"""Loading, indexing and choosing scripts."""

import json
import os
import tracemalloc

import pytest

from mlc.catalog.catalog import Catalog
from mlc.catalog.documents import load_document, load_flags, load_meta
from mlc.errors import Error
from mlc.home import Home

ECHO = 'echo "$X" >> "$TRACE"'


def test_an_edit_is_seen_even_with_the_same_size_and_time(site):
    meta = site.script("a", ECHO, env={"X": "one"}) / "meta.yaml"
    for word in ("one", "two"):
        meta.write_text(meta.read_text().replace("one", word))
        os.utime(meta, (1e9, 1e9))
        site.run("t,a")
    assert site.trace() == ["one", "two"]


def test_a_new_home_parses_no_built_in_script(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    Catalog(Home(tmp_path / "first"))
    parsed = []
    monkeypatch.setattr("mlc.catalog.documents.load_meta", parsed.append)
    assert Catalog(Home(tmp_path / "second")).search("detect,os")
    assert parsed == [f"{tmp_path}/second/local/meta.yaml"]


@pytest.mark.parametrize("damage", [b"", b"\x00" * 64, b'["/'])
def test_damaged_indexes_and_repo_lists_are_rebuilt(site, damage):
    site.script("a", ECHO, env={"X": "ran"})
    site.run("t,a")
    for path in [*(site.home / "local/index").iterdir(), site.home / "repos.json"]:
        path.write_bytes(damage or path.read_bytes()[:-9])
    site.run("t,a")
    assert site.trace() == ["ran", "ran"]
    assert str(site.repo) in json.loads((site.home / "repos.json").read_text())


@pytest.mark.parametrize(
    "text", ["alias: [", "- a list", "alias: b\ntags: [t, b]\ndeps: 3\n", "\xff"]
)
def test_a_broken_meta_stops_only_its_own_script(site, text):
    site.script("a", ECHO, env={"X": "ran"})
    meta = site.script("b") / "meta.yaml"
    meta.write_bytes(text.encode("latin-1"))
    site.run("t,a")
    assert site.trace() == ["ran"]
    assert str(meta) in site.run("t,b", code=1).stderr


def test_meta_with_a_bom_and_crlf(site):
    meta = site.script("a", ECHO, env={"X": "é"}) / "meta.yaml"
    meta.write_bytes(b"\xef\xbb\xbf\r\n" + meta.read_bytes().replace(b"\n", b"\r\n"))
    site.run("t,a")
    assert site.trace() == ["é"]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.yaml", BOMB, "expands to more than"),
        ("m.yaml", "a: " + "[" * 100_000, "nested more than 64|nesting depth"),
        ("m.yaml", "a: " + "[" * 65 + "]" * 65, "nested more than 64"),
        ("m.json", "[" * 100_000, "nested more than 64"),
        ("m.yaml", "a: &a [*a]", "contains itself"),
        ("m.yaml", "#" * 4_000_001, "larger than 4 MB"),
        ("m.yaml", "a: 1\nb: [\n", r"m\.yaml:3"),
        ("m.yaml", "a:\n\tb: 1", "2: YAML is indented with spaces"),
        ("m.yaml", "a: !!python/name:os.system", r"m\.yaml:1"),
    ],
    ids=["bomb", "abyss", "deep", "deep-json", "loop", "large", "syntax", "tab", "python"],
)
def test_hostile_documents_are_refused_cheaply(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    tracemalloc.start()
    with pytest.raises(Error, match=message):
        load_document(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.parametrize(
    ("name", "text"),
    [("f.yaml", "a:\n  k: 1\n  k: 2\n"), ("f.json", '{"a": {\n\t"k": 1,\n\t"k": 2}}')],
)
def test_only_a_meta_file_may_repeat_a_key(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert load_meta(tmp_path / name) == {"a": {"k": 2}}
    for load in (load_document, load_flags):
        with pytest.raises(Error, match=f"{name}:3: `k` is set twice, at lines 2 and 3"):
            load(tmp_path / name)


def test_a_merged_key_may_be_set_again(tmp_path):
    (tmp_path / "f.yaml").write_text("a: &a {k: 1}\nb: {<<: *a, k: 2}\n")
    assert load_flags(tmp_path / "f.yaml")["b"] == {"k": 2}


def test_flags_in_a_file_stay_as_typed(tmp_path):
    typed = ["1:8:7", "3.10", "010", "1_000", "0x1f", ".inf", "no", "On", "2024-01-01", "="]
    (tmp_path / "f.yaml").write_text(f"[{', '.join(typed)}, 8, 0.5, true, False, null]")
    assert load_flags(tmp_path / "f.yaml") == [*typed, 8, 0.5, True, False, None]
    (tmp_path / "f.json").write_text("[3.10, 0.5, 1e3]")
    assert load_flags(tmp_path / "f.json") == ["3.10", 0.5, "1e3"]


def test_mistyped_tags_and_variations_get_the_nearest_few(site):
    site.script("compiler", variations={"shared": {}, **{f"option-{n}": {} for n in range(200)}})
    assert "did you mean `t,compiler`?" in site.run("t,compilr", code=1).stderr
    assert "did you mean `_shared`?" in site.run("t,compiler,_shraed", code=2).stderr
    assert site.run("t,compiler,_option-x", code=2).stderr.count("_option-") <= 4


def test_an_extends_file_adds_rows_and_is_checked(site):
    variations = {"gptj": {}, "gpu_memory.80,gptj": {"env": {"X": "80"}}}
    site.script("a", ECHO, sealed=True, tiers=["gpu_memory"], variations=variations, cache=True)
    site.run("t,a,_gptj,_gpu_memory.280")
    path = site.home / "local/extends/mine.yaml"
    path.parent.mkdir()
    path.write_text("extends: a\nvariations:\n  gpu_memory.272,gptj: {env: {X: 272}}\n")
    assert "`gpu_memory.272,gptj`" in site.run("t,a,_gptj,_gpu_memory.280").stderr
    assert site.trace() == ["80", "272"]
    path.write_text(path.read_text().replace("gptj", "gtpj"))
    assert "unknown variation `gtpj`; did you mean `gptj`?" in site.run("t,a", code=1).stderr
    path.write_text("extends: a\nvariations:\n  new: {}\n  new: {}\n")
    assert "`new` is set twice, at lines 3 and 4" in site.run("t,a", code=1).stderr


def test_a_users_script_comes_before_the_built_in_one(site):
    site.script("mine", ECHO, tags=["detect", "os"], env={"X": "mine"})
    assert "`--repo=builtin`" in site.run("detect,os").stderr
    assert site.trace() == ["mine"]
    assert "MLC_HOST_OS_TYPE" in site.exports("detect,os", "--repo=builtin")
    assert site.trace() == []


@pytest.mark.parametrize(
    ("flags", "ours"),
    [
        (["--model=gptj-99"], True),
        (["--model=sdxl"], False),
        (["--model=gptj-99", "--their_flag=1"], False),
        (["--model=gptj-99", "--implementation=nvidia"], False),
        (["--model=gptj-99", "--repo=test-repo"], False),
    ],
)
def test_a_preferred_script_takes_only_requests_that_it_accepts_whole(site, flags, ours):
    site.script("theirs", tags=["run-mlperf", "inference"])
    plan = json.loads(site.run("run-mlperf,inference", *flags, "--dry_run", "-j").stdout)["plan"]
    assert (plan["script"] != "theirs") is ours
