alias: mlperf-backend-sglang
uid: "380847b197ced35f"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Start SGLang for each scenario of a benchmark, and measure it
tags: [mlperf-backend, mlperf-backend-sglang]
sealed: true
offers:
  sglang: {description: An SGLang server that mlcrun starts, yields_to_repo: true}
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
  server_program: {type: path, description: "`sglang`, or the folder that it is installed in"}
  client_processes: {type: int, min: 1, description: "How many processes read the streams; by default a quarter of the cores, up to 16"}
  max_concurrency: {type: int, min: 1, tuning: true, description: "The most requests that are open at once; by default 16,000 for each server"}
  stall_timeout: {type: float, min: 0.1, description: "Seconds without a token after which a server has stalled (default 120)"}
facts:
  service: serve,sglang
  abilities: [generate]
  features: [min-tokens, sampling, ids-in, ids-out, chat, pictures]
  code: mlc_mlperf.endpoint.backend
  asynchronous: true
  options: {dialect: sglang}
  requirements: {sets: [text], pip: [uvloop==0.24.0, httptools==0.9.0, msgspec==0.23.0]}
  devices: [cuda, xpu]
  precisions: [bfloat16, float16, fp8]
  stored_precisions: [int8, int4, nvfp4, mxfp4]
