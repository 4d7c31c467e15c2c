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
  dataset: {type: path, env: MLC_SCORED_DATASET, description: "The data set, for a log that mlcrun did not make"}
  tokenizer: {type: path, description: "The model's folder or vocab.txt, for a log of tokens that mlcrun did not make"}
  python: {description: The interpreter to score in; by default one is set up}
# These are the variations of the community's script.
variations:
  imagenet: {group: data, env: {MLC_SCORED_MODEL: resnet50}}
  squad: {group: data, env: {MLC_SCORED_MODEL: bert-99}}
  cnndm: {group: data, env: {MLC_SCORED_MODEL: gptj-99}}
  cnndm_llama_3: {group: data, default_variations: {category: datacenter}}
  open-orca: {group: data, env: {MLC_SCORED_MODEL: llama2-70b-99}}
  dataset_llama3: {group: data, env: {MLC_SCORED_MODEL: llama3_1-405b}}
  librispeech_whisper: {group: data, env: {MLC_SCORED_MODEL: whisper}}
  openimages: {group: data, env: {MLC_SCORED_MODEL: retinanet}}
  yolo-coco2017-filtered: {group: data, env: {MLC_SCORED_MODEL: yolo-99}}
  int32: &found {group: type, description: "No effect: the type is detected from the log"}
  int64: *found
  float32: *found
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
