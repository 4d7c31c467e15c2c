alias: serve-trtllm
uid: "63edba7f700f0fd2"
automation_alias: script
automation_uid: 5b4e0237da074764
name: A service that serves a language model with TensorRT-LLM, without prefix reuse
tags: [serve, trtllm, serve-trtllm]
sealed: true
probe: true
inputs:
  checkpoint: {type: path, required: true, description: "The model's folder"}
  device: {default: cuda, env: MLC_SERVER_DEVICE, description: "`cpu`, or the kind of GPU"}
  precision: {choices: [float32, float16, bfloat16, fp8, int8, int4, nvfp4, mxfp4], description: The type of the weights}
  tp_size: {type: int, min: 1, description: How many GPUs each replica uses (default 1)}
  replicas: {type: int, min: 1, max: 1024, description: How many copies to start (default 1)}
  max_model_len: {type: int, min: 1, description: "The context length, for a prompt and its answer together"}
  tokens_needed: {type: int, min: 1, description: "The default for `max_model_len`, capped at the model's own context length"}
  batch_size: {type: int, min: 1, description: The most requests that a replica works on at once}
  threads: {type: int, min: 1, description: CPU threads for each replica}
  server_args: {description: "Further arguments, quoted as in a shell"}
  server_program: {type: path, description: "`trtllm-serve`, or the folder that it is installed in"}
  gpu_variable: {description: The variable that selects GPUs; by default CUDA_VISIBLE_DEVICES}
service: {ready: /health, timeout: 1h}
new_env_keys: [MLC_SERVER_VERSION, MLC_SERVER_NODES, MLC_SERVER_GPUS_PER_NODE]
