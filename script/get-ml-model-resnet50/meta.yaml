alias: get-ml-model-resnet50
uid: "5f22cda46dc3e68b"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get MLPerf's ResNet-50 checkpoint
tags: [get, ml-model, raw, resnet50, ml-model-resnet50, image-classification]
sealed: true
community_has_more: true
inputs:
  outdirname: {type: output, env: MLC_OUTDIRNAME, description: Also put the files in this folder}
sort: 1
variations:
  onnx: {group: framework, default: true, env: {MLC_FRAMEWORK: onnxruntime}}
  onnxruntime: {alias: onnx}
  pytorch: {group: framework, env: {MLC_FRAMEWORK: pytorch}}
  tf: {group: framework, env: {MLC_FRAMEWORK: tf}}
  tensorflow: {alias: tf}
  fp32: {}
deps:
  - {tags: "get,mlperf,inference-model", model: resnet50, framework: <<<MLC_FRAMEWORK>>>}
post_deps:
  - tags: place-files
    source: <<<MLC_ML_MODEL_PATH>>>
    folder: <<<MLC_OUTDIRNAME>>>
    exports: {MLC_ML_MODEL_PATH: MLC_PLACED_PATH, MLC_ML_MODEL_FILE_WITH_PATH: MLC_PLACED_PATH}
    enable_if_env: {MLC_OUTDIRNAME: ["on"]}
new_env_keys: [MLC_ML_MODEL_*]
