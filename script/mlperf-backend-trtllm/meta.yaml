alias: mlperf-backend-trtllm
uid: "43425f5d3e1b91eb"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Start TensorRT-LLM for each scenario of a benchmark, and measure it
tags: [mlperf-backend, mlperf-backend-trtllm]
sealed: true
offers:
  trtllm: {aliases: [tensorrt-llm], description: A TensorRT-LLM server that mlcrun starts}
inputs:
  tp_size: {type: int, min: 1, tuning: true, description: How many GPUs each replica uses (default 1)}
  replicas: {type: int, min: 1, max: 1024, tuning: true, description: How many servers share the load (default 1)}
  max_model_len:
    type: int
    min: 1
    tuning: true
    aliases: [context_length]
    description: The context length, for a prompt and its answer together; by default what the benchmark needs
  batch_size: {type: int, min: 1, description: The most requests that a replica works on at once}
  server_args: {tuning: true, description: "Further arguments for the server, quoted as in a shell"}
  server_program: {type: path, description: "`trtllm-serve`, or the folder that it is installed in"}
  client_processes: {type: int, min: 1, description: "How many processes read the streams; by default a quarter of the cores, up to 16"}
  max_concurrency: {type: int, min: 1, tuning: true, description: "The most requests that are open at once; by default 16,000 for each server"}
  stall_timeout: {type: float, min: 0.1, description: "Seconds without a token after which a server has stalled (default 120)"}
facts:
  service: serve,trtllm
  abilities: [generate]
  features: [min-tokens, sampling, ids-in, ids-out, chat, pictures]
  code: mlc_mlperf.endpoint.backend
  asynchronous: true
  options: {dialect: trtllm}
  requirements: {sets: [text], pip: [uvloop==0.24.0, httptools==0.9.0, msgspec==0.23.0]}
  devices: [cuda]
  precisions: [bfloat16, float16]
  stored_precisions: [fp8, int8, int4, nvfp4, mxfp4]
