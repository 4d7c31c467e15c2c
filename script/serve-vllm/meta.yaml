alias: serve-vllm
uid: "4934feb62d8634fe"
automation_alias: script
automation_uid: 5b4e0237da074764
name: A service that serves a language model with vLLM, without prefix reuse
tags: [serve, vllm, serve-vllm]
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
  media: {env: MLC_SERVER_MEDIA, choices: [pictures, speech], description: What the prompts contain besides text}
  threads: {type: int, min: 1, description: CPU threads for each replica}
  server_args: {description: "Further arguments, quoted as in a shell"}
  server_program: {type: path, env: MLC_GIVEN_SERVER_PROGRAM, description: "`vllm`, or the folder that it is installed in"}
  gpu_variable: {description: The variable that selects GPUs; by default CUDA_VISIBLE_DEVICES}
default_env: {MLC_VLLM: vllm}
deps:
  - {tags: "detect,program", program: vllm}
  - tags: choose,framework-build
    device: cuda
    frameworks: vllm
    enable_if_env: {MLC_SERVER_DEVICE: [cuda]}
    skip_if_any_env: {MLC_GIVEN_SERVER_PROGRAM: ["on"], MLC_PROGRAM_PATH: ["on"]}
  - tags: get,python-env
    names: [server-env]
    packages: [<<<MLC_VLLM>>>==0.36.0]
    device: cuda
    ad: {python: {version_min: "3.11"}}
    enable_if_env: {MLC_SERVER_DEVICE: [cuda]}
    skip_if_any_env: {MLC_GIVEN_SERVER_PROGRAM: ["on"], MLC_PROGRAM_PATH: ["on"]}
update_meta_if_env:
  - enable_if_env: {MLC_SERVER_MEDIA: [speech]}
    env: {MLC_VLLM: "vllm[audio]"}
service: {ready: /health, timeout: 1h}
new_env_keys: [MLC_SERVER_VERSION, MLC_SERVER_NODES, MLC_SERVER_GPUS_PER_NODE]
