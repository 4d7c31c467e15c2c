alias: score-mlperf-accuracy
uid: "a697bbfe145e588c"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Score LoadGen's accuracy log and write accuracy.txt beside it
tags: [run, mlperf, mlcommons, accuracy, mlc, process, process-accuracy]
sealed: true
community_has_more: true
packages: [mlc_mlperf]
inputs:
  result_dir:
    type: output
    required: true
    aliases: [results_dir]
    env: MLC_MLPERF_ACCURACY_RESULTS_DIR
    description: The folder that holds mlperf_log_accuracy.json
  model:
    env: MLC_MLPERF_MODEL
    choices_from: mlperf-benchmark
    description: The benchmark, for a log that mlcrun did not make
  dataset: {type: path, env: MLC_SCORED_DATASET, description: The data set of such a log}
  tokenizer: {type: path, description: The model's folder or vocab.txt for such a log of a text task}
  python: {description: The interpreter to score such a log in; by default one is set up}
# The community's script is told the data set in this way.
variations:
  imagenet: {group: data, env: {MLC_SCORED_MODEL: resnet50}}
  squad: {group: data, env: {MLC_SCORED_MODEL: bert-99}}
  cnndm: {group: data, env: {MLC_SCORED_MODEL: gptj-99}}
  cnndm_llama_3: {group: data, default_variations: {category: datacenter}}
  datacenter: {group: category}
  edge: {group: category}
  cnndm_llama_3,datacenter: {env: {MLC_SCORED_MODEL: llama3_1-8b}}
  cnndm_llama_3,edge: {env: {MLC_SCORED_MODEL: llama3_1-8b-edge}}
update_meta_if_env:
  - enable_if_env: {MLC_SCORED_MODEL: ["on"], MLC_SCORED_DATASET: ["on"]}
    default_env: {MLC_MLPERF_MODEL: <<<MLC_SCORED_MODEL>>>}
deps:
  - tags: locate,mlperf,inference-assets
    what: scorer
    model: <<<MLC_MLPERF_MODEL>>>
    enable_if_env: &given {MLC_MLPERF_MODEL: ["on"]}
  - {offer: model, as: MLC_BENCHMARK}
  - tags: get,mlperf,inference-dataset
    model: <<<MLC_MLPERF_MODEL>>>
    pass_inputs: [dataset, python]
    pass_offer_inputs: [model]
    enable_if_env: {MLC_MLPERF_MODEL: ["on"], MLC_SCORED_DATASET: ["on"]}
  - tags: get,python-env
    sets: <<<MLC_SOURCE_TOOLS_SETS>>>
    packages: <<<MLC_SOURCE_TOOLS_PIP>>>
    pass_inputs: [python]
    enable_if_env: *given
new_env_keys: [MLC_MLPERF_SCORE_*]
