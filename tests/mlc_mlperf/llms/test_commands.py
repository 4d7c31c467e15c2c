"""The main command against the scripted server, in this Python and with the tests' tokenizer."""

import json
import sys
from pathlib import Path

import pandas
import pytest

from tests.mlc_mlperf.endpoint.servers import running
from tests.mlc_mlperf.llms.logs import trial_rows

SOME_RIGHT = {
    "12 times 12": "It is \\boxed{144}",
    "from 1 to 10": "It is \\boxed{54}",
    "6/8": "It is \\boxed{0.75}",
    "2(x + 3)": "It is \\boxed{6 + 2x}",
    "hexagon": "ANSWER: E",
    "a metal": "ANSWER: A",
    "pumps blood": "ANSWER: A",
    "negative charge": "ANSWER: D",
    "in orbit": "ANSWER: C",
}


@pytest.fixture
def trial(site, tokenizer_file):
    def run(model, *flags, answers=SOME_RIGHT, variations=""):
        with running(tokenizer=tokenizer_file, answers=answers) as server:
            done = site.run(
                f"run-mlperf,inference,_trial{variations}",
                f"--model={model}",
                f"--api_server={server.url}",
                f"--tokenizer={tokenizer_file.parent}",
                f"--python={sys.executable}",
                f"--results_dir={site.root / 'results'}",
                *flags,
            )
            done.last_request = server.stats()["last"]
        done.folder = next(filter(Path.is_dir, site.root.glob("results/*_results/*/*")))
        return done

    return run


def scores_in(folder):
    return json.loads((folder / "accuracy/mlcrun-scores.json").read_text())["scores"]


def test_llama_2_in_interactive_with_test06(trial):
    answers = {row["input"][20:50]: row["output"] for row in trial_rows("llama2-70b-99")[:2]}
    flags = ("--scenario=Interactive", "--target_qps=200", "--test_query_count=2", "--compliance")
    folder = trial("llama2-70b-99.9", *flags, answers=answers).folder / "interactive"
    assert scores_in(folder)["rougeLsum"] == 100
    assert "TEST06 verification complete" in (folder / "TEST06/verify_accuracy.txt").read_text()


def test_deepseek_shows_each_set_s_score_and_how_to_get_the_overall_one(trial):
    done = trial("deepseek-r1", variations=",_accuracy-only")
    scores = scores_in(done.folder / "offline")
    assert [scores[name] for name in ("aime1983", "math500", "mmlu_pro")] == [50, 100, 50]
    assert "math500" in done.stdout and "exact_match" not in done.stdout
    assert "add `--run_code`" in done.stdout and "near zero are expected" in done.stdout


def test_gpt_oss_samples_and_is_audited_on_each_test_s_own_file(trial):
    done = trial("gpt-oss-120b", "--compliance", variations=",_performance-only")
    assert done.last_request["temperature"] == 1
    scored = (done.folder / "offline/TEST07/verify_accuracy.txt").read_text()
    assert "'exact_match': 75.000" in scored and "TEST PASS" in scored
    lengths = (done.folder / "offline/TEST09/verify_output_len.txt").read_text()
    assert "samples = 6" in lengths and "TEST FAIL: the mean of output tokens is 13," in lengths


def test_another_harness_s_log_is_scored_from_a_pickle_on_the_user_s_word(site, score):
    rows = [{"tok_input": [1], "metric": "qa_em", "gt_output": word} for word in ("iron", "tin")]
    pandas.DataFrame(rows).to_pickle(site.cwd / "rows.pkl")
    score.write_log([(0, "Answer: iron"), (1, "Answer: lead")], "q")
    command = (
        *("process,mlperf,accuracy", "--model=llama3.1-405b", "--dataset=rows.pkl"),
        *(f"--result_dir={score.folder}", f"--tokenizer={score.tokenizer_folder}"),
        f"--python={sys.executable}",
    )
    assert "add `--trust_pickle`" in site.run(*command, code=1).stderr
    assert site.exports(*command, "--trust_pickle")["MLC_MLPERF_SCORE_EXACT_MATCH"] == "50.0"


def test_a_submission_needs_the_programs_to_be_run_and_plans_their_tests(site):
    command = ("run-mlperf,inference,_submission", "--model=deepseek-r1", "--division=closed")
    command += ("--submitter=Example", "--dry_run")
    assert "has only with `--run_code`" in site.run(*command, code=2).stderr
    plan = site.run(*command, "--run_code").stdout
    assert "test.jsonl (1.3 GB)" in plan and "DeepSeek-R1 (689 GB)" in plan


def test_a_closed_submission_on_other_data_is_refused_before_it_is_measured(site, tokenizer_file):
    (site.cwd / "mine.json").write_text(json.dumps([{"input": "A storm.", "output": "Rain."}]))
    with running(tokenizer=tokenizer_file) as server:
        done = site.run(
            *("run-mlperf,inference,_submission", "--model=llama3_1-8b", "--division=closed"),
            *(f"--api_server={server.url}", "--derived", "--precision=fp8", "--dataset=mine.json"),
            *(f"--tokenizer={tokenizer_file.parent}", f"--python={sys.executable}"),
            *("--submitter=Example", "--category=datacenter"),
            code=1,
        )
    assert "cannot enter a closed submission, so nothing was measured" in done.stderr
    assert "unofficial data set mine.json" in done.stderr
    assert not list(site.home.rglob("mlperf_log_*"))


def test_interactive_in_round_5_0_is_named_by_its_own_benchmark(site):
    flags = ("--model=llama2-70b-99.9", "--scenario=Interactive")
    refusal = site.run("run-mlperf,inference,_r5.0", *flags, code=2).stderr
    assert "`--model=llama2-70b-interactive-99.9 --scenario=Server`" in refusal
