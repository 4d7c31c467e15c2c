alias: get-mlperf-nvidia-scratch
uid: "ddbcddd98e70fbff"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Make the folder in which NVIDIA's code keeps models and data sets
tags: [get, mlperf, nvidia, scratch, get-mlperf-nvidia-scratch]
sealed: true
cache: true
portable: true
inputs:
  code: {type: str, required: true, description: "The version of NVIDIA's code; each has its own folder"}
  scratch_path: {type: output, description: Use this folder in place of the cache entry}
  checkpoint: {type: path, description: A GPT-J checkpoint to link into it}
  dataset: {type: output, description: "ImageNet's validation images, to link into it"}
new_env_keys: [MLC_NVIDIA_SCRATCH]
