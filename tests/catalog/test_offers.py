"""Which offer a name means and which rows apply, over random catalogs; and routing and lint."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.catalog import repos
from mlc.catalog.extensions import with_rows
from mlc.catalog.offered_inputs import OfferedInputs
from mlc.catalog.offers import Choices, Offer
from mlc.catalog.selection import Selection
from mlc.errors import UsageError
from mlc.resolve.choices import with_choice_variations
from mlc.resolve.flags import parse_flags
from mlc.resolve.inputs import Input
from mlc.resolve.recipe import Recipe, Scope
from mlc.resolve.tags import parse_tags
from mlc.run.requests import prepare_request
from tests.sweeps import sweep_rows

NAMES = st.sampled_from(["a", "b", "c", "D"])
FLAGS = st.dictionaries(
    st.sampled_from(["p", "q", "r"]),
    st.fixed_dictionaries({"type": st.sampled_from(["int", "path"])}),
)


class FakeScript(SimpleNamespace):
    __eq__, __hash__ = object.__eq__, object.__hash__


@st.composite
def offers(draw):
    """No repo offers one spelling twice."""
    found = []
    for alias in ("builtin", "x", "y"):
        repo = SimpleNamespace(alias=alias, builtin=alias == "builtin")
        names = draw(st.lists(NAMES, unique=True))
        while names:
            name, path = names.pop(), f"/{alias}/{len(names)}"
            aliases = [names.pop()] if names and draw(st.booleans()) else []
            meta = {"inputs": draw(FLAGS)}
            script = FakeScript(
                repo=repo, own_meta=meta, own_problem="", sealed=True, path=path, meta_path=path
            )
            found.append(Offer(script, name, {"aliases": aliases}))
    return found


def offered(found, static=()):
    inputs = {"pick": {"choices_from": "kind", "choices": list(static)}}
    return OfferedInputs({"inputs": inputs}, lambda tags: found)


@given(offers(), st.lists(NAMES, unique=True, max_size=2))
def test_every_offer_has_a_value_that_chooses_it(found, static):
    inputs = offered(found, static)
    choices, item = inputs.choices["pick"], Input("pick", inputs.completed_meta()["inputs"]["pick"])
    values = [choices.value_of(offer) for offer in found]
    assert len({*values, *static}) == len(found) + len(static)
    for offer, value in zip(found, values, strict=True):
        for spelling in (value, value.swapcase(), offer.full_name):
            assert item.parse(spelling, "/") == value
            assert choices.find(spelling) is offer
    assert not any(map(choices.find, static))


@given(offers(), st.randoms())
def test_a_built_in_name_keeps_its_meaning_in_any_company_and_order(found, random):
    random.shuffle(found)
    choices = Choices(found)
    for offer in (offer for offer in found if offer.script.repo.builtin):
        assert choices.value_of(offer) == offer.name
        assert all(choices.find(name) is offer for name in (offer.name, *offer.aliases))


@given(offers(), NAMES)
def test_a_bare_name_of_two_outside_offers_is_refused(found, name):
    outside = [offer for offer in found if not offer.script.repo.builtin]
    named = [offer for offer in outside if offer.name == name]
    if len(named) > 1:
        with pytest.raises(UsageError, match="2 scripts offer"):
            Choices(outside).find(name)
    elif named:
        assert Choices(outside).find(name) is named[0]


@given(offers())
def test_a_flag_is_taken_as_its_chosen_owner_declares_it_or_else_refused(found):
    inputs = offered(found)
    for offer in found:
        selection = Selection(inputs, {"pick": inputs.choices["pick"].value_of(offer)})
        declared = selection.declarations()
        for flag in inputs.flag_owners:
            if flag in offer.inputs:
                selection.refuse_unchosen_flags({flag: 1})
                assert declared[flag]["type"] == offer.inputs[flag]["type"]
            else:
                with pytest.raises(UsageError, match="which is not chosen"):
                    selection.refuse_unchosen_flags({flag: 1})
    Selection(inputs, {}).refuse_unchosen_flags(dict.fromkeys(inputs.flag_owners, 1))


PARTS = st.lists(st.sampled_from(["v", "w", "red", "blue", "big"]), unique=True, min_size=1)
ROWS = st.lists(PARTS.map(",".join), unique=True, max_size=5)


@given(ROWS, ROWS, st.sets(st.sampled_from(["v", "w"])), st.sampled_from([None, "red", "blue"]))
def test_the_row_that_counts_is_the_users_longest_that_applies(own, users, asked, colour):
    inputs = {
        "colour": {"choices": ["red", "blue"], "as_variation": True},
        "size": {"choices": ["big"], "default": "big", "as_variation": True},
    }
    own = [key for key in own if "," in key]
    variations = {"v": {}, "w": {}, **{key: {"env": {"BY": f"own {key}"}} for key in own}}
    file = SimpleNamespace(rows={k: {"env": {"BY": f"user {k}"}} for k in users}, builtin=False)
    meta = with_rows({"alias": "s", "inputs": inputs, "variations": variations}, [file])
    scope = Scope({}, {}, {}, {})
    recipe = Recipe(with_choice_variations(meta, variations), scope, lambda _: None, ())
    recipe.resolve(parse_tags([f"_{name}" for name in sorted(asked)]), {}, {"colour": colour})

    def longest(who, keys):
        fitting = [key for key in keys if {*key.split(",")} <= {*asked, colour, "big"}]
        most = max((key.count(",") for key in fitting), default=0)
        return [f"{who} {key}" for key in fitting if key.count(",") == most]

    assert scope.env.get("BY") in (longest("user", users) or longest("own", own) or [None])


def test_lint_checks_offers_and_their_callers(site):
    pick = {"pick": {"choices_from": "kind"}, "n": {"as_variation": True, "tuning": True}}
    site.script("caller", sealed=True, inputs=pick, deps=[{"offer": "pcik"}], rows_from=["gone"])
    site.script("lost", sealed=True, offers=True, tags=["knid"])
    site.script("bad", sealed=True, offers=["a b"], tags=["kind"], inputs={"docker_x": {}})
    findings = site.mlc("lint", "--repo=test-repo", code=1).stdout
    for finding in (
        "`offer` names `pcik`, which is no input with `choices_from`\n  hint: did you mean `pick`",
        "`n` has no choices",
        "`tuning` has no effect without `offers`",
        "no script has the alias `gone`",
        "no input has `choices_from` with these tags\n  hint: did you mean `kind`",
        "`a b` cannot be offered",
        "`--docker_x` is a flag of mlcrun itself",
    ):
        assert finding in findings
    assert "names no input with `choices_from`" in site.run("caller", code=1).stderr


@pytest.mark.parametrize(
    ("request_", "runs"),
    [
        ("--pick=old", "ours"),
        ("--pick=new", "theirs"),
        ("--pick=new --both=1", "theirs"),
        ("--pick=new --only_ours=1", "ours"),
        (",_new", "ours"),
        ("--pick=unknown", "theirs"),
        ("--pick=new --tool=vendor", "ours"),
    ],
)
def test_an_offered_name_can_yield_to_a_repo(site, tmp_path, monkeypatch, request_, runs):
    inputs = {
        "pick": {"choices_from": "kind", "as_variation": True},
        "tool": {"choices_from": "tool"},
        "both": {},
        "only_ours": {},
    }
    names = {"old": {}, "new": {"yields_to_repo": True}}
    library = [
        site.script("ours", tags=["job"], sealed=True, preferred=True, inputs=inputs),
        site.script("names", tags=["kind"], sealed=True, offers=names),
    ]
    (tmp_path / "library").mkdir()
    for folder in library:
        folder.rename(tmp_path / "library" / folder.name)
    site.script("theirs", tags=["job"], input_mapping={"pick": "PICK", "both": "BOTH"})
    site.script("vendor", tags=["tool"], sealed=True, offers=True)
    monkeypatch.setattr(repos, "library_path", lambda: str(tmp_path / "library"))
    monkeypatch.setenv("MLC_REPOS", str(site.home))
    variation, flags = parse_flags(request_.split())
    assert prepare_request({"tags": "".join(["job", *variation]), **flags}).script.alias == runs


def test_a_sweep_varies_offers_and_their_flags(site):
    code = "def run(step): step.report({'heat': step.offer('pick')['inputs']['heat']})"
    pick = {"choices_from": "kind", "as_variation": True}
    site.script("bake", sealed=True, inputs={"pick": pick}, customize=code)
    for name, default in (("gas", 5), ("wood", 7)):
        heat = {"heat": {"type": "int", "default": default}}
        site.script(name, sealed=True, offers=True, tags=["kind"], inputs=heat)
    rows = sweep_rows(site, "bake", "--exp.pick,=gas,wood")
    assert [row["metrics"]["heat"] for row in rows] == [5, 7]
    rows = sweep_rows(site, "bake,_wood", "--exp.heat,=1,2")
    assert [row["metrics"]["heat"] for row in rows] == [1, 2]
