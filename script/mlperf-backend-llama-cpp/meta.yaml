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
  tp_size: {type: int, min: 1, tuning: true, description: How many GPUs each replica uses (default 1)}
  replicas: {type: int, min: 1, max: 1024, tuning: true, description: How many servers share the load (default 1)}
  max_model_len:
    type: int
    min: 1
    tuning: true
    aliases: [context_length]
    description: The context length, for a prompt and its answer together; by default what the benchmark needs
  batch_size: {type: int, min: 1, description: "How many requests a replica works on at once (default 4 on the CPU, else 16)"}
  server_args: {tuning: true, description: "Further arguments for the server, quoted as in a shell"}
  server_program: {type: path, description: "`llama-server`, or the folder that it is installed in"}
  client_processes: {type: int, min: 1, description: "How many processes read the streams; by default a quarter of the cores, up to 16"}
  max_concurrency: {type: int, min: 1, tuning: true, description: "The most requests that are open at once; by default 16,000 for each server"}
  stall_timeout: {type: float, min: 0.1, description: "Seconds without a token after which a server has stalled (default 120)"}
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
