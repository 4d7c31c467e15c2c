alias: describe-llm
uid: "4c3c4a90985cfb04"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Count a causal language model's parameters and KV cache from its config alone
tags: [describe, llm, describe-llm]
sealed: true
cache: true
packages: [mlc_mlperf]
inputs:
  config: {type: path, required: true, description: The model's config.json}
  python:
    type: str
    required: true
    env: MLC_PYTHON_BIN_WITH_PATH
    description: An interpreter that has PyTorch and transformers
new_env_keys: [MLC_LLM_SHAPE]
