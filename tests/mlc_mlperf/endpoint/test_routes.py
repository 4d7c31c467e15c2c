"""Chat, pictures, speech and sampling, through tasks that ask for them."""

import json
import wave
from dataclasses import replace

import pytest

from mlc_mlperf.harness.workload import TaskCode
from tests.mlc_mlperf.endpoint.servers import workload_for

TASK = """
from mlc_mlperf.api import Decoding, Prompt

class Task:
    sample_count, decoding = 2, {decoding}

    def prompt(self, index):
        return {prompt}

def open_task(workload):
    return Task()
"""
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
ASKS = [{"role": "user", "content": [PICTURE, {"type": "text", "text": "What is shown?"}]}]


@pytest.fixture
def run_task(bench, tokenizer_file):
    def run(server, prompt, decoding="Decoding(0, 64)", fails=False, **facts):
        code = bench.folder() / "task.py"
        code.write_text(TASK.format(prompt=prompt, decoding=decoding))
        task = TaskCode(str(code), "", **{"ability": "generate", "response": "text"} | facts)
        workload = replace(
            workload_for([server], tokenizer_file.parent, trial=False), task_plugin=task
        )
        return bench.measure(workload, mode="accuracy", fails=fails)

    return run


def test_chat_with_a_picture(serve, run_task):
    server, prompt = serve(answers={"shown": "A café"}), f"Prompt(messages={ASKS})"
    run = run_task(server, prompt, features=["chat", "pictures"])
    assert set(run.responses.values()) == {"A café".encode()}
    assert ["may go unnoticed" in note for note in run.outcome.notes] == [True]
    assert server.stats()["last"]["messages"] == ASKS
    assert "return_token_ids" not in server.stats()["last"]

    blind = run_task(serve(sees_pictures=False), prompt, features=["pictures"], fails=True)
    assert blind.outcome.error.endswith("needs: pictures")
    assert "does not ask for `chat`" in run_task(server, prompt, fails=True).outcome.error


def test_a_chat_that_lost_half_of_its_words(serve, run_task):
    server, prompt = serve(fault="short_prompt", tokenizer=""), "Prompt('a word ' * 50)"
    run = run_task(server, prompt, features=["chat"], fails=True)
    assert "shortened the prompt" in run.outcome.error


def test_speech(serve, run_task, tmp_path):
    for index in range(2):
        with wave.open(str(tmp_path / f"{index}.wav"), "wb") as sound:
            sound.setparams((1, 2, 16_000, 0, "NONE", ""))
            sound.writeframes(b"\r\n--" * 50 * (index + 1))
    server, prompt = serve(answers={"200": ""}), f"Prompt(audio=f'{tmp_path}/{{index}}.wav')"
    run = run_task(server, prompt, "Decoding(0, 64, language='en')", ability="transcribe")
    assert run.responses == {0: b"100 frames", 1: b""} and not run.outcome.unofficial
    assert server.stats()["last"] == {"model": "stand-in", "temperature": "0.0", "language": "en"}


@pytest.mark.parametrize(
    ("dialect", "fields"),
    [
        ("sglang", {"top_k": -1}),
        ("llama-cpp", {"top_k": 0, "min_p": 0}),
        ("transformers", {"generation_config": json.dumps({"do_sample": True, "top_k": 0})}),
    ],
)
def test_sampling_overrides_the_engine_s_own_limits(serve, run_task, dialect, fields):
    server, decoding = serve(dialect=dialect), "Decoding(0, 64, temperature=0.7, top_p=0.9)"
    run_task(server, "Prompt(ids=[300, 400, 500])", decoding, features=["sampling"])
    assert (fields | {"temperature": 0.7, "top_p": 0.9}).items() <= server.stats()["last"].items()
