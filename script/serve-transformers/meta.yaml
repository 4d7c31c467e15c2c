alias: serve-transformers
uid: "88da61e30f59f133"
automation_alias: script
automation_uid: 5b4e0237da074764
name: A service that serves a language model with `transformers serve`
tags: [serve, transformers, serve-transformers]
sealed: true
probe: true
inputs:
  checkpoint: {type: path, required: true, description: "The model's folder"}
  device: {default: cpu, env: MLC_SERVER_DEVICE, description: "`cpu`, or the kind of GPU"}
  precision: {env: MLC_SERVER_PRECISION, choices: [float32, float16, bfloat16, fp8, int8, int4, nvfp4, mxfp4], description: The type of the weights}
  replicas: {type: int, min: 1, max: 1024, description: How many copies to start (default 1)}
  max_model_len: {type: int, min: 1, description: "The context length, for a prompt and its answer together"}
  tokens_needed: {type: int, min: 1, description: "The default for `max_model_len`, capped at the model's own context length"}
  media: {env: MLC_SERVER_MEDIA, choices: [pictures, speech], description: What the prompts contain besides text}
  threads: {type: int, min: 1, description: CPU threads for each replica}
  server_args: {description: "Further arguments, quoted as in a shell"}
  server_program: {type: path, env: MLC_GIVEN_SERVER_PROGRAM, description: "`transformers`, or the folder that it is installed in"}
  gpu_variable: {description: The variable that selects GPUs; by default CUDA_VISIBLE_DEVICES}
deps:
  - tags: choose,framework-build
    frameworks: pytorch
    pass_inputs: [device]
    skip_if_env: {MLC_GIVEN_SERVER_PROGRAM: ["on"]}
  - tags: get,python-env
    names: [server-env]
    sets: [pytorch]
    packages: [accelerate, fastapi, openai, uvicorn, <<<MLC_QUANTISER>>>]
    device: <<<MLC_FRAMEWORK_BUILD>>>
    skip_if_env: {MLC_GIVEN_SERVER_PROGRAM: ["on"]}
update_meta_if_env:
  - enable_if_env: {MLC_SERVER_PRECISION: [int8, int4]}
    env: {MLC_QUANTISER: bitsandbytes}
  - enable_if_env: {MLC_SERVER_MEDIA: [pictures]}
    ad: {server-env: {packages: [pillow]}}
  - enable_if_env: {MLC_SERVER_MEDIA: [speech]}
    ad: {server-env: {packages: [python-multipart, soundfile, soxr]}}
service: {ready: /health, timeout: 20m}
new_env_keys: [MLC_SERVER_VERSION, MLC_SERVER_NODES, MLC_SERVER_GPUS_PER_NODE]
