"""The answer extractors and graders, on any text that a model may write."""

import ast
import os
import re
import typing
from pathlib import Path

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlc_mlperf.api import load_code
from mlc_mlperf.scoring import expressions, final_answers, graders
from tests.mlc_mlperf.plugins.built_in import benchmark

NAMES = ["deepseek-r1", "gpt-oss-120b"]
PARTS = [
    *("answer", "Answer:", "final", " ", "\n", "\\n", ":", "=", ".", "(", ")", "A", "b", "H", "K"),
    *("**", "['", "']", "\\boxed{", "{", "}", "12", "1000", "```", "```python", "py\n"),
    *("<|channel|>final", "<|message|>", "<|return|>"),
]
TEXTS = st.lists(st.sampled_from(PARTS), max_size=10).map(lambda parts: "".join(parts).strip())


def task_of(name):
    return load_code(benchmark(name).workload().task_code.code)


def extracted(task, text):
    letters = [(task.extract_letter(text, last) or "").upper() or None for last in "DJ"]
    return (
        *letters,
        final_answers.integer(text),
        final_answers.boxed(text),
        task.extract_program(text),
    )


@pytest.fixture(scope="module", params=NAMES)
def task_and_parsers(request):
    """Our task, and the parsing functions of MLCommons' scorer without its heavy imports."""
    if not (checkout := os.environ.get("MLC_TEST_INFERENCE_REPO")):
        pytest.skip("set MLC_TEST_INFERENCE_REPO to a checkout of mlcommons/inference")
    module = ast.parse(Path(checkout, "language", request.param, "eval_accuracy.py").read_bytes())
    wanted = ("parse_", "validate_text", "extract_final", "strip_markdown")
    module.body = [node for node in module.body if getattr(node, "name", "").startswith(wanted)]
    parsers = {**vars(typing), "re": re, "pd": pandas}
    exec(compile(module, "eval_accuracy.py", "exec"), parsers)
    return task_of(request.param), parsers


@pytest.mark.outside
@settings(max_examples=400)
@given(text=TEXTS)
def test_mlcommons_extracts_the_same_from_any_text(task_and_parsers, text):
    task, parsers = task_and_parsers
    letters = [parsers["parse_multiple_choice"](text, last) for last in "DJ"]
    others = [parsers[f"parse_{name}"](text) for name in ("aime_answer", "boxed_math", "code")]
    assert extracted(task, text) == (*letters, *others)


@pytest.fixture(scope="module", params=NAMES)
def task(request):
    return task_of(request.param)


@given(before=TEXTS)
def test_the_last_boxed_number_is_found_after_any_text(task, before):
    assert extracted(task, before + " \\boxed{ 42 }")[2:4] == (42, "42")


@pytest.mark.parametrize("start", ["answer", "answer:", "answer: (", "\\boxed{"])
def test_a_model_that_emits_only_spaces_does_not_hang_the_scorer(task, start):
    """Patterns that can match a run of spaces in two ways would take days on this."""
    assert extracted(task, f"So {start}{' ' * 300_000}zz")[:3] == (None, None, None)


def test_no_answer_is_never_right():
    assert not graders.by_letter(lambda text: None)("", "?")
    assert not graders.by_integer(f"\\boxed{{{'9' * 5000}}}", float("inf"))


def test_a_comparison_that_does_not_end_counts_as_wrong(monkeypatch):
    monkeypatch.setattr(expressions, "COMPARE_SECONDS", 0.2)
    assert not expressions.are_equal("9**9**9**9", "x")


@pytest.mark.parametrize("given", ['sqrt("1/4")', "(1<<1)/4"])
def test_strings_and_shifts_in_an_answer_are_not_evaluated(given):
    assert expressions.are_equal("sqrt(1/4)", "0.5") and not expressions.are_equal(given, "0.5")


def test_deepseek_s_program_is_its_first_block_and_gpt_oss_s_is_its_last():
    text = "```python\ndraft\n``` or rather ```python\nfinal\n```"
    assert [task_of(name).extract_program(text) for name in NAMES] == ["draft", "final"]
