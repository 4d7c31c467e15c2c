import re

from hypothesis import given
from hypothesis import strategies as st

from mlc.resolve.templates import fill, template_keys

TEMPLATE = re.compile("<<<([^<>]*)>>>")


@given(st.lists(st.sampled_from(["<", ">", "<<<", ">>>", "A", "B", "<<<A>>>"])).map("".join))
def test_a_template_is_a_key_without_angle_brackets_between_three_of_each(text):
    assert template_keys(text) == TEMPLATE.findall(text)
    assert fill(text, {"A": "a"}) == TEMPLATE.sub(lambda m: "a" if m[1] == "A" else m[0], text)
