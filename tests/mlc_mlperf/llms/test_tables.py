import json
import pickle
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas
import pytest
from tokenizers import Tokenizer

from mlc_mlperf.api import DataSource, MlperfError, digest, load_code
from mlc_mlperf.benchmarks.data import DatasetPreparer
from mlc_mlperf.harness import untimed
from mlc_mlperf.harness.workload import BackendCode
from tests.mlc_mlperf.llms.logs import write_rows
from tests.mlc_mlperf.plugins.built_in import benchmark

TEXT = "The council met on Monday to discuss the river."
ROW = {"input": TEXT, "tok_input": [1, 2], "output": "yes"}


def data_code(name):
    return load_code(benchmark(name).data_module)


def prepare(name, path, trusted=False, **options):
    return data_code(name).prepare(DataSource(path, None, path.parent / "made", trusted, options))


def open_task(name, dataset, model, **fields):
    workload = benchmark(name).workload(dataset=str(dataset), model=str(model), **fields)
    workload = replace(workload, backend_plugin=BackendCode("unused"))
    return load_code(workload.task_code.code).open_task(workload)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_is_loaded_only_with_an_official_checksum_or_the_user_s_word(tmp_path):
    path, trace = tmp_path / "rows.PKL", tmp_path / "trace"
    path.write_bytes(pickle.dumps(Touches(trace)))
    with pytest.raises(MlperfError, match="matches no official checksum") as refusal:
        prepare("llama2-70b-99", path)
    assert "--trust_pickle" in refusal.value.hint and not trace.exists()
    with pytest.raises(MlperfError, match="is not a table"):
        prepare("llama2-70b-99", path, trust_pickle=True)
    assert trace.exists()


@pytest.mark.parametrize("as_folder", [False, True])
def test_the_official_pickle_becomes_lines_with_only_the_columns_that_are_read(tmp_path, as_folder):
    path = tmp_path / "orca/open_orca_gpt4_tokenized_llama.sampled_24576.pkl.gz"
    path.parent.mkdir()
    rows = [ROW | {"tok_input": np.array([1, 2]), "origin": "flan"}, ROW | {"output": np.nan}]
    pandas.DataFrame(rows, index=[7, 3]).to_pickle(path)
    made = prepare("llama2-70b-99", path.parent if as_folder else path, trusted=True)
    lines = data_code("llama2-70b-99").LAYOUT.table(made).read_text().splitlines()
    assert list(map(json.loads, lines)) == [ROW, ROW | {"output": None}]


def test_an_official_copy_needs_no_word_even_unpacked_and_vouches_for_no_other_file(tmp_path):
    row = benchmark("llama2-70b-99")
    (name,) = row.dataset.unpacked_checksums
    (path := tmp_path / "orca" / name).parent.mkdir()
    pandas.DataFrame([ROW]).to_pickle(path)
    dataset = replace(row.dataset, unpacked_checksums={name: digest(path, "md5")})
    child = SimpleNamespace(run=lambda job, _: SimpleNamespace(path=untimed.prepare(job)))
    preparation = DatasetPreparer(replace(row, dataset=dataset), tmp_path / "made", process=child)
    assert preparation.given(path).records == preparation.given(path.parent).records == 1

    pandas.DataFrame([ROW] * 2).to_pickle(f"{path}.GZ")
    if not Path(f"{path}.gz").exists():  # the file system tells the two apart
        assert preparation.given(path.parent).records == 1
    pandas.DataFrame([ROW] * 2).to_pickle(f"{path}.gz")
    with pytest.raises(MlperfError, match="matches no official checksum"):
        preparation.given(path.parent)


def test_each_mode_of_gpt_oss_has_its_file_and_its_length(tmp_path, tokenizer_file):
    files = ("perf/perf_eval_ref", "acc/acc_eval_ref", "acc/acc_eval_compliance_gpqa")
    for count, name in enumerate(files, 1):
        labels = {"dataset": "gpqa", "ground_truth": "A"} if count > 1 else {"dataset": "pubmed"}
        (path := tmp_path / f"data/{name}.parquet").parent.mkdir(parents=True, exist_ok=True)
        pandas.DataFrame([{"input_tokens": [count, 9], **labels}] * count).to_parquet(path)
    made = prepare("gpt-oss-120b", tmp_path / "data")
    assert data_code("gpt-oss-120b").count_records(made) == 1
    expected = {"performance": 1, "TEST09": 1, "accuracy": 2, "TEST07": 3}
    for phase, count in expected.items():
        task = open_task("gpt-oss-120b", made, tokenizer_file.parent, phase=phase)
        assert (task.sample_count, task.prompt(0).ids) == (count, [count, 9])
        assert task.decoding.max_new_tokens == (32768 if phase == "accuracy" else 10240)
        assert task.decoding.temperature == 1


def test_ids_are_sent_as_they_are_unless_they_are_another_tokenizer_s(tmp_path, tokenizer_file):
    ids = Tokenizer.from_file(str(tokenizer_file)).encode(f"<end> {TEXT} <end>").ids
    for given, sent in ((ids, ids), ([token + 90_000 for token in ids], ())):
        table = write_rows(tmp_path / "rows.jsonl", [ROW | {"tok_input": given}])
        prompt = open_task("llama2-70b-99", table, tokenizer_file.parent).prompt(0)
        assert prompt.ids == sent and TEXT in prompt.text


def test_only_a_trial_s_answers_are_cut_short(tmp_path, tokenizer_file):
    table = write_rows(tmp_path / "rows.jsonl", [{"input": TEXT, "max_new_tokens": 64}])
    for trial, longest in ((True, 64), (False, 1024)):
        task = open_task("llama2-70b-99", table, tokenizer_file.parent, trial=trial)
        assert task.decoding.max_new_tokens == longest


@pytest.mark.parametrize("end", ["\r\n\r\n", "\r"])
def test_lines_are_read_as_people_save_them(tmp_path, end):
    path = tmp_path / "rows.JSONL"
    path.write_bytes(end.join([json.dumps(ROW)] * 2).encode("utf-8-sig"))
    assert data_code("llama2-70b-99").count_records(path) == 2


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("", "has no rows"),
        ("[1]", "row 1 .* is not a JSON object"),
        ('{"dataset": "gpqa"}', "has no prompt"),
        ('{"tok_input": "1 2"}', "not a list of whole numbers"),
        ('{"tok_input": [2147483648]}', "not a list of whole numbers"),
        (r'{"text_input": "cut \ud83d"}', "half of a character"),
        ('{"tok_input": [1], "dataset": "gpqa"}', "has no `ground_truth`"),
        ('{"tok_input": [1], "dataset": "gsm8k"}', "`gsm8k`, which is none of gpqa"),
    ],
)
def test_a_malformed_table_is_refused_before_any_run(tmp_path, line, problem):
    (path := tmp_path / "rows.jsonl").write_text(line)
    with pytest.raises(MlperfError, match=problem):
        data_code("deepseek-r1").count_records(path)


def test_a_bom_before_a_blank_line_and_a_folder_in_capitals(tmp_path):
    row = {"input_tokens": [1], "dataset": "GPQA", "ground_truth": "a"}
    for name in ("PERF/Perf_Eval_Ref", "ACC/acc_eval_ref", "ACC/ACC_EVAL_COMPLIANCE_GPQA"):
        (path := tmp_path / f"{name}.JSONL").parent.mkdir(exist_ok=True)
        path.write_text(f"\r\n{json.dumps(row)}\r\n \r\n", encoding="utf-8-sig")
    assert data_code("gpt-oss-120b").count_records(tmp_path) == 1
