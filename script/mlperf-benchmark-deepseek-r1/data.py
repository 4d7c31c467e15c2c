"""DeepSeek-R1's table: problems from five data sets. A row's `dataset` selects its grader."""

from mlc_mlperf.scoring.programs import TEST_COLUMNS
from mlc_mlperf.tasks.prompt_tables import TableLayout

LAYOUT = TableLayout(
    files={"performance": "mlperf_deepseek_r1_dataset_4388_fp8_eval.pkl"},
    ids=("tok_input",),
    text=("templated_text_input", "text_input"),
    labels=("dataset", "ground_truth"),
    optional=TEST_COLUMNS,
    kinds={"dataset": ("gpqa", "mmlu_pro", "math500", "aime", "livecodebench")},
)
count_records, prepare = LAYOUT.count_records, LAYOUT.prepare
