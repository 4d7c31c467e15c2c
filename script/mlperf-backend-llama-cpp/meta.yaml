alias: mlperf-backend-llama-cpp
uid: "e2af439a5646aec4"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Start llama.cpp for each scenario of a benchmark, and measure it
tags: [mlperf-backend, mlperf-backend-llama-cpp]
sealed: true
offers:
  llama-cpp: {aliases: [llama.cpp], description: A llama.cpp server that mlcrun starts}
inputs:
  tp_size: {type: int, min: 1, tuning: true, description: The GPUs that one replica spans (default 1)}
  replicas: {type: int, min: 1, max: 1024, tuning: true, description: How many servers share the load (default 1)}
  max_model_len:
    type: int
    min: 1
    tuning: true
    aliases: [context_length]
    description: The most tokens in a prompt and its answer; by default what the benchmark needs
  batch_size: {type: int, min: 1, description: "A replica's slots, each with a context of its own (default 4 on the CPU, else 16)"}
  server_args: {tuning: true, description: "Further arguments for the server, quoted as in a shell"}
  server_program: {type: path, description: "`llama-server`, or the folder that it is installed in"}
  client_processes: {type: int, min: 1, description: "As for `--framework=endpoint`"}
  max_concurrency: {type: int, min: 1, tuning: true, description: "As for `--framework=endpoint`"}
  stall_timeout: {type: float, min: 0.1, description: "As for `--framework=endpoint`"}
facts:
  service: serve,llama-cpp
  abilities: [generate]
  features: [min-tokens, sampling, ids-in, chat]
  code: mlc_mlperf.endpoint.backend
  asynchronous: true
  options: {dialect: llama-cpp}
  requirements: {sets: [text], pip: [uvloop==0.24.0, httptools==0.9.0, msgspec==0.23.0]}
  devices: [cpu, cuda, xpu, mps]
  precisions: [float32, float16, bfloat16, int8, int4]
  stored_precisions: [mxfp4]
  reads: [.gguf]
  converts: {hub: {pip: [gguf==0.19.0, ml-dtypes, safetensors]}}
  converter: convert.py
  converts_to_precision: true
