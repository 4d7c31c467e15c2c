"""Writes a random GPT-J and a data set of MLPerf's size. Runs in the benchmark's Python."""

import sys
from pathlib import Path

import pyarrow.parquet
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

folder = Path(sys.argv[1])
articles = [f"Ferry {number} left the harbour on time." for number in range(13368)]
table = pyarrow.table({"article": articles, "highlights": ["A ferry left."] * len(articles)})
pyarrow.parquet.write_table(table, folder / "validation.parquet")

words = ByteLevelBPETokenizer()
words.train_from_iterator(articles[:50], 300, special_tokens=["<end>"], show_progress=False)
tokenizer = transformers.PreTrainedTokenizerFast(
    tokenizer_object=words._tokenizer, eos_token="<end>"
)
tokenizer.save_pretrained(folder / "model")
torch.manual_seed(0)
sizes = {"n_embd": 32, "n_layer": 1, "n_head": 2, "rotary_dim": 8, "vocab_size": len(tokenizer)}
config = transformers.GPTJConfig(**sizes, bos_token_id=0, eos_token_id=0)
transformers.GPTJForCausalLM(config).save_pretrained(folder / "model")
