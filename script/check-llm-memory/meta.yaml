alias: check-llm-memory
uid: "e8b0b358632fefda"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Refuse a language model benchmark that cannot fit in memory
tags: [check, llm, memory, check-llm-memory]
sealed: true
probe: true
inputs:
  shape: {type: str, required: true, description: "What `describe,llm` exported"}
  request: {type: str, required: true, description: "The request of `benchmark,llm`, as JSON"}
  gpu_memory: {type: float, description: "The GPU's memory in GiB, if the model runs on one"}
  converter: {type: str, description: "The script that converts the model first, if one does"}
new_env_keys: []
