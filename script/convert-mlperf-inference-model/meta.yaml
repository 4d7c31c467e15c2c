alias: convert-mlperf-inference-model
uid: "e32debd842201276"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Convert a benchmark's model to ONNX or OpenVINO
tags: [convert, mlperf, inference-model]
sealed: true
cache: true
portable: true
packages: [mlc_mlperf.frameworks]
inputs:
  model: {required: true, description: "The benchmark, such as `bert-99`"}
  framework: {required: true, choices: [onnxruntime, openvino], description: What will run the result}
  checkpoint: {type: path, description: "A folder in the hub's layout, a state dict or an ONNX file"}
  sets:
    type: list
    default: [pytorch, text, export, onnxruntime, openvino]
    env: MLC_CONVERTER_SETS
    description: The package sets that the conversion takes
  python: {description: Use this interpreter's environment; by default one is set up}
deps:
  - tags: get,python-env
    sets: <<<MLC_CONVERTER_SETS>>>
    pass_inputs: [python]
new_env_keys: [MLC_ML_MODEL_CONVERTED_PATH]
