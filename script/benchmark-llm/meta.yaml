alias: benchmark-llm
uid: "312ef19d84133154"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Time a causal language model's load, prefill and decode, and measure its peak memory
tags: [benchmark, llm, benchmark-llm]
sealed: true
measures: true
packages: [mlc_mlperf]
inputs:
  model:
    type: str
    default: HuggingFaceTB/SmolLM2-135M-Instruct
    aliases: [checkpoint]
    env: MLC_LLM_MODEL
    description: A hub id or a folder
  revision: {type: str, env: MLC_LLM_REVISION, description: "The hub's branch, tag or commit"}
  framework:
    type: str
    default: pytorch
    choices_from: mlperf-backend
    aliases: [backend]
    env: MLC_LLM_FRAMEWORK
    description: What runs the model; a backend with the ability `lock-step`
  device:
    type: str
    default: cpu
    choices: [cpu, cuda]
    value_aliases: {gpu: cuda}
    env: MLC_LLM_DEVICE
    description: Where it runs; cuda is for pytorch
  precision:
    type: str
    default: float32
    choices: [float32, bfloat16, float16]
    value_aliases: {fp32: float32, bf16: bfloat16, fp16: float16}
    env: MLC_LLM_PRECISION
    description: The type of the weights and the arithmetic
  batch_size: {type: int, default: 1, min: 1, env: MLC_LLM_BATCH_SIZE, description: Prompts at a time}
  prompt_length:
    {type: int, default: 128, min: 1, env: MLC_LLM_PROMPT_LENGTH, description: Tokens in each prompt}
  new_tokens:
    {type: int, default: 32, min: 1, env: MLC_LLM_NEW_TOKENS, description: Tokens to generate for each}
  iterations: {type: int, default: 3, min: 1, description: Timed generations; their median counts}
  warmup: {type: int, default: 1, min: 0, description: Generations before the timed ones}
  threads: {type: int, min: 1, description: CPU threads; by default the framework chooses}
  no_weights:
    type: bool
    env: MLC_LLM_NO_WEIGHTS
    description: Build the model from its config with random weights, and download none
  python: {type: str, description: "Use this interpreter's environment, and install nothing"}
  hf_token: {type: str, secret: true, description: A token for gated models; by default HF_TOKEN}
deps:
  - {offer: framework, as: MLC_BACKEND}
  - {tags: "plan,llm-benchmark", pass_request: request}
  - tags: detect,gpu
    required: true
    num_gpus: 1
    enable_if_env: {MLC_LLM_DEVICE: [cuda]}
  - tags: choose,framework-build
    frameworks: <<<MLC_LLM_PACKAGE_SETS>>>
    pass_inputs: [device, python]
  - tags: get,ml-model
    names: [config]
    source: <<<MLC_LLM_MODEL>>>
    config_only: true
    revision: <<<MLC_LLM_HUB_REVISION>>>
    pass_inputs: [hf_token]
  - tags: get,python-env
    names: [python-env]
    sets: <<<MLC_LLM_PACKAGE_SETS>>>
    packages: <<<MLC_LLM_PACKAGE_PIP>>>
    device: <<<MLC_FRAMEWORK_BUILD>>>
    pass_inputs: [python]
  - tags: describe,llm
    config: <<<MLC_ML_MODEL_PATH>>>/config.json
    python: <<<MLC_PYTHON_BIN_WITH_PATH>>>
  # Before the weights, so that a model which cannot fit is not even downloaded.
  - tags: check,llm,memory
    shape: <<<MLC_LLM_SHAPE>>>
    gpu_memory: <<<MLC_GPU_MEMORY_GIB>>>
    converter: <<<MLC_LLM_CONVERTER>>>
    pass_request: request
  - tags: get,ml-model
    names: [model]
    source: <<<MLC_LLM_MODEL>>>
    revision: <<<MLC_LLM_HUB_REVISION>>>
    pass_inputs: [hf_token]
    skip_if_env: {MLC_LLM_NO_WEIGHTS: ["on"]}
  - tags: <<<MLC_LLM_CONVERTER>>>
    model: <<<MLC_ML_MODEL_PATH>>>
    precision: <<<MLC_LLM_PRECISION>>>
    no_weights: <<<MLC_LLM_NO_WEIGHTS>>>
    python: <<<MLC_PYTHON_BIN_WITH_PATH>>>
    packages: <<<MLC_PYTHON_ENV_PACKAGES>>>
    enable_if_env: {MLC_LLM_CONVERTER: ["on"]}
new_env_keys: [MLC_LLM_RESULT_*, MLC_PYTHON_ENV_PACKAGES]
