alias: get-dataset-cnndm
uid: "443b842fba821539"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get CNN/DailyMail's validation articles, as MLPerf lays them out
tags: [get, dataset, cnndm, cnn-dailymail, gpt-j, original]
sealed: true
env: {MLC_BENCHMARK: gptj-99}
variations:
  validation: {}
  datacenter: {group: category}
  edge: {group: category}
  llama3: {env: {MLC_BENCHMARK: llama3_1-8b}}
  llama3,edge: {env: {MLC_BENCHMARK: llama3_1-8b-edge}}
deps:
  - tags: get,mlperf,inference-dataset
    model: <<<MLC_BENCHMARK>>>
    exports: {MLC_DATASET_EVAL_PATH: MLC_DATASET_PATH, MLC_DATASET_CNNDM_EVAL_PATH: MLC_DATASET_PATH}
new_env_keys: [MLC_DATASET_*]
