alias: generate-mlperf-nvidia-engines
uid: "e7c85ec7dad79d88"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Build the TensorRT engines for a model, a scenario and a batch size
tags: [generate, mlperf, nvidia, engines, generate-mlperf-nvidia-engines]
sealed: true
cache: true
inputs:
  build: {type: str, required: true, description: "What `build,mlperf,nvidia` exported"}
  scratch_path: {type: str, required: true, description: The folder of models and data sets}
  nvidia_system_name: {type: str, required: true, description: What NVIDIA's code calls this machine}
  listed: {type: bool, description: NVIDIA has configs of its own for this machine}
  workload: {type: str, required: true, description: "What `plan,mlperf,nvidia` exported"}
new_env_keys: [MLC_NVIDIA_BUILT_WORKLOAD, MLC_NVIDIA_ENGINES]
