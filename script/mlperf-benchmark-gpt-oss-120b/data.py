"""gpt-oss's tables: one for performance runs, one for the accuracy run and one for TEST07."""

from mlc_mlperf.scoring.programs import TEST_COLUMNS
from mlc_mlperf.tasks.prompt_tables import TableLayout

LAYOUT = TableLayout(
    files={
        "performance": "perf/perf_eval_ref.parquet",
        "accuracy": "acc/acc_eval_ref.parquet",
        "TEST07": "acc/acc_eval_compliance_gpqa.parquet",
    },
    ids=("input_tokens", "tok_input"),
    text=("text_input",),
    labels=("dataset", "ground_truth"),
    optional=TEST_COLUMNS,
    kinds={"dataset": ("gpqa", "mmlu", "aime", "livecodebench")},
)
count_records, prepare = LAYOUT.count_records, LAYOUT.prepare
