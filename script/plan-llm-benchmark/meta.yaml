alias: plan-llm-benchmark
uid: "040a56c9c10f5dc3"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Check that a backend can run a language model benchmark, and say what it needs
tags: [plan, llm-benchmark]
sealed: true
probe: true
inputs:
  request: {type: str, required: true, description: "The request of `benchmark,llm`, as JSON"}
new_env_keys:
  [MLC_LLM_PACKAGE_*, MLC_LLM_CONVERTER, MLC_LLM_HUB_REVISION, MLC_LLM_SERVER_*,
   MLC_LLM_TOKENIZER*, MLC_LLM_CONVERSION*]
