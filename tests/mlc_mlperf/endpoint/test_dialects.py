import json
from array import array

import pytest
from tokenizers import Tokenizer

from mlc_mlperf.runner.compliance import token_checks
from tests.mlc_mlperf.endpoint.servers import END_TOKEN

LOG_ALL = {"target_qps": 200, "accuracy_log_sampling_target": 1000}
TEXT = "Café 🙂 costs €3,\n\n  says 東京."


@pytest.mark.parametrize(
    ("dialect", "ids_in", "ids_out"),
    [
        ("vllm", True, True),
        ("sglang", True, True),
        ("trtllm", True, True),
        ("llama-cpp", True, False),
        ("transformers", False, False),
        ("ollama", False, False),
    ],
)
def test_each_engine_is_known_and_gives_the_model_s_own_tokens(
    serve, measure, tokenizer_file, dialect, ids_in, ids_out
):
    server = serve(dialect=dialect, answers={"Summar": TEXT})
    run = measure(server, scenario="Server", conf=LOG_ALL)
    facts = run.outcome.backend_facts
    assert (facts["engine"], facts["ids_in"], facts["ids_reencoded"]) == (
        dialect,
        ids_in,
        not ids_out,
    )
    assert isinstance(server.stats()["last"]["prompt"], list) == ids_in
    assert server.stats()["last"]["temperature"] == 0
    assert facts["requests_resent"] == 0

    ids = Tokenizer.from_file(str(tokenizer_file)).encode(TEXT).ids
    assert set(run.responses.values()) == {array("i", [*ids, END_TOKEN]).tobytes()}
    log = run.folder / "mlperf_log_accuracy.json"
    assert all(token_checks(log, "Server", frozenset([END_TOKEN])).values())


@pytest.mark.parametrize("dialect", ["vllm", "trtllm", "llama-cpp", "transformers"])
def test_the_least_length_is_asked_for_in_the_engine_s_words(serve, measure, dialect):
    run = measure(serve(dialect=dialect, tokens=0), mode="accuracy", trial=False)
    assert {entry["token_count"] for entry in run.accuracy_log} == {2}


def test_a_feature_that_is_lacking_refuses_an_official_run_and_is_named_in_a_trial(serve, measure):
    server, lacking = serve(dialect="llama-cpp"), "needs: min-tokens, beams"
    assert lacking in measure(server, task="gptj", beams=4, trial=False, fails=True).outcome.error
    assert server.stats()["requests"] == 0
    assert any(lacking in note for note in measure(server, task="gptj", beams=4).outcome.notes)


def test_beams_are_asked_for_without_a_stream(serve, measure):
    server = serve(dialect="transformers")
    run = measure(server, task="gptj", beams=4, trial=False, mode="accuracy")
    asked = server.stats()["last"]
    settings = {"num_beams": 4, "early_stopping": True, "min_new_tokens": 30}
    assert (asked["stream"], json.loads(asked["generation_config"])) == (False, settings)
    assert {len(ids) for ids in run.responses.values()} == {31 * 8}


@pytest.mark.parametrize(
    ("dialect", "defect"), [("ollama", "adds 9 tokens"), ("plain", "does not count tokens")]
)
def test_a_server_that_changes_prompts_or_counts_nothing(serve, measure, dialect, defect):
    server = serve(dialect=dialect)
    assert defect in measure(server, trial=False, fails=True).outcome.details[0]
    assert defect in measure(server).outcome.unofficial[0]


def test_ids_are_not_exchanged_with_a_server_that_has_another_tokenizer(serve, measure):
    server = serve(tokenizer="")
    outcome = measure(server).outcome
    assert isinstance(server.stats()["last"]["prompt"], str)
    assert outcome.backend_facts["ids_reencoded"]
    assert outcome.unofficial == ["the server's tokenizer differs from the benchmark model's"]


def test_a_sound_server_gives_no_reason_to_doubt_it(serve, measure):
    outcome = measure(serve(), trial=False).outcome
    assert outcome.unofficial == []
    expected = {"engine_version": "1.2.3", "served_model": "stand-in", "prefix_reuse": "none"}
    assert expected.items() <= outcome.backend_facts.items()


def test_the_served_model(serve, measure):
    server = serve(dialect="llama-cpp", models=["a", "b"])
    assert measure(server, fails=True).outcome.hint == "`--served_model` takes a, b"
    assert "has no model `c`" in measure(server, served_model="c", fails=True).outcome.error
    measure(server, served_model="b")
    assert server.stats()["last"]["model"] == "b"


def test_servers_that_differ_are_refused(serve, measure):
    outcome = measure(serve(), serve(models=["other"]), fails=True).outcome
    assert "differ in engine" in outcome.error and "`other`" in outcome.details[1]


def test_a_server_behind_a_path(serve, measure):
    server = serve(prefix="/team")
    assert "lists no model" in measure(server, fails=True).outcome.error
    assert measure(server, api_server=f"{server.url}/team/v1/").outcome.samples_per_worker == [16]
