alias: get-ml-model-gptj
uid: "b0782c2dfe92b538"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get MLPerf's GPT-J checkpoint
tags: [get, ml-model, raw, gptj, gpt-j, large-language-model]
sealed: true
community_has_more: true
inputs:
  outdirname: {type: output, env: MLC_OUTDIRNAME, description: Also put the files in this folder}
sort: 1
variations: {pytorch: {}, fp32: {}, r2-downloader: {}}
deps:
  - tags: get,mlperf,inference-model
    model: gptj-99
    exports: {GPTJ_CHECKPOINT_PATH: MLC_ML_MODEL_PATH}
post_deps:
  - tags: place-files
    source: <<<MLC_ML_MODEL_PATH>>>
    folder: <<<MLC_OUTDIRNAME>>>
    exports:
      MLC_ML_MODEL_PATH: MLC_PLACED_PATH
      MLC_ML_MODEL_FILE_WITH_PATH: MLC_PLACED_PATH
      GPTJ_CHECKPOINT_PATH: MLC_PLACED_PATH
    enable_if_env: {MLC_OUTDIRNAME: ["on"]}
new_env_keys: [MLC_ML_MODEL_*, GPTJ_CHECKPOINT_PATH]
