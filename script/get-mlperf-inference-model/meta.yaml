alias: get-mlperf-inference-model
uid: "79a7f1b2a7a2823d"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get a benchmark's model (official, stand-in or the user's) and record its origin
tags: [get, mlperf, inference-model]
sealed: true
cache: true
portable: true
parallel_safe: true
packages: [mlc_mlperf.benchmarks]
inputs:
  model: {required: true, choices_from: mlperf-benchmark, offer_flags: false, description: The benchmark}
  framework:
    choices_from: mlperf-backend
    offer_flags: false
    description: The backend that will read the checkpoint; by default the benchmark's
  precision: {choices: [int8, fp8, int4, fp4], description: Take the official quantised checkpoint}
  trial: {type: bool, description: Take the small stand-in}
  checkpoint: {description: "Take this folder, file or hub id instead"}
  tokenizer: {type: path, description: A folder or vocab.txt for a checkpoint that is one file}
  derived: {type: bool, description: Declare that the checkpoint is derived from the official one}
  mirror: {description: "Fetch each `https://HOST/PATH` from `MIRROR/HOST/PATH` instead"}
  hf_token: {secret: true, env: MLC_HF_TOKEN, description: A Hugging Face token for gated models}
deps:
  - tags: locate,mlperf,inference-assets
    what: model
    pass_inputs: [model, framework, precision, trial, checkpoint, tokenizer, mirror]
  - tags: get,ml-model,get-ml-model
    source: <<<MLC_SOURCE_MODEL>>>
    revision: <<<MLC_SOURCE_MODEL_REVISION>>>
    mirrors: <<<MLC_SOURCE_MODEL_MIRRORS>>>
    checksum: <<<MLC_SOURCE_MODEL_CHECKSUM>>>
    size: <<<MLC_SOURCE_MODEL_SIZE>>>
    output_file: <<<MLC_SOURCE_MODEL_FILE>>>
    files: <<<MLC_SOURCE_MODEL_PATTERNS>>>
    pass_inputs: [hf_token]
  - tags: download,file
    url: <<<MLC_SOURCE_VOCABULARY>>>
    checksum: <<<MLC_SOURCE_VOCABULARY_CHECKSUM>>>
    size: <<<MLC_SOURCE_VOCABULARY_SIZE>>>
    exports: {MLC_VOCABULARY: MLC_DOWNLOAD_DOWNLOADED_PATH}
    enable_if_env: {MLC_SOURCE_VOCABULARY: ["on"]}
new_env_keys: [MLC_ML_MODEL_*]
