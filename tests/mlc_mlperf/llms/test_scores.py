import ast
import hashlib
import json

import pytest

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.rounds import load_round
from mlc_mlperf.scoring.expressions import are_equal
from mlc_mlperf.scoring.sentences import english_lines
from tests.mlc_mlperf.llms import cases
from tests.mlc_mlperf.llms.logs import trial_rows
from tests.mlc_mlperf.plugins.built_in import benchmark


def read_by_checker(name, score):
    rules = load_round("v6.0")
    wanted = rules.benchmark(benchmark(name).checker_name).accuracy_min
    return set(wanted), dict(rules.metrics_in(score.accuracy_txt.read_text(), wanted))


def test_sentences_end_where_nltk_s_model_of_english_ends_them():
    from punkt.data import english

    text = " Mr. Lee of Acme Inc. left the U.S. on Monday. He flew. "
    assert english_lines(text) == "Mr. Lee of Acme Inc. left the U.S. on Monday.\nHe flew."
    tables = [english.ABBREV_TYPES, english.SENT_STARTERS, english.COLLOCATIONS]
    listed = json.dumps([sorted(each) for each in (*tables, english.ORTHO_CONTEXT.items())])
    # The same sum over the four files of NLTK's punkt_tab/english.
    assert hashlib.sha256(listed.encode()).hexdigest()[:16] == "97cb2d584eb0e7fc"


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("width", ["i", "q"])
def test_llama_2_counts_the_first_answer_in_a_log_of_either_width(score, width, counted):
    rows = trial_rows("llama2-70b-99")[:2]
    answers = [(1, rows[1]["output"]), (0, "zzzz"), (0, rows[0]["output"])]
    scores = score("llama2-70b-99", rows, answers, width, counted)
    tokens = sum(len(score.tokenizer.encode(text).ids) for _, text in answers[:2])
    assert (scores["rouge2"], scores["gen_num"], scores["gen_tok_len"]) == (50, 2, tokens)
    wanted, read = read_by_checker("llama2-70b-99", score)
    assert read.keys() == wanted and float(read["TOKENS_PER_SAMPLE"]) == tokens / 2


@pytest.mark.parametrize(("metric", "truth", "answer", "expected"), cases.LONG_DOCUMENTS)
def test_the_metrics_of_long_documents(score, metric, truth, answer, expected):
    scores = score("llama3_1-405b", [{"metric": metric, "gt_output": truth}], [(0, answer)])
    assert scores["rougeL" if metric == "rouge" else "exact_match"] == expected


@pytest.mark.parametrize(
    ("name", "kind", "truth", "answer", "right"),
    [("deepseek-r1", *case) for case in cases.REASONING]
    + [("gpt-oss-120b", *case) for case in cases.CHANNELS],
)
def test_right_and_wrong_answers(score, name, kind, truth, answer, right):
    scores = score(name, [{"dataset": kind, "ground_truth": truth}], [(0, answer)])
    assert scores["exact_match"] == 100 * right
    wanted, read = read_by_checker(name, score)
    assert read.keys() == wanted and float(read["exact_match"]) == 100 * right


@pytest.mark.parametrize(
    ("given", "truth", "equal"),
    [
        ("\\dfrac34", "\\frac{3}{4}", True),
        ("0.5", "1/2", True),
        ("\\frac{6}{8}", "\\frac{3}{4}", False),
        ("x = 5", "5", True),
        ("2+3", "5", False),
        ("2(x+3)", "2x+6", True),
        ("90^\\circ", "90", True),
        ("1,\\!000 \\text{ cm}", "1000", True),
        ("\\text{East}", "east", True),
        ("\\sqrt{8}", "2\\sqrt2", True),
        ("\\left(1, 2\\right]", "(1,2)", False),
        ("(0.25, x+x)", "(\\frac{1}{4}, 2x)", True),
        ("exit()", "x", False),
        ("\\frac", "1", False),
    ],
)
def test_expressions_are_compared_as_prm800k_compares_them(given, truth, equal):
    assert are_equal(given, truth) is equal


def test_gpt_oss_weighs_each_set_by_its_repeats_and_keeps_repeated_entries(score):
    rows = [
        {"dataset": "aime25", "ground_truth": "1"},
        {"dataset": "gpqa_diamond", "ground_truth": "A"},
    ]
    scores = score("gpt-oss-120b", rows, [(0, "\\boxed{1}"), (0, "\\boxed{2}"), (1, "A")])
    assert scores["exact_match"] == round(100 * (1 / 8 + 1 / 5) / (2 / 8 + 1 / 5), 3)


@pytest.mark.parametrize("name", ["deepseek-r1", "gpt-oss-120b"])
def test_programs_are_not_run_unasked_and_then_no_overall_score_is_written(
    score, name, monkeypatch
):
    rows, trace = trial_rows("deepseek-r1")[2:5], score.folder / "trace"
    answers = list(enumerate(["ANSWER: B", "ANSWER: A", f"```python\nopen('{trace}', 'w')\n```"]))
    scores = score(name, rows, answers)
    assert (scores["gpqa"], scores["mmlu_pro"]) == (100, 0)
    assert "exact_match" not in scores and "exact_match" not in score.accuracy_txt.read_text()

    monkeypatch.setenv("PATH", str(score.folder))
    with pytest.raises(MlperfError, match="only in containers"):
        score(name, rows, answers, run_code=True)
    assert not trace.exists()


def test_deepseek_s_own_answers_to_official_rows_are_right(score, shared):
    lines = (shared / "data/deepseek/ds_samples.jsonl").read_text().splitlines()
    rows = [row for row in map(json.loads, lines) if row["dataset"] != "livecodebench"]
    score("deepseek-r1", rows, list(enumerate(row["ref_output"] for row in rows)))
    printed = ast.literal_eval(score.accuracy_txt.read_text().split("\n")[3])
    assert (printed["exact_match"], printed["num-samples"]) == (100, 4)
