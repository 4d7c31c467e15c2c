alias: get-dataset-cnndm
uid: "443b842fba821539"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get CNN/DailyMail's validation articles, as MLPerf lays them out
tags: [get, dataset, cnndm, cnn-dailymail, gpt-j, original]
sealed: true
community_has_more: true
inputs:
  outdirname: {type: output, env: MLC_OUTDIRNAME, description: Also put the files in this folder}
env: {MLC_BENCHMARK: gptj-99}
variations:
  validation: {}
  mlc: {}
  r2-downloader: {}
  datacenter: {group: category}
  edge: {group: category}
  llama3: {env: {MLC_BENCHMARK: llama3_1-8b}}
  llama3,edge: {env: {MLC_BENCHMARK: llama3_1-8b-edge}}
deps:
  - tags: get,mlperf,inference-dataset
    model: <<<MLC_BENCHMARK>>>
    exports: {MLC_DATASET_EVAL_PATH: MLC_DATASET_PATH, MLC_DATASET_CNNDM_EVAL_PATH: MLC_DATASET_PATH}
post_deps:
  - tags: place-files
    source: <<<MLC_DATASET_PATH>>>
    folder: <<<MLC_OUTDIRNAME>>>
    exports:
      MLC_DATASET_PATH: MLC_PLACED_PATH
      MLC_DATASET_EVAL_PATH: MLC_PLACED_PATH
      MLC_DATASET_CNNDM_EVAL_PATH: MLC_PLACED_PATH
    enable_if_env: {MLC_OUTDIRNAME: ["on"]}
new_env_keys: [MLC_DATASET_*]
