"""Writes a random model shaped like Llama 3.1, and its greedy answer to a prompt of 150 tokens.

It runs in a Python that has PyTorch: FOLDER, which holds a tokenizer.json already.
"""

import json
import sys
from pathlib import Path

import torch
import transformers

folder = Path(sys.argv[1])
tokenizer = transformers.PreTrainedTokenizerFast(
    tokenizer_file=str(folder / "tokenizer.json"), eos_token="<end>"
)
tokenizer.save_pretrained(folder)
rope = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,  # so that a short prompt shows the scaling
}
config = transformers.LlamaConfig(
    vocab_size=len(tokenizer),
    hidden_size=64,
    intermediate_size=128,
    num_hidden_layers=2,
    num_attention_heads=4,
    num_key_value_heads=2,
    max_position_embeddings=1024,
    rope_parameters=rope,
    initializer_range=0.3,
    bos_token_id=0,
    eos_token_id=0,
)
torch.manual_seed(0)
model = transformers.LlamaForCausalLM(config).to(torch.bfloat16)
# It speaks in words: servers refuse or replace stray bytes.
texts = [tokenizer.decode([number]).strip() for number in range(len(tokenizer))]
model.lm_head.weight.data[[not (text.isascii() and text.isalpha()) for text in texts]] = 0
model.save_pretrained(folder, max_shard_size="200KB")

prompt = list(range(300, 450))
model = transformers.LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32)
answer = model.generate(torch.tensor([prompt]), max_new_tokens=24, do_sample=False)
print(json.dumps({"prompt": prompt, "answer": answer[0, len(prompt) :].tolist()}))
