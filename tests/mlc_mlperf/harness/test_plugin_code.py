"""The harness runs code from a plug-in's folder, and names its file when that goes wrong."""

from dataclasses import replace

import numpy as np
import pytest
import tokenizers

from mlc_mlperf.harness import job as jobs
from mlc_mlperf.harness.plugin_facts import BackendCode, TaskCode
from tests.mlc_mlperf.harness.bench import Bench

NETWORK_TASK = """
import numpy as np
from mlc_mlperf.api import *
from .sizes import COUNT

class open_task:
    def __init__(self, workload):
        self.network = open_network(workload)
        self.traits = Traits(COUNT[workload.phase])
    def load(self, indices): pass
    def predict(self, indices):
        return [value.tobytes() for value in self.network.run({"x": np.array(indices)})["y"]]

def judge(workload, log):
    return Verdict({"sum": sum(log.responses(COUNT[workload.phase], "int64").values())[0]})
"""
TEXT_TASK = """
from mlc_mlperf.api import *

class open_task:
    sample_count, decoding = 3, Decoding(1, 4)
    def __init__(self, workload): pass
    def prompt(self, index): return Prompt("ay bee sea"[: 2 + 4 * index])
"""
BACKEND = """
import threading
from mlc_mlperf.api import *

def version(): return "7"

class load_network:
    inputs = {"x": Input((None,), "int64")}
    def __init__(self, workload): self.factor = int(workload.secret("factor") or 2)
    def run(self, feeds): return {"y": feeds["x"] * self.factor}

class load_language_model:
    context_length, refills = 6, False
    def __init__(self, workload): pass
    def reserve(self, tokens): pass
    def generate(self, prompts, decoding, exchange):
        first = {key: prompt.ids[0] for key, prompt in prompts.items()}
        exchange(first, {key: Answer(prompt.ids) for key, prompt in prompts.items()}, 0)

class connect:
    features, concurrency = (), 2
    def __init__(self, workload, decoding): pass
    def start(self, listener): self.listener = listener
    def load(self, prompts, decoding): self.prompts = prompts
    def warm_up(self): pass
    def submit(self, keys, indices):
        threading.Thread(target=self.answer, args=[dict(zip(keys, indices))]).start()
    def answer(self, requests):
        self.listener.first_tokens(dict.fromkeys(requests))
        self.listener.finished({k: Answer(text=self.prompts[i].text) for k, i in requests.items()})
    def close(self): return Report(unofficial=["it only echoes"])
"""


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def workload_of(folder, task=NETWORK_TASK, backend=BACKEND, asynchronous=False, **facts):
    (folder / "task.py").write_text(task)
    (folder / "backend.py").write_text(backend)
    (folder / "sizes.py").write_text("COUNT = {'performance': 9, 'accuracy': 4}")
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"ay": 1, "bee": 2, "sea": 3}, "ay"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    words.save(str(folder / "tokenizer.json"))
    return jobs.Workload(
        "mine",
        "acme",
        tokenizer=str(folder),
        task_plugin=TaskCode(str(folder / "task.py"), str(folder / "task.py"), **facts),
        backend_plugin=BackendCode(str(folder / "backend.py"), asynchronous=asynchronous),
    )


@pytest.mark.parametrize("workers", [1, 2])
def test_a_task_and_a_backend_from_files_are_measured_and_scored(bench, tmp_path, workers):
    workload = replace(workload_of(tmp_path), workers=workers)
    bench.env["MLC_SECRET_FACTOR"] = "10"
    run = bench.measure(workload, mode="accuracy")
    assert (run.outcome.versions["acme"], bench.score(workload, run)) == ("7", {"sum": 60})
    assert (run.folder / "accuracy.txt").read_text() == '{"sum": 60}\n'
    assert bench.measure(workload).outcome.sample_count == 9
    assert not list(tmp_path.glob("__pycache__"))


def test_a_model_in_the_process_gets_ids_that_fit_and_its_answer_is_decoded(bench, tmp_path):
    workload = workload_of(tmp_path, TEXT_TASK, ability="generate", response="text")
    assert bench.measure(workload, mode="accuracy").responses == {
        0: b"ay",
        1: b"ay bee",
        2: b"ay bee",
    }


def test_a_task_s_own_response_keeps_the_model_s_count_of_tokens(bench, tmp_path):
    task = TEXT_TASK + "    def response(self, index, answer): return answer.text.upper().encode()"
    workload = workload_of(tmp_path, task, ability="generate", response="text")
    run = bench.measure(workload, mode="accuracy", loadgen_model="llama3_1-8b")
    logged = {entry["qsl_idx"]: entry["token_count"] for entry in run.accuracy_log}
    assert (run.responses[1], logged) == (b"AY BEE", {0: 1, 1: 2, 2: 2})


