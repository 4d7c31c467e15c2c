alias: build-mlperf-nvidia
uid: "bf08a22984d54f81"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Build NVIDIA's harness, plugins and LoadGen, and TensorRT-LLM for GPT-J
tags: [build, mlperf, nvidia, build-mlperf-nvidia]
sealed: true
cache: true
inputs:
  code: {type: str, required: true, description: The version of NVIDIA's code}
  checkout: {type: str, required: true, description: A clone that holds closed/NVIDIA}
  commit: {type: str, description: "That clone's commit, so that another builds again"}
  inference_checkout: {type: str, description: "A clone of mlcommons/inference, from v6.0 code on"}
  tensorrt_llm: {type: bool, description: "Also build TensorRT-LLM, which GPT-J needs"}
  compute_capability: {type: str, description: "The GPU's, which the build compiles for"}
new_env_keys: [MLC_NVIDIA_BUILD]
