import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc_cache import quick_json

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


@given(VALUES, st.sampled_from([{}, {"indent": 2}, {"sort_keys": True}]))
def test_it_writes_and_reads_what_json_does(value, options):
    text = json.dumps(value, **options)
    assert quick_json.dumps(value, **options) == text
    assert repr(quick_json.loads(f" {text}\n".encode())) == repr(json.loads(text))


def test_values_that_are_no_json():
    value = {1: {2}, None: b"x"}
    assert quick_json.dumps(value, indent=2, default=str) == json.dumps(
        value, indent=2, default=str
    )
    with pytest.raises(TypeError, match="set is not JSON"):
        quick_json.dumps(value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_other_encodings(encoding):
    assert quick_json.loads('["é"]'.encode(encoding)) == ["é"]


@pytest.mark.parametrize("text", ["", "[1,", '{"a" 1}', "1 2", '"open'])
def test_a_mistake_is_a_json_error_even_before_json_is_loaded(text):
    code = f"from mlc_cache import quick_json; quick_json.loads({text!r})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].startswith("json.decoder.JSONDecodeError")
