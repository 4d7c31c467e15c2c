"""Which of a built-in script and a repo's gets a request, and that nothing is lost on the way."""

import pytest

from mlc.catalog import repos
from mlc.errors import UsageError
from mlc.resolve.flags import parse_flags
from mlc.run.requests import prepare_request

PULL = "mlc pull repo"


@pytest.fixture
def choose(site, tmp_path, monkeypatch):
    """Gives the alias of the script that a request gets. `theirs=False` leaves the repo empty."""
    inputs = {
        "shape": {"choices": ["square-10", "circle"]},
        "batch_size": {"type": "int"},
        "checkpoint": {},
    }
    ours = {
        "deps": [{"tags": "t,part", "names": ["part", "our-part"]}],
        "no_effect_adr": ["compiler.*"],
        "no_effect_inputs": ["pull"],
        "yields_to_repo": {"pull": ["*"]},
        "handover_note": "ours has files too",
    }
    library = [
        site.script("ours", tags=["job"], sealed=True, preferred=True, inputs=inputs, **ours),
        site.script("part", sealed=True, variations={"big": {}}),
        site.script("our-tool", tags=["tool"], sealed=True, inputs={"checksum": {}}),
    ]
    (tmp_path / "library").mkdir()
    for folder in library:
        folder.rename(tmp_path / "library" / folder.name)
    monkeypatch.setattr(repos, "library_path", lambda: str(tmp_path / "library"))
    monkeypatch.setenv("MLC_REPOS", str(site.home))

    def chosen(request, theirs=True):
        if theirs:
            mapping = {"shape": "SHAPE", "batch_size": "B", "batch_sizes": "BS", "pull": "P"}
            site.script("theirs", tags=["job"], input_mapping=mapping, variations={"rare": {}})
            shapes = {name: {"group": "shape"} for name in ("square-10", "square-11", "circle")}
            deps = [{"tags": "t,x", "names": ["part"]}]
            site.script("their-app", variations={**shapes, "square": {}}, deps=deps)
            site.script("their-tool", tags=["tool"])
        words, flags = parse_flags(request.split())
        return prepare_request({"tags": words[0], **flags}).script.alias

    return chosen


@pytest.mark.parametrize(
    ("request_", "runs"),
    [
        ("job --shape=star", "theirs"),
        ("job --shape=square-11", "theirs"),
        ("job --batch_sizes=1", "theirs"),
        ("job --shape=star --batchsize=1", "theirs"),
        ("job,_rare --batch_size=1", "theirs"),
        ("job --adr.source.tags=_branch.mine", "theirs"),
        ("job --adr.part.version=2", "theirs"),
        ("job --adr.part.tags=_small", "theirs"),
        ("job --pull=yes", "theirs"),
        ("job --pull=yes --checkpoint=x", "ours"),
        ("job --pull=yes --adr.our-part.tags=_big", "ours"),
        ("job --adr.part.tags=_big --adr.compiler.tags=gcc", "ours"),
        ("job --shape=star --checkpoint=x --repo=test-repo", "theirs"),
        ("tool", "their-tool"),
        ("tool --checksum=1", "our-tool"),
    ],
)
def test_who_gets_a_request(choose, request_, runs):
    assert choose(request_) == runs


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ("job --shape=star --checkpoint=x", "it has no `--checkpoint`"),
        ("job,_rare --checkpoint=x", "it has no `--checkpoint`"),
        ("job --batch_sizes=1 --checkpoint=x", "it has no `--checkpoint`"),
        ("job --shape=star --chekpoint=x", "no `--chekpoint` or `--checkpoint`"),
        ("job --adr.source.version=2 --checkpoint=x", "`--adr.source.version` would be dropped"),
        ("job --adr.source.version=2 --repo=builtin", "`--repo=test-repo` runs"),
        ("job --batchsize=4", "did you mean `--batch_size`"),
        ("job --shape=square-12", "did you mean `square-10`"),
        ("job --shape=square", "did you mean `square-10`"),
        ("job --shape=star --repo=builtin", "`--repo=test-repo` runs"),
    ],
)
def test_a_refusal_stands_where_the_repo_is_no_remedy(choose, request_, words):
    with pytest.raises(UsageError) as refusal:
        choose(request_)
    said = "\n".join([str(refusal.value), *refusal.value.details, refusal.value.hint])
    assert words in said
    assert PULL not in said


@pytest.mark.parametrize("flag", ["--shape=star", "--other=1", "--adr.source.tags=_branch.mine"])
def test_with_no_such_repo_the_hint_is_to_pull_it(choose, flag):
    with pytest.raises(UsageError) as refusal:
        choose(f"job {flag}", theirs=False)
    assert refusal.value.hint.count(PULL) == 1


def test_an_error_shows_no_variation_that_is_worked_out(site):
    site.script("app", sealed=True, env={"N": "8"}, deps=[{"tags": "t,absent,_size.<<<N>>>"}])
    assert "needed by: app > t,absent\n" in site.run("t,app", code=1).stderr


def test_a_plan_says_where_hooks_hide_the_rest(site):
    hook = "def preprocess(i): return i['automation'].action_object.access({'tags': 't,other'})"
    site.script("hooked", customize=hook)
    site.script("plain", run="true")
    shown = site.run("t,hooked", "--dry_run").stdout
    assert "the plan stops at its hook" in shown
    assert "This plan is incomplete" in shown
    assert "incomplete" not in site.run("t,plain", "--dry_run").stdout
