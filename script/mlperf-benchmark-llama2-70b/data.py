"""OpenOrca's questions in Llama 2's markup, with reference answers."""

from mlc_mlperf.tasks.prompt_tables import TableLayout

LAYOUT = TableLayout(
    files={"performance": "open_orca_gpt4_tokenized_llama.sampled_24576.pkl.gz"},
    ids=("tok_input",),
    text=("input",),
    labels=("output",),
)
count_records, prepare = LAYOUT.count_records, LAYOUT.prepare
