"""Llama 3.1 405B's table of long documents. A row's `metric` selects how it is scored."""

from mlc_mlperf.tasks.prompt_tables import TableLayout

LAYOUT = TableLayout(
    files={"performance": "mlperf_llama3.1_405b_dataset_8313_processed_fp16_eval.pkl"},
    ids=("tok_input",),
    text=("input",),
    labels=("gt_output", "metric"),
    kinds={"metric": ("rouge", "niah_em", "qa_em")},
)
count_records, prepare = LAYOUT.count_records, LAYOUT.prepare
