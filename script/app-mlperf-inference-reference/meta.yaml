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
    choices: [Offline, Server, SingleStream, MultiStream]
    description: Which of the plan's scenarios to run
  model_info: {description: "The model, as `get,mlperf,inference-model` exports it"}
  converted_model: {description: "Its form for the framework, if it had to be converted"}
  dataset_info: {description: "The data set, as `get,mlperf,inference-dataset` exports it"}
  python: {description: An interpreter that has the framework}
  packages: {description: "That Python's packages and their versions, as JSON"}
  loadgen: {description: The folder that holds the round's LoadGen}
  description: {description: "The system's description, as JSON"}
  num_gpus: {type: int, min: 1, description: One worker process runs on each GPU}
  gpu_memory: {type: float, description: "Each GPU's memory in GiB, which the weights must fit in"}
  num_workers: {type: int, min: 1, description: Worker processes on the CPU}
post_deps:
  - tags: process,mlperf,accuracy
    result_dir: <<<MLC_MLPERF_UNSCORED_DIR>>>
    enable_if_env: {MLC_MLPERF_UNSCORED_DIR: ["on"]}
new_env_keys: [MLC_MLPERF_MODEL_RESULTS_DIR, MLC_MLPERF_SUT_NAME, MLC_MLPERF_UNSCORED_DIR]

variations:
  gptj: {group: model}
  llama3_1-8b: {group: model}
  bert: {group: model}
  resnet50: {group: model}
  offline: {group: scenario}
  server: {group: scenario}
  singlestream: {group: scenario}
  multistream: {group: scenario}

  # Default batch sizes on a GPU, worked out from the official models' sizes and not measured.
  # One that turns out too large is halved. A row may also name a scenario.
  gpu_memory.8,gptj: {env: {MLC_MLPERF_BATCH_SIZE: 1}}
  gpu_memory.16,gptj: {env: {MLC_MLPERF_BATCH_SIZE: 1}}
  gpu_memory.24,gptj: {env: {MLC_MLPERF_BATCH_SIZE: 2}}
  gpu_memory.32,gptj: {env: {MLC_MLPERF_BATCH_SIZE: 3}}
  gpu_memory.40,gptj: {env: {MLC_MLPERF_BATCH_SIZE: 5}}
  gpu_memory.48,gptj: {env: {MLC_MLPERF_BATCH_SIZE: 6}}
  gpu_memory.80,gptj: {env: {MLC_MLPERF_BATCH_SIZE: 12}}
  gpu_memory.96,gptj:
    env:
      MLC_MLPERF_BATCH_SIZE: 12
      MLC_MLPERF_BATCH_SIZE_NOTE: &untuned starts from the 80 GiB values; more may fit

  gpu_memory.8,llama3_1-8b: {env: {MLC_MLPERF_BATCH_SIZE: 1}}
  gpu_memory.16,llama3_1-8b: {env: {MLC_MLPERF_BATCH_SIZE: 1}}
  gpu_memory.24,llama3_1-8b: {env: {MLC_MLPERF_BATCH_SIZE: 4}}
  gpu_memory.32,llama3_1-8b: {env: {MLC_MLPERF_BATCH_SIZE: 12}}
  gpu_memory.40,llama3_1-8b: {env: {MLC_MLPERF_BATCH_SIZE: 16}}
  gpu_memory.48,llama3_1-8b: {env: {MLC_MLPERF_BATCH_SIZE: 24}}
  gpu_memory.80,llama3_1-8b: {env: {MLC_MLPERF_BATCH_SIZE: 48}}
  gpu_memory.96,llama3_1-8b: {env: {MLC_MLPERF_BATCH_SIZE: 48, MLC_MLPERF_BATCH_SIZE_NOTE: *untuned}}

  gpu_memory.8,bert: {env: {MLC_MLPERF_BATCH_SIZE: 16}}
  gpu_memory.16,bert: {env: {MLC_MLPERF_BATCH_SIZE: 32}}
  gpu_memory.24,bert: {env: {MLC_MLPERF_BATCH_SIZE: 64}}
  gpu_memory.32,bert: {env: {MLC_MLPERF_BATCH_SIZE: 64}}
  gpu_memory.40,bert: {env: {MLC_MLPERF_BATCH_SIZE: 128}}
  gpu_memory.48,bert: {env: {MLC_MLPERF_BATCH_SIZE: 128}}
  gpu_memory.80,bert: {env: {MLC_MLPERF_BATCH_SIZE: 256}}
  gpu_memory.96,bert: {env: {MLC_MLPERF_BATCH_SIZE: 256, MLC_MLPERF_BATCH_SIZE_NOTE: *untuned}}

  gpu_memory.8,resnet50: {env: {MLC_MLPERF_BATCH_SIZE: 64}}
  gpu_memory.16,resnet50: {env: {MLC_MLPERF_BATCH_SIZE: 128}}
  gpu_memory.24,resnet50: {env: {MLC_MLPERF_BATCH_SIZE: 256}}
  gpu_memory.32,resnet50: {env: {MLC_MLPERF_BATCH_SIZE: 256}}
  gpu_memory.40,resnet50: {env: {MLC_MLPERF_BATCH_SIZE: 512}}
  gpu_memory.48,resnet50: {env: {MLC_MLPERF_BATCH_SIZE: 512}}
  gpu_memory.80,resnet50: {env: {MLC_MLPERF_BATCH_SIZE: 1024}}
  gpu_memory.96,resnet50: {env: {MLC_MLPERF_BATCH_SIZE: 1024, MLC_MLPERF_BATCH_SIZE_NOTE: *untuned}}
