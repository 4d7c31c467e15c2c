alias: serve-llama-cpp
uid: "85afa2f1a54493d8"
automation_alias: script
automation_uid: 5b4e0237da074764
name: A service that serves a GGUF file with llama.cpp, without prefix reuse
tags: [serve, llama-cpp, serve-llama-cpp]
sealed: true
probe: true
inputs:
  checkpoint: {type: path, required: true, description: "The GGUF file"}
  device: {default: cpu, env: MLC_SERVER_DEVICE, description: "`cpu`, or the kind of GPU"}
  precision: {choices: [float32, float16, bfloat16, fp8, int8, int4, nvfp4, mxfp4], description: The type of the weights}
  tp_size: {type: int, min: 1, description: How many GPUs each replica uses (default 1)}
  replicas: {type: int, min: 1, max: 1024, description: How many copies to start (default 1)}
  max_model_len: {type: int, min: 1, description: "The context length, for a prompt and its answer together"}
  tokens_needed: {type: int, min: 1, description: "The default for `max_model_len`, capped at the model's own context length"}
  batch_size: {type: int, min: 1, description: "How many requests a replica works on at once (default 4 on the CPU, else 16)"}
  threads: {type: int, min: 1, description: CPU threads for each replica}
  server_args: {description: "Further arguments, quoted as in a shell"}
  server_program: {type: path, description: "`llama-server`, or the folder that it is installed in"}
  gpu_variable: {description: The variable that selects GPUs; by default CUDA_VISIBLE_DEVICES}
service: {ready: /health, timeout: 20m}
new_env_keys: [MLC_SERVER_VERSION, MLC_SERVER_NODES, MLC_SERVER_GPUS_PER_NODE]
