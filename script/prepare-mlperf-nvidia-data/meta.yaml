alias: prepare-mlperf-nvidia-data
uid: "9f7b402e7bb60770"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Download and preprocess a model and its data set with NVIDIA's make targets
tags: [prepare, mlperf, nvidia, data, prepare-mlperf-nvidia-data]
sealed: true
cache: true
inputs:
  build: {type: str, required: true, description: "What `build,mlperf,nvidia` exported"}
  scratch_path: {type: str, required: true, description: The folder of models and data sets}
  family: {type: str, required: true, choices: [gptj, bert, resnet50], description: The model's family}
  model: {type: str, description: "The download of GPT-J, to link into the scratch folder"}
new_env_keys: []
