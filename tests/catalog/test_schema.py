import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from mlc.catalog import schema
from tests.site import ROOT

MINIMAL = {"alias": "a", "uid": "00000000000000ab", **schema.SCRIPT_AUTOMATION}
VALIDATOR = jsonschema.Draft7Validator(schema.json_schema())


@pytest.mark.parametrize(
    ("meta", "problem"),
    [
        (None, "the file must be a mapping, but is empty"),
        ({**MINIMAL, "uid": None}, "the key `uid` is missing"),
        ({**MINIMAL, "uid": 1234567890123456}, "`uid` must be text, but is a number (put it in"),
        ({**MINIMAL, "tags": "a,b"}, "`tags` must be a list of text, but is text"),
        ({**MINIMAL, "deps": ["a,b"]}, "`deps[0]` must be a mapping, but is text"),
        ({**MINIMAL, "variations": {"x": {"env": []}}}, "`variations.x.env` must be a mapping"),
        ({**MINIMAL, "inputs": {"n": {"type": "number"}}}, "`inputs.n.type` must be one of `str`"),
    ],
)
def test_a_fatal_problem_names_its_key(meta, problem):
    assert problem in schema.fatal_problem(meta)


def test_oddities_that_run_are_not_fatal():
    odd = {
        "unknown": 1,
        "variations": {"a,b": None, "c": {"env": None, "default": "true,", "adr": {"x": "y"}}},
        "deps": [{"tags": "t", "names": "one", "version_max": 1.5, "md5sum": "0"}],
        "versions": {3.1: {}},
    }
    assert schema.fatal_problem({**MINIMAL, **odd}) is None


def test_the_json_schema_is_itself_valid():
    jsonschema.Draft7Validator.check_schema(schema.json_schema())


def documents(section):
    leaves = st.sampled_from([None, True, 3, 1.5, "str", "text"])
    names = st.sampled_from(["x", "env", "tags", "type", "deps", "base", "names", "run_inputs"])
    values = st.recursive(
        leaves, lambda v: st.lists(v, max_size=2) | st.dictionaries(names, v, max_size=2)
    )
    return st.dictionaries(st.sampled_from([*section.keys, "stray"]), values, max_size=2)


@given(documents(schema.SCRIPT), documents(schema.VARIATION), documents(schema.DEPENDENCY))
def test_the_json_schema_and_the_validation_agree(top, variation, dependency):
    for extra in (top, {"variations": {"v": variation}}, {"deps": [dependency]}):
        meta = {**MINIMAL, **extra}
        assert VALIDATOR.is_valid(meta) == (not list(schema.SCRIPT.flaws(meta, ())))


def test_built_in_scripts_satisfy_the_json_schema():
    paths = list(ROOT.glob("script/*/meta.yaml"))
    assert paths
    for path in paths:
        assert [e.message for e in VALIDATOR.iter_errors(yaml.safe_load(path.read_text()))] == []
