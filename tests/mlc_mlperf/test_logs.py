import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc_mlperf.logs import LogError, read_detail
from tests.mlc_mlperf.submission.samples import record

VALUES = st.one_of(st.integers(0, 2**64), st.text(), st.booleans(), st.floats(allow_nan=False))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("logs") / "mlperf_log_detail.txt"


@given(values=st.dictionaries(st.text(), VALUES, min_size=1), windows=st.booleans())
def test_values_come_back_exactly(path, values, windows):
    text = "".join(record(*pair) for pair in values.items())
    path.write_bytes(("\ufeff" + text.replace("\n", "\r\n") if windows else text).encode())
    assert read_detail(path).values == values


@given(
    content=st.one_of(st.binary(), st.recursive(VALUES, st.lists).map(json.dumps).map(str.encode))
)
def test_anything_else_is_refused_by_name(path, content):
    path.write_bytes(b":::MLLOG " + content)
    with pytest.raises(LogError, match=path.name):
        read_detail(path)


@given(length=st.integers(0, 180))
def test_a_cut_log_never_gives_a_wrong_value(path, length):
    path.write_text((record("first", 1) + record("seed", 2**63 + 1))[:length])
    with pytest.raises(LogError):
        read_detail(path).number("seed")


def test_the_first_of_a_repeated_key_counts_and_errors_are_kept(path):
    path.write_text(record("a", 1) + "noise\n" + record("a", 2) + record("e", "lost", error=True))
    log = read_detail(path)
    assert (log["a"], log.errors, log.valid) == (1, ["lost"], False)


def as_loadgen_writes(value, key="k"):
    return (
        f':::MLLOG {{"key": "{key}", "value": {value}, "time_ms": 0.1, '
        '"namespace": "mlperf::logging", "event_type": "POINT_IN_TIME", "metadata": '
        '{"is_error": false, "is_warning": false, "file": "loadgen.cc", "line_no": 1, '
        '"pid": 2, "tid": 2}}\n'
    )


def test_a_repeated_record_is_still_seen_when_it_is_an_error_or_cut(path):
    line = as_loadgen_writes(5)
    error = line.replace('"is_error": false', '"is_error": true')
    path.write_text(line + as_loadgen_writes(6) + error)
    assert (read_detail(path).values, read_detail(path).errors) == ({"k": 5}, ["5"])
    for damaged in (line[:-2], line[:-9] + line, as_loadgen_writes("[1,2")):
        path.write_text(line + damaged)
        with pytest.raises(LogError, match="line 2"):
            read_detail(path)


@given(value=VALUES)
def test_loadgen_s_own_form_gives_exact_values_and_no_sample_lists(path, value):
    samples = as_loadgen_writes("[3,1,2]", "loaded_qsl_set")
    path.write_text(samples + as_loadgen_writes(json.dumps(value)))
    assert repr(read_detail(path).values) == repr({"k": value})


@pytest.mark.parametrize("value", ["12", True, float("nan"), 10**400])
def test_a_number_is_a_finite_number(path, value):
    path.write_text(record("rate", value))
    with pytest.raises(LogError, match="a number"):
        read_detail(path).number("rate")


def test_a_value_that_loadgen_could_not_compute_is_absent(path):
    path.write_text(record("rate", 7).replace("7", "-nan") + record("note", '"value": inf,'))
    log = read_detail(path)
    assert (log.values, log.undefined) == ({"rate": None, "note": '"value": inf,'}, ["rate"])
