alias: quantize-mlperf-nvidia-gptj
uid: "44d8e8206c2a9265"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Quantise GPT-J to FP8 with TensorRT-LLM
tags: [quantize, mlperf, nvidia, gptj, quantize-mlperf-nvidia-gptj]
sealed: true
cache: true
inputs:
  build: {type: str, required: true, description: "What `build,mlperf,nvidia` exported"}
  scratch_path: {type: str, required: true, description: The folder of models and data sets}
new_env_keys: []
