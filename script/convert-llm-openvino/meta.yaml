alias: convert-llm-openvino
uid: "360f39281fa396c8"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Convert a causal language model to an OpenVINO graph with a KV cache
tags: [convert, llm, openvino, convert-llm-openvino]
sealed: true
cache: true
packages: [mlc_mlperf]
inputs:
  model: {type: path, required: true, description: The model's folder}
  precision:
    type: str
    default: float32
    choices: [float32, bfloat16, float16]
    description: Anything but float32 stores the weights in 16 bits
  no_weights: {type: bool, description: Build the model from its config with random weights}
  python:
    type: str
    required: true
    env: MLC_PYTHON_BIN_WITH_PATH
    description: An interpreter that has PyTorch, transformers and OpenVINO
  packages: {type: str, description: "That interpreter's package versions, so that a change converts again"}
new_env_keys: [MLC_LLM_GRAPH]
