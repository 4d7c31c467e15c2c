alias: detect-gpu
uid: "6ab88d2b4f51d232"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Describe the GPUs that a run may use, and their memory tier
tags: [detect, gpu, detect-gpu]
sealed: true
probe: true
inputs:
  gpu_memory:
    type: float
    min: 1
    max: 65536
    description: Each GPU's memory in GiB, in place of what is detected
  gpu_name:
    type: str
    description: The GPU's name, in place of what is detected
  num_gpus:
    type: int
    min: 1
    max: 4096
    description: How many GPUs to use, in place of all that are detected
  devices:
    type: list
    description: Which GPUs to use, such as `0,2`; numbers count the visible ones from 0
  required:
    type: bool
    description: Fail when there is no GPU, except in a dry run
  cards:
    description: "A device plug-in's list of cards as JSON, in place of those that `nvidia-smi` shows"
  listed_by: {description: "The folder of that plug-in, which errors name"}
  problem: {description: "Why that list is empty"}
  unlisted: {type: bool, description: "The plug-in cannot tell whether there are cards"}
  kind: {default: an NVIDIA GPU, description: What messages call such a card}
new_env_keys: [MLC_GPU_*]
