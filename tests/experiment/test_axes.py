import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc.errors import Error, UsageError
from mlc.experiment.axes import expand, parse_values
from mlc.experiment.sweep import read_sweep
from mlc.resolve.flags import parse_flags

FILE = """\
tags: t,square
inputs: {threads: 2, env: {A: 1}}

axes:
  framework: [pytorch, openvino]
  batch-size: 1:8:7
  python: [3.10, no]
exclude:
  - {framework: openvino, batch_size: [8]}
repeat: 3
timeout: 2m
"""


def sweep_of(*flags):
    return read_sweep(parse_flags(flags)[1])


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ("1:8:7", ["1", "8"]),
        ("1:3", ["1", "2", "3"]),
        ("2:-2:-2", ["2", "0", "-2"]),
        ("32", ["32"]),
        ("http://host:80", ["http://host:80"]),
        (["b", "a", "b", "1:2"], ["b", "a", "1:2"]),
    ],
)
def test_values(given, values):
    assert parse_values("k", given) == values


@pytest.mark.parametrize("given", ["8:1", "1:8:0", "0.1:0.5", "1:", "1:2:3:4", "", True, [], [[1]]])
def test_values_that_make_no_axis_are_refused(given):
    with pytest.raises(UsageError, match="`k`"):
        parse_values("k", given)


@given(st.integers(-99, 99), st.integers(0, 99), st.integers(1, 99))
def test_a_range_holds_each_step_between_its_ends(first, span, step):
    expected = [str(n) for n in range(first, first + span + 1) if (n - first) % step == 0]
    assert parse_values("k", f"{first}:{first + span}:{step}") == expected


@given(st.text("0123456789:-.x²", max_size=30))
def test_any_text_gives_values_or_a_usage_error(text):
    try:
        assert parse_values("k", text)
    except UsageError as refusal:
        assert refusal.hint


def test_the_limit_is_checked_before_the_product_is_built():
    with pytest.raises(UsageError, match="1,000,000,000 points"):
        expand(dict.fromkeys("abc", parse_values("k", "1:1000")))


def test_axes_reach_nested_flags_and_variations():
    sweep = sweep_of("--tags=t", "--env.A=1", "--exp.env.B,=x,y", "--exp.variations,=_fast,slow")
    requests = [sweep.request_for(point) for point in sweep.points()]
    assert requests[1] == {"tags": "t,_slow", "env": {"A": "1", "B": "x"}}
    assert len(requests) == 4


@pytest.mark.parametrize("start, newline", [("", "\n"), ("\ufeff", "\r\n")])
def test_a_file_keeps_its_values_as_typed(tmp_path, start, newline):
    (tmp_path / "s.YML").write_bytes((start + FILE.replace("\n", newline)).encode())
    sweep = sweep_of(f"--tags={tmp_path}/s.YML")
    assert sweep.request == {"tags": "t,square", "threads": "2", "env": {"A": "1"}}
    assert sweep.axes["python"] == ["3.10", "no"]
    pairs = {(point["framework"], point["batch_size"]) for point in sweep.points()}
    assert pairs == {("pytorch", "1"), ("pytorch", "8"), ("openvino", "1")}
    assert (sweep.repeat, sweep.timeout) == (3, 120)


def test_flags_win_over_the_file_and_its_exclusions_still_hold(tmp_path):
    (tmp_path / "s.yaml").write_text(FILE)
    flags = ["--framework=openvino", "--exp.python=3", "--exp.threads=4", "--exp_repeat=1"]
    sweep = sweep_of(f"--exp_file={tmp_path}/s.yaml", *flags)
    assert sweep.points() == [{"batch_size": "1", "python": "3", "threads": "4"}]
    assert sweep.repeat == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("axis: {a: [1]}", "unknown key `axis`"),
        ("axes: [a]", "mapping under `axes`"),
        ("- a", "not a mapping"),
        ("format: 2", "format 2"),
        ("axes: {a: [1", "s.yaml:"),
        ("axes: {a: [1]}\nexclude: [{b: 1}]", "`b`, which is not an axis"),
        ("axes: {a: [1]}\nexclude: [{a: 2}]", "a value that the axis lacks"),
        ("axes: {a: [1]}\nexclude: [{a: 1}]", "no point to run"),
        ("axes: {a: [1]}\nexclude: [a]", "not a mapping"),
        ("repeat: often", "`repeat` in the sweep file needs a whole number"),
        ("axes:\n  a: [1]\n  a: [2]", "s.yaml:3: `a` is set twice"),
        ("axes: {a: [1]}\naxes: {b: [2]}", "s.yaml:2: `axes` is set twice"),
        ("axes: {a: [1]}\nAxes: {b: [2]}", "the key `axes` twice"),
        ("axes: {a-b: [1], a_b: [2]}", "`a_b` is given twice"),
        ("inputs: {env.A: 1, env: {A: 2}}", "`env.A` is given twice"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(Error, match=message):
        sweep_of(f"--exp_file={tmp_path}/s.yaml").points()


@pytest.mark.parametrize(
    "flags",
    [
        ["--exp=1"],
        ["--exp_repaet=2"],
        ["--exp_timeout=0"],
        ["--a=1", "--exp.a=2"],
        ["--exp.tags=a"],
    ],
)
def test_bad_flags_come_with_a_hint(flags):
    with pytest.raises(UsageError) as refusal:
        sweep_of(*flags)
    assert refusal.value.hint


def test_an_exclusion_that_flags_have_made_idle_is_dropped(tmp_path):
    (tmp_path / "s.yaml").write_text(FILE)
    assert sweep_of(f"--exp_file={tmp_path}/s.yaml", "--exp.batch_size,=2,4").exclusions == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.yaml", "axes: {<<: {a: [3.10]}, b: 1}\ntimeout: null\nexclude: ~"),
        ("s.json", '{"axes": {"a": [3.10], "b": 1}, "timeout": null}'),
    ],
)
def test_merge_keys_nulls_and_decimals(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert sweep_of(f"--exp_file={tmp_path}/{name}").points() == [{"a": "3.10", "b": "1"}]


def test_true_and_false_are_words(tmp_path):
    (tmp_path / "s.yaml").write_text("inputs: {c: false}\naxes: {a: true, b: [false]}")
    sweep = sweep_of(f"--exp_file={tmp_path}/s.yaml")
    assert sweep.points() == [{"a": "true", "b": "false"}] and sweep.request["c"] == "false"


def test_a_list_without_its_brackets_is_pointed_out(tmp_path):
    (tmp_path / "s.yaml").write_text("axes:\n  a: 1, 2")
    file, flag = sorted(sweep_of(f"--exp_file={tmp_path}/s.yaml", "--exp.b=x,y").notes)[::-1]
    assert "`a: [1, 2]`" in file and "`--exp.b,=x,y`" in flag
