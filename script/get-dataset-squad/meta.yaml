alias: get-dataset-squad
uid: "d61cdef2d59e1f24"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get SQuAD v1.1's development set
tags: [get, dataset, squad, language-processing, validation, original]
sealed: true
deps:
  - tags: get,mlperf,inference-dataset
    model: bert-99
    exports: {MLC_DATASET_SQUAD_VAL_PATH: MLC_DATASET_PATH}
new_env_keys: [MLC_DATASET_*]
