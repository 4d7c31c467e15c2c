alias: benchmark-llm
uid: "312ef19d84133154"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Time a language model's load, prefill and decode, or draw a server's load curve
tags: [benchmark, llm, benchmark-llm]
sealed: true
measures: true
packages: [mlc_mlperf, mlc_report]
inputs:
  model:
    type: str
    default: HuggingFaceTB/SmolLM2-135M-Instruct
    aliases: [checkpoint]
    env: MLC_LLM_MODEL
    description: A hub id or a folder, or a file that the server reads
  revision: {type: str, env: MLC_LLM_REVISION, description: "The hub's branch, tag or commit"}
  framework:
    type: str
    default: pytorch
    choices_from: mlperf-backend
    aliases: [backend]
    env: MLC_LLM_FRAMEWORK
    description: What runs the model; a server, or a backend with the ability `lock-step`
  device:
    type: str
    default: cpu
    choices: [cpu, cuda]
    value_aliases: {gpu: cuda}
    env: MLC_LLM_DEVICE
    description: The device to run on; a server's default is the first that its backend lists
  precision:
    type: str
    default: float32
    choices: [float32, bfloat16, float16, fp8, int8, int4, nvfp4, mxfp4]
    value_aliases: {fp32: float32, bf16: bfloat16, fp16: float16}
    env: MLC_LLM_PRECISION
    description: The data type of the weights and arithmetic; a server's default is the first that its backend lists
  batch_size: {type: int, default: 1, min: 1, env: MLC_LLM_BATCH_SIZE, description: "Prompts in a batch; for a started server, the most that it runs at once (default is the server's)"}
  prompt_length:
    {type: int, default: 128, min: 1, env: MLC_LLM_PROMPT_LENGTH, description: Tokens in each prompt}
  new_tokens:
    {type: int, default: 32, min: 1, env: MLC_LLM_NEW_TOKENS, description: Tokens to generate for each prompt}
  iterations: {type: int, default: 3, min: 1, description: "Timed generations, of which the median is reported; for a server, timed requests for each user"}
  warmup: {type: int, default: 1, min: 0, description: Generations before the timed ones}
  threads: {type: int, min: 1, description: CPU threads; by default the framework chooses}
  no_weights:
    type: bool
    env: MLC_LLM_NO_WEIGHTS
    description: Build the model from its config with random weights, and download none
  concurrency:
    type: list
    description: Simultaneous users of a server, such as `1,4,16`; by default their number doubles until throughput stops growing
  rate: {type: list, description: "Requests a second to send to a server, such as `0.5,2`, in place of `--concurrency`"}
  duration: {type: float, default: 20, min: 0.1, description: Seconds for which requests arrive at each rate}
  benchmark: {description: "The MLPerf benchmark whose latency limits are marked; by default the one in the model's name"}
  round: {description: "The round of those limits; by default the newest that has the benchmark"}
  tokenizer: {description: "A hub id or a folder with the server's tokenizer; by default the model's"}
  html: {type: output, description: "Write the load curve to this page, with CSV and JSON beside it"}
  python: {type: str, description: "Use this interpreter's environment, and install nothing"}
  hf_token: {type: str, secret: true, description: A token for gated models; by default HF_TOKEN}
deps:
  - {tags: "plan,llm-benchmark", pass_request: request}
  - {offer: framework, as: MLC_BACKEND}
  - tags: detect,gpu
    required: true
    num_gpus: 1
    enable_if_env: {MLC_LLM_DEVICE: [cuda]}
    skip_if_env: &served {MLC_LLM_SERVER_DEVICE: ["on"]}
  - tags: choose,framework-build
    frameworks: <<<MLC_LLM_PACKAGE_SETS>>>
    device: <<<MLC_LLM_PACKAGE_DEVICE>>>
    pass_inputs: [python]
  - tags: get,ml-model
    names: [config]
    source: <<<MLC_LLM_MODEL>>>
    config_only: true
    revision: <<<MLC_LLM_HUB_REVISION>>>
    pass_inputs: [hf_token]
    skip_if_env: *served
  - tags: get,python-env
    names: [python-env]
    sets: <<<MLC_LLM_PACKAGE_SETS>>>
    packages: <<<MLC_LLM_PACKAGE_PIP>>>
    device: <<<MLC_FRAMEWORK_BUILD>>>
    pass_inputs: [python]
  - tags: describe,llm
    config: <<<MLC_ML_MODEL_PATH>>>/config.json
    python: <<<MLC_PYTHON_BIN_WITH_PATH>>>
    skip_if_env: *served
  # Before the weights, so that a model which cannot fit is not even downloaded.
  - tags: check,llm,memory
    shape: <<<MLC_LLM_SHAPE>>>
    gpu_memory: <<<MLC_GPU_MEMORY_GIB>>>
    converter: <<<MLC_LLM_CONVERTER>>>
    pass_request: request
    skip_if_env: *served
  - tags: get,ml-model
    names: [tokenizer]
    source: <<<MLC_LLM_TOKENIZER>>>
    revision: <<<MLC_LLM_TOKENIZER_REVISION>>>
    files: <<<MLC_LLM_TOKENIZER_FILES>>>
    pass_inputs: [hf_token]
    exports: {MLC_LLM_TOKENIZER_PATH: MLC_ML_MODEL_PATH}
    enable_if_env: {MLC_LLM_TOKENIZER: ["on"]}
  - tags: get,ml-model
    names: [model]
    source: <<<MLC_LLM_MODEL>>>
    revision: <<<MLC_LLM_HUB_REVISION>>>
    pass_inputs: [hf_token]
    exports: {MLC_LLM_SERVED_PATH: MLC_ML_MODEL_PATH}
    skip_if_any_env: {MLC_LLM_NO_WEIGHTS: ["on"], MLC_LLM_SERVER_HAS_WEIGHTS: ["on"]}
  - tags: <<<MLC_LLM_CONVERTER>>>
    model: <<<MLC_ML_MODEL_PATH>>>
    precision: <<<MLC_LLM_PRECISION>>>
    no_weights: <<<MLC_LLM_NO_WEIGHTS>>>
    python: <<<MLC_PYTHON_BIN_WITH_PATH>>>
    packages: <<<MLC_PYTHON_ENV_PACKAGES>>>
    enable_if_env: {MLC_LLM_CONVERTER: ["on"]}
  - tags: convert,llm-for-server
    framework: <<<MLC_LLM_FRAMEWORK>>>
    checkpoint: <<<MLC_ML_MODEL_PATH>>>
    precision: <<<MLC_LLM_CONVERSION_PRECISION>>>
    sets: <<<MLC_LLM_CONVERSION_SETS>>>
    packages: <<<MLC_LLM_CONVERSION_PIP>>>
    pass_inputs: [python]
    exports: {MLC_LLM_SERVED_PATH: MLC_LLM_CONVERTED_PATH}
    enable_if_env: {MLC_LLM_CONVERSION: ["on"]}
  - tags: <<<MLC_LLM_SERVER_TAGS>>>
    names: [server]
    checkpoint: <<<MLC_LLM_SERVED_PATH>>>
    device: <<<MLC_LLM_SERVER_DEVICE>>>
    precision: <<<MLC_LLM_SERVER_PRECISION>>>
    tokens_needed: <<<MLC_LLM_SERVER_TOKENS>>>
    pass_inputs: true
    enable_if_env: {MLC_LLM_SERVER_TAGS: ["on"]}
new_env_keys: [MLC_LLM_RESULT_*, MLC_PYTHON_ENV_PACKAGES]
