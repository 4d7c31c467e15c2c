alias: register-mlperf-nvidia-system
uid: "64c5e8f9aa95002a"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Make this machine known to NVIDIA's code, unless it is listed there
tags: [register, mlperf, nvidia, system, register-mlperf-nvidia-system]
sealed: true
cache: true
inputs:
  build: {type: str, required: true, description: "What `build,mlperf,nvidia` exported"}
  scratch_path: {type: str, required: true, description: The folder of models and data sets}
  nvidia_system_name: {type: str, required: true, description: What to call an unlisted machine}
new_env_keys: [MLC_NVIDIA_SYSTEM, MLC_NVIDIA_SYSTEM_LISTED]
