alias: mlperf-backend-transformers-serve
uid: "9b253ae94832f656"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Start `transformers serve` for each scenario of a benchmark, and measure it
tags: [mlperf-backend, mlperf-backend-transformers-serve]
sealed: true
offers:
  transformers-serve: {description: "`transformers serve`, which mlcrun installs and starts"}
inputs:
  replicas: {type: int, min: 1, max: 1024, tuning: true, description: How many servers share the load (default 1)}
  max_model_len:
    type: int
    min: 1
    tuning: true
    aliases: [context_length]
    description: The context length, for a prompt and its answer together; by default what the benchmark needs
  server_args: {tuning: true, description: "Further arguments for the server, quoted as in a shell"}
  server_program: {type: path, description: "`transformers`, or the folder that it is installed in"}
  client_processes: {type: int, min: 1, description: "How many processes read the streams; by default a quarter of the cores, up to 16"}
  max_concurrency: {type: int, min: 1, tuning: true, description: "The most requests that are open at once; by default 16,000 for each server"}
  stall_timeout: {type: float, min: 0.1, description: "Seconds without a token after which a server has stalled (default 120)"}
facts:
  service: serve,transformers
  abilities: [generate, transcribe]
  features: [beams, min-tokens, sampling, chat, pictures]
  code: mlc_mlperf.endpoint.backend
  asynchronous: true
  options: {dialect: transformers}
  requirements: {sets: [text], pip: [uvloop==0.24.0, httptools==0.9.0, msgspec==0.23.0]}
  devices: [cpu, cuda, xpu, mps]
  precisions: [float32, float16, bfloat16, int8, int4]
