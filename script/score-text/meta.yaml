alias: score-text
uid: "831a499dfa3261fd"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Score candidate texts against references, with ROUGE or a BLEURT-style model
tags: [score, text, score-text]
sealed: true
packages: [mlc_mlperf]
inputs:
  candidates: {type: path, description: "One text on each line, or one JSON string in a .jsonl file"}
  references: {type: path, description: "The references, in the same order and form"}
  model:
    type: str
    aliases: [checkpoint]
    env: MLC_SCORE_MODEL
    description: "In place of ROUGE, a model that gives one score for a pair of texts: a hub id or a folder"
  revision: {type: str, description: "The hub's branch, tag or commit"}
  device:
    type: str
    default: cpu
    choices: [cpu, cuda]
    value_aliases: {gpu: cuda}
    env: MLC_SCORE_DEVICE
    description: Where the model runs
  num_workers: {type: int, min: 1, max: 256, description: Worker processes on the CPU (default 1)}
  num_gpus: {type: int, min: 1, description: How many GPUs to use; by default all that are visible}
  threads: {type: int, min: 1, description: CPU threads for each worker; by default the cores are shared out}
  batch_size: {type: int, default: 32, min: 1, description: Pairs that a worker takes at a time}
  max_length: {type: int, default: 512, min: 8, description: The most tokens of each pair that the model reads}
  output: {type: output, description: "A file for each pair's scores, as lines of JSON"}
  host: {type: str, default: 127.0.0.1, description: The address that `_serve` listens on}
  port: {type: int, default: 8765, min: 0, max: 65535, description: The port that `_serve` listens on; 0 picks a free one}
  max_request_size: {type: str, default: 16 MB, description: The largest request that `_serve` accepts}
  python: {type: str, description: "Use this interpreter's environment, and install nothing"}
  hf_token: {type: str, secret: true, description: A token for gated models; by default HF_TOKEN}
variations:
  serve:
    description: Keep the workers loaded behind XML-RPC
deps:
  - tags: detect,gpu
    required: true
    pass_inputs: [num_gpus]
    enable_if_env: {MLC_SCORE_DEVICE: [cuda]}
  - tags: get,python-env
    names: [python-env]
    packages: rouge-score==0.1.2
    pass_inputs: [python]
    skip_if_env: {MLC_SCORE_MODEL: ["on"]}
  - tags: choose,framework-build
    frameworks: pytorch
    pass_inputs: [device, python]
    enable_if_env: {MLC_SCORE_MODEL: ["on"]}
  - tags: get,python-env
    names: [python-env]
    sets: pytorch,text
    device: <<<MLC_FRAMEWORK_BUILD>>>
    pass_inputs: [python]
    enable_if_env: {MLC_SCORE_MODEL: ["on"]}
  - tags: get,ml-model
    names: [model]
    source: <<<MLC_SCORE_MODEL>>>
    pass_inputs: [revision, hf_token]
    enable_if_env: {MLC_SCORE_MODEL: ["on"]}
new_env_keys: [MLC_SCORE_RESULT_*, MLC_PYTHON_ENV_PACKAGES]
