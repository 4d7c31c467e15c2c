import json

import pytest

from mlc.catalog.lint import Linter
from mlc.home import Home

HEAD = (
    "{}: {}\nuid: u-{}\nautomation_alias: script\nautomation_uid: 5b4e0237da074764\ntags: [t, {}]\n"
)
CHILD = """sealed: true
inputs: {size: {type: int}}
variations: {x: {}, n.#: {}}
"""


def write(repo, name, body=""):
    """The body starts at line 6."""
    path = repo / "script" / name / "meta.yaml"
    path.parent.mkdir(parents=True)
    path.write_text(HEAD.format("alias", name, name, name) + body)
    return path


@pytest.fixture
def lint(tmp_path):
    def check(extends=None, **bodies):
        for name, body in {"child": CHILD, **bodies}.items():
            write(tmp_path / "local", name, body)
        if extends:
            (tmp_path / "local/extends").mkdir()
            (tmp_path / "local/extends/more.yaml").write_text(extends)
        linter = Linter(Home(str(tmp_path)))
        findings = linter.check([f for f in linter.files if f.startswith(str(tmp_path))])
        return [f"{finding.line}: {finding.message} / {finding.hint}" for finding in findings]

    return check


@pytest.mark.parametrize(
    ("body", "finding"),
    [
        ("cahce: true", "6: unknown key `cahce` / did you mean `cache`"),
        ("variations:\n  3.10:\n    grup: g", "8: unknown key `grup` in `variations.3.1`"),
        ("env: {}\nenv: {}", "7: `env` is set twice, at lines 6 and 7"),
        ("deps:\n- tags: t,child\n- oops", "8: `deps[1]` must be a mapping"),
        ("env:\n  A: b: c", "7: mapping values are not allowed"),
        ("deps:\n- names: [a]\n  tags: t,chlid", "8: no script has the tags `t,chlid` / did you"),
        ("post_deps:\n- tags: t,child,_y", "7: `child` has no variation `_y`"),
        ("deps:\n- tags: t,child\n  sise: 1", "8: unknown key `sise`, which is no input of"),
        ("deps:\n- tags: t,child\n  size: big", "8: `--size` is a whole number"),
        ("variations:\n  a:\n    base:\n    - b", "9: the `base` of `a` names no variation `b`"),
        ("variations:\n  a: {}\n  a,b: {}", "8: the row `a,b` names no variation `b`"),
        (
            "variations:\n  a: {group: g, default: true}\n  b: {group: g, default: true}",
            "8: the group `g` has two defaults, `a` and `b`",
        ),
        (
            "variations: {a: {}}\ndefault_variations: {g: a}",
            "7: `default_variations` names no group",
        ),
        ("cache_expiration: soon", "6: `soon` is not a duration"),
        ("inputs: {n: {}}", "6: `inputs` has no effect in an open script"),
        ("deps:\n- tags: t,child\n- tags: t,app", "8: dependency cycle: app > app"),
    ],
)
def test_each_mistake_has_its_line(lint, body, finding):
    [found] = lint(app=body)
    assert found.startswith(finding)


def test_what_is_legal_is_not_reported(lint):
    body = """tiers: [memory]
deps:
- {tags: 't,child,_<<<KIND>>>', size: <<<SIZE>>>}
- {tags: 't,app', enable_if_env: {AGAIN: [yes]}}
variations:
  a: {group: g, default: true, base: [n.1]}
  b: {group: g, default: false, deps: [tags: 't,app,_a']}
  n.#: {deps: [tags: 't,child,_n.#']}
  a,n.2:
  memory.80,a: {}
"""
    assert lint(app=body) == []


def test_a_cycle_through_a_variation_is_named_once(lint):
    found = lint(
        a="deps: [tags: 't,b,_deep']",
        b="variations: {deep: {deps: [tags: 't,c']}}",
        c="post_deps: [tags: 't,a']",
    )
    assert [line.partition(" / ")[0] for line in found] == [
        "6: dependency cycle: a > b,_deep > c > a"
    ]


def test_extends_files(lint):
    [found] = lint(extends="extends: child\nvariations:\n  new: {}\n  new,x: {}\n  old,x: {}")
    assert found.startswith("5: the row `old,x` names no variation `old`")


def test_the_built_in_library_is_clean(site):
    assert site.mlc("lint").stdout == ""


def test_an_unregistered_repo_as_people_save_it(site):
    path = write(site.cwd, "app", "deps:\n- tags: detect,os\n- tags: t,twin\nnmae: é\n")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    (write(site.cwd, "twin").parent / "customize.py").write_text("\ndef broken(:\n")
    found = json.loads(site.mlc("lint", ".", "-j", code=1).stdout)["list"]
    assert [(f["path"].rpartition("/")[2], f["line"]) for f in found] == [
        ("meta.yaml", 9),
        ("customize.py", 2),
    ]
    assert site.mlc("lint", "script/app", code=1).stdout.startswith(f"{path}:9: unknown key")
    assert [child.name for child in site.cwd.iterdir()] == ["script"]


def test_a_hidden_twin(site):
    site.script("a", uid="same")
    site.script("b", uid="same")
    assert "has the same uid" in site.mlc("lint", "--repo=test-repo", code=1).stdout
