alias: mlperf-backend-vllm
uid: "71d2f88e7f3780e0"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Start vLLM for each scenario of a benchmark, and measure it
tags: [mlperf-backend, mlperf-backend-vllm]
sealed: true
offers:
  vllm: {description: A vLLM server that mlcrun starts, yields_to_repo: true}
inputs:
  tp_size:
    type: int
    min: 1
    tuning: true
    aliases: [vllm_tp_size]
    description: How many GPUs each replica uses (default 1)
  replicas: {type: int, min: 1, max: 1024, tuning: true, description: How many servers share the load (default 1)}
  max_model_len:
    type: int
    min: 1
    tuning: true
    aliases: [context_length]
    description: The context length, for a prompt and its answer together; by default what the benchmark needs
  batch_size: {type: int, min: 1, description: The most requests that a replica works on at once}
  server_args: {tuning: true, description: "Further arguments for the server, quoted as in a shell"}
  server_program: {type: path, description: "`vllm`, or the folder that it is installed in"}
  client_processes: {type: int, min: 1, description: "How many processes read the streams; by default a quarter of the cores, up to 16"}
  max_concurrency: {type: int, min: 1, tuning: true, description: "The most requests that are open at once; by default 16,000 for each server"}
  stall_timeout: {type: float, min: 0.1, description: "Seconds without a token after which a server has stalled (default 120)"}
facts:
  service: serve,vllm
  abilities: [generate, transcribe]
  features: [beams, min-tokens, sampling, ids-in, ids-out, chat, pictures]
  code: mlc_mlperf.endpoint.backend
  asynchronous: true
  options: {dialect: vllm}
  requirements: {sets: [text], pip: [uvloop==0.24.0, httptools==0.9.0, msgspec==0.23.0]}
  devices: [cuda, cpu, xpu]
  precisions: [bfloat16, float16, float32, fp8, nvfp4, mxfp4]
  stored_precisions: [int8, int4]
