alias: mlperf-backend-endpoint
uid: "c47e0b6d92a1f358"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Measure an OpenAI-compatible server that is already running
tags: [mlperf-backend, mlperf-backend-endpoint]
sealed: true
probe: true
packages: [mlc_mlperf.endpoint]
offers:
  endpoint: {description: "A running OpenAI-compatible server, by its URL", yields_to_repo: true}
inputs:
  api_server:
    aliases: [url, base_url]
    chooses: true
    in_place_of: [vllm, sglang, trtllm, llama-cpp, transformers-serve]
    tuning: true
    description: The server's URL, with or without `/v1`; several with commas share the load
  api_key: {secret: true, env: MLC_API_KEY, description: The key that the server asks for; by default MLC_API_KEY}
  served_model:
    aliases: [vllm_model_name]
    tuning: true
    description: The server's name for the model; by default its only one
  dialect:
    choices: [llama-cpp, ollama, openai, sglang, transformers, trtllm, vllm]
    description: The engine behind the URL; by default it is detected
  ca_file: {type: path, description: "A PEM file of certificates to trust, besides the system's"}
  client_cert: {type: path, description: "A PEM file with this machine's certificate and key, for a server that requires one"}
  client_processes:
    type: int
    min: 1
    max: 256
    description: How many processes read the streams; by default a quarter of the cores, up to 16
  max_concurrency:
    type: int
    min: 1
    tuning: true
    description: The most requests that are open at once; by default 16,000 for each server
  stall_timeout:
    type: float
    min: 0.1
    description: Seconds without a token after which a server has stalled (default 120)
facts:
  abilities: [generate, transcribe]
  # The features that a server may have. A probe before each test finds out which it has.
  features: [beams, min-tokens, sampling, ids-in, ids-out, chat, pictures]
  code: mlc_mlperf.endpoint.backend
  asynchronous: true
  needs_weights: false
  remote: true
  requirements: {sets: [text], pip: [uvloop==0.24.0, httptools==0.9.0, msgspec==0.23.0]}
  devices: [remote]
  # mlcrun cannot detect or set a running server's precision, so `--precision` only labels the result.
  precisions: [unstated, float32, float16, bfloat16, fp8, int8, int4, nvfp4, mxfp4]
