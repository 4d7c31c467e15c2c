alias: app-mlperf-inference-reference
uid: "fa7ae333dfdcde99"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run one scenario of an MLPerf Inference benchmark on mlcrun's own harness
tags: [app, mlperf, inference, reference]
sealed: true
measures: true
packages: [mlc_mlperf]
tiers: [gpu_memory]
inputs:
  plan: {required: true, description: "The plan that `run-mlperf,inference` made, as JSON"}
  scenario:
    required: true
    choices: [Offline, Server, Interactive, SingleStream, MultiStream]
    description: Which of the plan's scenarios to run
  model: {choices_from: mlperf-benchmark, as_variation: true, description: "The benchmark; selects `extends` rows"}
  implementation:
    choices_from: mlperf-implementation
    as_variation: true
    description: The implementation; selects `extends` rows
  framework: {choices_from: mlperf-backend, as_variation: true, description: "The backend; selects `extends` rows"}
  device: {choices_from: mlperf-device, as_variation: true, description: "The device; selects `extends` rows"}
  model_info: {description: "The model, as `get,mlperf,inference-model` exports it"}
  converted_model: {description: "The converted model, if the framework needed one"}
  dataset_info: {description: "The data set, as `get,mlperf,inference-dataset` exports it"}
  companion: {description: What the benchmark's `companion` script fetched}
  python: {description: An interpreter that has the framework}
  packages: {description: "That Python's packages and their versions, as JSON"}
  loadgen: {description: The folder that holds the round's LoadGen}
  description: {description: "The system's description, as JSON"}
  num_gpus: {type: int, min: 1, description: How many cards the run uses}
  cards: {description: "The cards that the run uses, as `detect,gpu` exports them"}
  gpu_memory: {type: float, description: "Each card's memory in GiB"}
  num_workers: {type: int, min: 1, description: Worker processes on the CPU}
  service: {env: MLC_MLPERF_SERVICE, description: "The tags of a server to start, from the backend"}
  # The server's script gets any of these that it declares, with `device` and the backend's flags.
  checkpoint: {description: The model in the form that the backend reads}
  precision: {description: The type of the weights}
  tokens_needed: {type: int, description: The maximum number of tokens in one of the benchmark's requests}
  media: {description: What the benchmark's prompts hold besides text}
  gpu_variable: {description: The variable that selects the device's cards}
  batch_size: {type: int, description: The user's batch size}
  threads: {type: int, description: The user's number of CPU threads}
deps:
  - tags: <<<MLC_MLPERF_SERVICE>>>
    names: [server]
    pass_inputs: true
    enable_if_env: {MLC_MLPERF_SERVICE: ["on"]}
post_deps:
  - tags: process,mlperf,accuracy
    result_dir: <<<MLC_MLPERF_UNSCORED_DIR>>>
    enable_if_env: {MLC_MLPERF_UNSCORED_DIR: ["on"]}
new_env_keys: [MLC_MLPERF_MODEL_RESULTS_DIR, MLC_MLPERF_SUT_NAME, MLC_MLPERF_UNSCORED_DIR]
reads_env: [MLC_MLPERF_BATCH_SIZE, MLC_MLPERF_LOADGEN_MAX_BATCHSIZE, MLC_MLPERF_BATCH_SIZE_NOTE, MLC_SERVER_*]

# A row in an `extends` file sets the batch size, as `gpu_memory.96,cuda,gptj-99` might.
rows_from: [run-mlperf-inference]
variations:
  offline: {group: scenario}
  server: {group: scenario}
  interactive: {group: scenario}
  singlestream: {group: scenario}
  multistream: {group: scenario}
  gpu_memory.8: {description: "The smallest memory tier; it applies to cards that are below every row's tier"}
  # A row may name one of these families in place of a benchmark.
  gptj: {group: model}
  llama3_1-8b: {group: model}
  bert: {group: model}
  resnet50: {group: model}
