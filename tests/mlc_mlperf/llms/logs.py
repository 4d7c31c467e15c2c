"""Tables and accuracy logs with answers that a test chooses."""

import json
from array import array
from dataclasses import replace

from tokenizers import Tokenizer

from mlc_mlperf.harness import job, untimed
from tests.mlc_mlperf.plugins.built_in import benchmark

CHANNEL_TOKENS = ["<|channel|>", "<|message|>", "<|return|>"]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def trial_rows(name, table=""):
    row = benchmark(name)
    lines = (row.file(row.trial.dataset) / table).read_text().splitlines()
    return list(map(json.loads, lines))


class Scorer:
    """Scores `answers`, which are pairs of a sample's index and a text, in `folder`."""

    def __init__(self, folder, tokenizer_file):
        self.folder, self.tokenizer_folder = folder, tokenizer_file.parent
        self.tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self.log, self.accuracy_txt = folder / "mlperf_log_accuracy.json", folder / "accuracy.txt"

    def write_log(self, answers, width="i", counted=True):
        entries = []
        for index, text in answers:
            ids = self.tokenizer.encode(text).ids
            entry = {"seq_id": len(entries), "qsl_idx": index}
            entry["data"] = array(width, ids).tobytes().hex().upper()
            entries.append(json.dumps(entry | ({"token_count": len(ids)} if counted else {})))
        self.log.write_text("[\n" + ",\n".join(entries) + "\n]\n")

    def __call__(self, name, rows, answers, width="i", counted=True, **options):
        self.write_log(answers, width, counted)
        table = write_rows(self.folder / "rows.jsonl", rows)
        workload = benchmark(name).workload(
            dataset=str(table), tokenizer=str(self.tokenizer_folder)
        )
        workload = replace(workload, options=options)
        return untimed.score(job.Score(workload, str(self.log), str(self.accuracy_txt)))
