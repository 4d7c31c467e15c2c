alias: convert-mlperf-inference-model
uid: "e32debd842201276"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Convert a benchmark's model into the form that a backend runs
tags: [convert, mlperf, inference-model]
sealed: true
cache: true
portable: true
packages: [mlc_mlperf.frameworks]
inputs:
  model: {required: true, choices_from: mlperf-benchmark, description: The benchmark}
  framework: {required: true, choices_from: mlperf-backend, description: The backend to convert the model for}
  checkpoint: {type: path, description: "A folder in the hub's layout, a state dict or an ONNX file"}
  sets:
    type: list
    env: MLC_CONVERTER_SETS
    description: The package sets that the conversion needs; by default those that the backend names
  packages: {type: list, env: MLC_CONVERTER_PIP, description: Further requirements of the conversion}
  precision: {description: "The type of the new weights, for a backend that converts to one"}
  python: {description: Use this interpreter's environment; by default one is set up}
deps:
  - {offer: model, as: MLC_BENCHMARK}
  - {offer: framework, as: MLC_BACKEND}
  - tags: locate,mlperf,inference-assets
    what: converter
    pass_inputs: [model, framework, checkpoint]
    exports: {MLC_CONVERTER_SETS: MLC_SOURCE_TOOLS_SETS, MLC_CONVERTER_PIP: MLC_SOURCE_TOOLS_PIP}
    skip_if_any_env: {MLC_CONVERTER_SETS: ["on"], MLC_CONVERTER_PIP: ["on"]}
  - tags: get,python-env
    sets: <<<MLC_CONVERTER_SETS>>>
    packages: <<<MLC_CONVERTER_PIP>>>
    pass_inputs: [python]
new_env_keys: [MLC_ML_MODEL_CONVERTED_PATH, MLC_ML_MODEL_CONVERTED_STAMP]
