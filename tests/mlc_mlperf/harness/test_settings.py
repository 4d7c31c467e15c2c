from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.settings import normalise_conf
from tests.mlc_mlperf.harness.bench import Bench, synthetic


def test_a_conf_counts_as_people_save_it(tmp_path):
    bench = Bench(tmp_path)
    job, folder = bench.test_job(synthetic())
    text = "\ufeff*.*.min_query_count=023\r\n\r\n# short\r\n"
    text += "\tResNet50.offline.MIN_DURATION =0e3 # ms\r\n"
    (folder / "user.conf").write_bytes(text.encode())
    detail = bench.run(replace(job, loadgen_model="RESNET50"), folder).detail
    assert (detail["effective_samples_per_query"], detail["effective_min_duration_ms"]) == (23, 0)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("*.*.min_durration = 5", "cannot set `min_durration`"),
        ("*.*.qsl_rng_seed = 5", "the round fixes the seeds"),
        ("*.Batch.target_qps = 5", "one of Offline"),
        ("*.Server.target_latency = 2.5", "a whole number"),
        ("*.*.target_latency = 2.5", "a whole number"),
        ("*.*.min_duration = 1e999", "a whole number"),
        ("*.*.target_qps = fast", "MODEL.SCENARIO.KEY = NUMBER"),
        ("target_qps = 5", "MODEL.SCENARIO.KEY = NUMBER"),
    ],
)
def test_a_line_that_loadgen_would_ignore_is_refused(line, hint):
    with pytest.raises(MlperfError, match=r"line 2 of `user\.conf`") as caught:
        normalise_conf(f"bert.Server.target_qps = 1e-05\n{line}\n", "user.conf", "Server")
    assert hint in caught.value.hint


def test_a_stream_s_latency_may_have_a_fraction():
    assert (
        normalise_conf("*.*.target_latency=2.5", "", "SingleStream") == "*.*.target_latency = 2.5\n"
    )


@pytest.mark.parametrize(
    ("scenario", "conf"),
    [
        ("Offline", {"target_qps": 1e9}),
        ("Server", {"min_query_count": 10**12}),
        ("SingleStream", {"target_latency": 0.000001}),
    ],
)
def test_a_test_too_large_for_any_memory_is_refused(tmp_path, scenario, conf):
    conf = {"min_duration": 600_000, **conf}
    run = Bench(tmp_path).measure(synthetic(), scenario, conf=conf, fails=True)
    assert "the limit is 100,000,000" in run.outcome.error


PIECES = ["*.*.", "llama3.1.Server.", "target_qps", "=", " ", "1.5", "#", "\n", "\r", "é"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_is_refused_or_comes_out_in_loadgens_form(text):
    try:
        tidy = normalise_conf(f"*.*.min_duration=0\n{text}", "user.conf", "Server")
    except MlperfError:
        return
    assert normalise_conf(tidy, "user.conf", "Server") == tidy
    assert {line.split(" ")[1] for line in tidy.splitlines()} == {"="}
