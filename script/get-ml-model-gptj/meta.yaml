alias: get-ml-model-gptj
uid: "b0782c2dfe92b538"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get MLPerf's GPT-J checkpoint
tags: [get, ml-model, raw, gptj, gpt-j, large-language-model]
sealed: true
sort: 1
variations: {pytorch: {}, fp32: {}, r2-downloader: {}}
deps:
  - tags: get,mlperf,inference-model
    model: gptj-99
    exports: {GPTJ_CHECKPOINT_PATH: MLC_ML_MODEL_PATH}
new_env_keys: [MLC_ML_MODEL_*, GPTJ_CHECKPOINT_PATH]
