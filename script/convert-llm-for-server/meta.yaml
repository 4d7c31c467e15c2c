alias: convert-llm-for-server
uid: "38053ad520a77385"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Convert a language model into the form that a backend's server reads
tags: [convert, llm-for-server]
sealed: true
cache: true
portable: true
inputs:
  framework: {required: true, choices_from: mlperf-backend, description: The backend to convert the model for}
  checkpoint: {type: path, required: true, description: "The model's folder or file"}
  precision: {description: "The type of the new weights, for a backend that converts to one"}
  sets: {type: list, env: MLC_CONVERTER_SETS, description: The package sets that the conversion needs}
  packages: {type: list, env: MLC_CONVERTER_PIP, description: Further requirements of the conversion}
  python: {description: Use this interpreter's environment; by default one is set up}
deps:
  - {offer: framework, as: MLC_BACKEND}
  - tags: get,python-env
    sets: <<<MLC_CONVERTER_SETS>>>
    packages: <<<MLC_CONVERTER_PIP>>>
    pass_inputs: [python]
new_env_keys: [MLC_LLM_CONVERTED_PATH]
