"""The parsers of tags and flags."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.errors import UsageError
from mlc.resolve.flags import parse_flags, to_flags
from mlc.resolve.tags import parse_tags
from mlc.units import format_size, parse_duration, parse_size

names = st.from_regex(r"[a-z][a-z_]{0,5}", fullmatch=True)
items = st.text(st.characters(exclude_characters=","), min_size=1)
leaves = st.one_of(st.text(), st.just(True), st.lists(items, max_size=3))
requests = st.dictionaries(
    names,
    st.recursive(leaves, lambda inner: st.dictionaries(names, inner, min_size=1), max_leaves=5),
)


def test_tags_are_sorted_into_four_kinds():
    selector = parse_tags(" get, python,,-virtual,_shared,_-lto,-_debug,get")
    assert vars(selector) == {
        "tags": ["get", "python"],
        "without": ["virtual"],
        "variations": ["shared"],
        "excluded": ["lto", "debug"],
    }


@given(st.text("ab_-,.", max_size=30))
def test_a_selector_has_one_printed_form(text):
    selector = parse_tags(text)
    assert vars(parse_tags(str(selector))) == vars(selector)


@given(requests)
def test_a_request_survives_the_command_line(request):
    assert parse_flags(to_flags(request)) == ([], request)


@given(st.lists(st.text("-.,=ab", max_size=8), max_size=4))
def test_any_arguments_are_parsed_or_refused_clearly(arguments):
    try:
        words, _ = parse_flags(arguments)
    except UsageError as error:
        assert error.hint
    else:
        assert words == [
            a for a in arguments if a[:2] != "--" and not (a[:1] == "-" and a[1:].isalpha())
        ]


@pytest.mark.parametrize(
    ("argument", "flags"),
    [
        ("--a-b=c=d", {"a_b": "c=d"}),
        ("-jv", {"j": True, "v": True}),
        ("--env.X,=a,b", {"env": {"X": ["a", "b"]}}),
        ("--adr.python-venv.tags=_x", {"adr": {"python-venv": {"tags": "_x"}}}),
        ("--path=/tmp/é ü", {"path": "/tmp/é ü"}),
    ],
)
def test_flag_forms(argument, flags):
    assert parse_flags([argument]) == ([], flags)


def test_a_flag_cannot_be_both_a_value_and_a_table():
    with pytest.raises(UsageError, match="clashes"):
        parse_flags(["--env=1", "--env.X=2"])


def test_sizes_and_durations():
    assert [parse_size(text) for text in ("2 GB", "1.5kb", "1 GiB", 7)] == [2e9, 1500, 2**30, 7]
    assert [parse_duration(text) for text in ("90", "2m", "1H", "7d")] == [90, 120, 3600, 604800]
    assert [format_size(size) for size in (12, 1500, 999_600, 269e6)] == [
        "12 B",
        "1.5 kB",
        "1.0 MB",
        "269 MB",
    ]
    with pytest.raises(UsageError, match="not a size"):
        parse_size("2 lots")
