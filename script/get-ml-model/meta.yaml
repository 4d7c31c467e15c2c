alias: get-ml-model
uid: "2b0ceb0af6cb259e"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get a model from the Hugging Face hub, a URL, a file or a folder
tags: [get, ml-model, get-ml-model]
sealed: true
cache: true
portable: true
parallel_safe: true
inputs:
  outdirname: {type: output, env: MLC_ML_OUTDIRNAME, description: Also put the files in this folder}
  source:
    type: str
    required: true
    aliases: [model]
    description: A hub id such as `microsoft/resnet-50`, a URL, a file or a folder
  revision:
    type: str
    description: The hub's branch, tag or commit; by default `main`
  files:
    type: list
    description: Patterns for the hub files to fetch; by default the settings, the tokenizer and one set of weights
  config_only:
    type: bool
    description: Only config.json is needed, so fetch nothing else from the hub
  checksum:
    type: str
    description: The checksum of the file, or of a folder's or hub model's largest file
  size:
    type: str
    description: Roughly how large it is, such as `269 MB`, for the plan and the disk check
  mirrors:
    type: list
    description: Other URLs of the same file, tried in order
  output_file:
    type: str
    description: The name to give a file from a URL; by default the last part of the URL
  extract:
    type: bool
    description: The file is an archive; unpack it
  hf_token:
    type: str
    secret: true
    env: MLC_HF_TOKEN
    description: A token for gated models; by default HF_TOKEN, or the one that `hf auth login` saved
post_deps:
  - tags: place-files
    source: <<<MLC_ML_MODEL_PATH>>>
    folder: <<<MLC_ML_OUTDIRNAME>>>
    exports: {MLC_ML_MODEL_PATH: MLC_PLACED_PATH}
    enable_if_env: {MLC_ML_OUTDIRNAME: ["on"]}
new_env_keys: [MLC_ML_MODEL_*]
