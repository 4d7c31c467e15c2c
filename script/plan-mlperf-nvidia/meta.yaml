alias: plan-mlperf-nvidia
uid: "533fd7531025d2bb"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Choose NVIDIA's code, container image, batch size and arguments for a request
tags: [plan, mlperf, nvidia, plan-mlperf-nvidia]
sealed: true
probe: true
inputs:
  request: {type: str, required: true, description: "The request of `app,mlperf,inference,nvidia`, as JSON"}
  family: {type: str, required: true, choices: [gptj, bert, resnet50], description: The model's family}
  scenario: {type: str, required: true, description: The scenario}
  gpu_name: {type: str, required: true, description: The GPU's name}
  num_gpus: {type: int, required: true, description: How many GPUs there are}
  row: {type: str, description: The batch size of the user's row that applies}
  mlcflow_row: {type: str, description: That batch size if the row uses mlcflow's name for it}
  row_before_v5: {type: str, description: That row's batch size for NVIDIA's v4 code}
  row_note: {type: str, description: The note that the plan shows for that row}
  presets: {type: str, description: "Batch sizes by the GPU's name, such as `l4=16 t4=256`"}
  default_row: {type: str, description: The batch size of the built-in row that applies}
  default_row_before_v5: {type: str, description: That row's batch size for NVIDIA's v4 code}
  default_row_note: {type: str, description: The note that the plan shows for that row}
  default_presets: {type: str, description: The built-in batch sizes by the GPU's name}
new_env_keys: [MLC_NVIDIA_*]