@pytest.mark.parametrize("scenario", ["Offline", "Server"])
def test_an_asynchronous_backend_s_text_is_encoded_and_that_is_noted(bench, tmp_path, scenario):
    workload = workload_of(tmp_path, TEXT_TASK, asynchronous=True, ability="generate")
    conf = {"target_qps": 100}
    run = bench.measure(workload, scenario, "accuracy", conf, loadgen_model="llama3_1-8b")
    assert np.frombuffer(run.responses[2], "int32").tolist() == [1, 2, 3]
    assert run.outcome.unofficial == ["it only echoes"]
    assert "encoding their text again" in run.outcome.notes[0]


def test_a_feature_that_a_server_lacks_is_refused_and_in_a_trial_named(bench, tmp_path):
    facts = {"ability": "generate", "features": ["min-tokens"]}
    workload = workload_of(tmp_path, TEXT_TASK, asynchronous=True, **facts)
    assert "needs: min-tokens" in bench.measure(workload, fails=True).outcome.error
    timed = bench.run(jobs.Calibrate(replace(workload, trial=True), 0.05)).outcome
    assert "needs: min-tokens" in timed.notes[0]
    assert timed.samples_per_second > 0


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("task", "def predict", "def guess", "task.py` gave open_task, and must give an object"),
        ("task", "value.tobytes()", "value", "task.py` gave list, and must give a list of bytes"),
        ("task", "Traits(COUNT[workload.phase])", "Traits(0)", "task.py` has 0 samples"),
        ("backend", 'Input((None,), "int64")', "(1, 3)", "`inputs['x']` in `"),
        ("backend", '{"y": feeds["x"] * self.factor}', "[1]", "backend.py` gave list"),
        ("backend", "self.factor}", "self.fctor}", "backend.py`, line 10 failed with Attribute"),
        ("backend", "import threading", "import acme_rt", "No module named 'acme_rt'"),
    ],
)
def test_a_fault_names_its_file(bench, tmp_path, file, old, new, said):
    code = {"task": NETWORK_TASK, "backend": BACKEND}
    code[file] = code[file].replace(old, new)
    outcome = bench.measure(workload_of(tmp_path, **code), fails=True).outcome
    assert said in outcome.error
    assert f"{file}.py" in outcome.error
    assert outcome.hint


def test_a_fault_in_a_worker_names_its_file_too(bench, tmp_path):
    workload = workload_of(tmp_path, backend=BACKEND.replace("self.factor}", "self.fctor}"))
    outcome = bench.measure(replace(workload, workers=2), fails=True).outcome
    assert "backend.py`, line 10" in outcome.error


def test_a_backend_that_drops_a_prompt_ends_the_test(bench, tmp_path):
    backend = BACKEND.replace("exchange(first,", "(first,")
    workload = workload_of(tmp_path, TEXT_TASK, backend, ability="generate")
    assert "1 of its prompts unanswered" in bench.measure(workload, fails=True).outcome.error


def test_a_judge_must_give_a_verdict(bench, tmp_path):
    workload = workload_of(tmp_path, NETWORK_TASK.replace("Verdict(", "("))
    log = bench.measure(workload, mode="accuracy").folder / "mlperf_log_accuracy.json"
    outcome = bench.run(jobs.Score(workload, str(log), "accuracy.txt"), fails=True).outcome
    assert "task.py` gave dict, and must give a `Verdict`" in outcome.error


def test_a_file_of_the_folder_that_is_imported_as_a_package_gets_a_hint(bench, tmp_path):
    workload = workload_of(tmp_path, NETWORK_TASK.replace("from .sizes", "from sizes"))
    bench.root = tmp_path / "elsewhere"
    bench.root.mkdir()
    assert "`from . import sizes`" in bench.measure(workload, fails=True).outcome.hint


def test_ids_in_an_array_and_no_first_tokens_are_enough_for_loadgen(bench, tmp_path):
    backend = BACKEND.replace("exchange(first,", "exchange({},")
    backend = backend.replace("Answer(prompt.ids)", "Answer(numpy.array(prompt.ids))")
    workload = workload_of(tmp_path, TEXT_TASK, f"import numpy{backend}", ability="generate")
    conf = {"target_qps": 100}
    run = bench.measure(workload, "Server", "accuracy", conf, loadgen_model="llama3_1-8b")
    assert np.frombuffer(run.responses[1], "int32").tolist() == [1, 2]
    assert {entry["token_data"] for entry in run.accuracy_log} == {"01000000"}
