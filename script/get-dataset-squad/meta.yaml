alias: get-dataset-squad
uid: "d61cdef2d59e1f24"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get SQuAD v1.1's development set
tags: [get, dataset, squad, language-processing, validation, original]
sealed: true
community_has_more: true
inputs:
  outdirname: {type: output, env: MLC_OUTDIRNAME, description: Also put the files in this folder}
deps:
  - tags: get,mlperf,inference-dataset
    model: bert-99
    exports: {MLC_DATASET_SQUAD_VAL_PATH: MLC_DATASET_PATH}
post_deps:
  - tags: place-files
    source: <<<MLC_DATASET_PATH>>>
    folder: <<<MLC_OUTDIRNAME>>>
    exports: {MLC_DATASET_PATH: MLC_PLACED_PATH, MLC_DATASET_SQUAD_VAL_PATH: MLC_PLACED_PATH}
    enable_if_env: {MLC_OUTDIRNAME: ["on"]}
new_env_keys: [MLC_DATASET_*]
