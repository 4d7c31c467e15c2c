alias: app-mlperf-inference-nvidia
uid: "7a9178d29a767a45"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run one MLPerf Inference scenario on NVIDIA's own submission code
tags: [app, mlperf, inference, nvidia]
sealed: true
measures: true
packages: [mlc_mlperf]
tiers: [gpu_memory]
inputs:
  plan: {type: str, description: "The plan of `run-mlperf,inference`, as JSON; by default a short test"}
  description: {type: str, description: "The system's description, as JSON"}
  cards: {description: "The cards that the run uses, as `detect,gpu` exports them"}
  model:
    type: str
    choices: [gptj-99, gptj-99.9, bert-99, bert-99.9, resnet50]
    as_variation: true
    description: The benchmark; by default the family's first
  implementation: {choices: [nvidia], default: nvidia, as_variation: true, description: Selects `extends` rows}
  framework: {choices: [tensorrt], default: tensorrt, as_variation: true, description: Selects `extends` rows}
  device: {choices: [cuda], default: cuda, as_variation: true, description: Selects `extends` rows}
  scenario:
    type: str
    choices: [Offline, Server, SingleStream, MultiStream]
    description: The scenario; it must match the variation
  round: {type: str, description: "Such as v5.0; by default the newest whose code has the model"}
  round_tag: {type: str, description: "The round as typed, such as r5.0-dev, which picks NVIDIA's code"}
  batch_size: {type: int, min: 1, aliases: [gpu_batch_size], description: The batch size; overrides every row}
  gpu_name: {type: str, description: "The GPU's name, in place of what is detected"}
  gpu_memory: {type: float, min: 1, description: "Its memory in GiB, in place of what is detected"}
  num_gpus: {type: int, min: 1, description: Use only the first N GPUs}
  devices: {type: str, description: "Use only these GPUs, such as 0,1"}
  gpu_copy_streams: {type: int, min: 1, description: CUDA streams that copy data}
  gpu_inference_streams: {type: int, min: 1, description: CUDA streams that run the engine}
  use_graphs: {type: bool, description: Use CUDA graphs}
  workspace_size: {type: int, min: 1, description: Bytes that TensorRT may use to build an engine}
  run_infer_on_copy_streams: {type: bool, description: Compute on the streams that copy}
  start_from_device: {type: bool, description: Keep the samples in GPU memory}
  deque_timeout_usec: {type: int, min: 0, description: "How long a batch waits to fill (bert, resnet50)"}
  use_deque_limit: {type: bool, description: Limit what is taken from the queue at once (resnet50)}
  use_cuda_thread_per_device: {type: bool, description: A CUDA thread for each GPU (resnet50)}
  num_sort_segments: {type: int, min: 1, description: "How many segments the samples are sorted in (gptj, before v5.0 code)"}
  extra_run_options: {type: str, description: "Further RUN_ARGS, split as a shell would"}
  nvidia_system_name: {type: str, description: The name to register a machine under if NVIDIA does not list it}
  scratch_path:
    type: output
    description: NVIDIA's folder of models and data; by default MLPERF_SCRATCH_PATH, or a cache entry
  checkpoint: {type: str, description: "A folder with GPT-J's checkpoint, in place of the download"}
  dataset: {type: path, aliases: [imagenet_path], description: The folder of ImageNet's validation images}

docker:
  required: <<<MLC_NVIDIA_NEEDS_CONTAINER>>>
  base_image: <<<MLC_NVIDIA_IMAGE>>>
  all_gpus: "yes"
  shm_size: 32gb
  extra_run_args: --ulimit memlock=-1
  mounts: ["<<<MLC_NVIDIA_SCRATCH_MOUNT>>>", "<<<MLC_NVIDIA_IMAGENET_MOUNT>>>"]
  env: {MLPERF_SCRATCH_PATH: <<<MLC_NVIDIA_GIVEN_SCRATCH>>>}

deps:
  - tags: detect,gpu
    required: true
    pass_inputs: [gpu_name, gpu_memory, num_gpus]
  - tags: plan,mlperf,nvidia
    pass_request: request
    family: <<<MLC_NVIDIA_FAMILY>>>
    scenario: <<<MLC_NVIDIA_SCENARIO>>>
    gpu_name: <<<MLC_GPU_NAME>>>
    num_gpus: <<<MLC_GPU_COUNT>>>
    row: <<<MLC_MLPERF_BATCH_SIZE>>>
    mlcflow_row: <<<MLC_MLPERF_LOADGEN_MAX_BATCHSIZE>>>
    row_before_v5: <<<MLC_MLPERF_BATCH_SIZE_BEFORE_V5>>>
    row_note: <<<MLC_MLPERF_BATCH_SIZE_NOTE>>>
    presets: <<<MLC_MLPERF_BATCH_SIZE_PRESETS>>>
    default_row: <<<MLC_NVIDIA_ROW>>>
    default_row_before_v5: <<<MLC_NVIDIA_ROW_BEFORE_V5>>>
    default_row_note: <<<MLC_NVIDIA_ROW_NOTE>>>
    default_presets: <<<MLC_NVIDIA_ROW_PRESETS>>>
  - tags: get,git,repo,_no-recurse-submodules
    names: [nvidia-source]
    url: <<<MLC_NVIDIA_REPOSITORY>>>
    branch: <<<MLC_NVIDIA_BRANCH>>>
    depth: "1"
    exports: {MLC_NVIDIA_CHECKOUT: MLC_GIT_CHECKOUT_PATH, MLC_NVIDIA_COMMIT: MLC_GIT_REPO_CURRENT_HASH}
  - tags: get,git,repo,_no-recurse-submodules
    names: [inference-source]
    url: https://github.com/mlcommons/inference.git
    sha: <<<MLC_NVIDIA_INFERENCE_COMMIT>>>
    depth: "1"
    enable_if_env: {MLC_NVIDIA_INFERENCE_COMMIT: ["on"]}
    exports: {MLC_NVIDIA_INFERENCE_CHECKOUT: MLC_GIT_CHECKOUT_PATH}
  - tags: get,mlperf,nvidia,scratch
    code: <<<MLC_NVIDIA_CODE>>>
    scratch_path: <<<MLC_NVIDIA_GIVEN_SCRATCH>>>
    checkpoint: <<<MLC_NVIDIA_CHECKPOINT>>>
    dataset: <<<MLC_NVIDIA_IMAGENET>>>
  - tags: get,mlperf,inference-model
    names: [nvidia-model]
    model: gptj-99
    enable_if_env: {MLC_NVIDIA_FETCHES_MODEL: ["on"]}
    exports: {MLC_NVIDIA_FETCHED_MODEL: MLC_ML_MODEL_PATH, MLC_NVIDIA_MODEL_INFO: MLC_ML_MODEL_INFO}
  - tags: build,mlperf,nvidia
    code: <<<MLC_NVIDIA_CODE>>>
    checkout: <<<MLC_NVIDIA_CHECKOUT>>>
    commit: <<<MLC_NVIDIA_COMMIT>>>
    inference_checkout: <<<MLC_NVIDIA_INFERENCE_CHECKOUT>>>
    tensorrt_llm: <<<MLC_NVIDIA_TENSORRT_LLM>>>
    compute_capability: <<<MLC_GPU_COMPUTE_CAPABILITY>>>
  - tags: register,mlperf,nvidia,system
    build: <<<MLC_NVIDIA_BUILD>>>
    scratch_path: <<<MLC_NVIDIA_SCRATCH>>>
    nvidia_system_name: <<<MLC_NVIDIA_WANTED_NAME>>>
  - tags: prepare,mlperf,nvidia,data
    build: <<<MLC_NVIDIA_BUILD>>>
    scratch_path: <<<MLC_NVIDIA_SCRATCH>>>
    family: <<<MLC_NVIDIA_FAMILY>>>
    model: <<<MLC_NVIDIA_FETCHED_MODEL>>>
  - tags: quantize,mlperf,nvidia,gptj
    build: <<<MLC_NVIDIA_BUILD>>>
    scratch_path: <<<MLC_NVIDIA_SCRATCH>>>
    enable_if_env: {MLC_NVIDIA_FAMILY: [gptj]}
  - tags: generate,mlperf,nvidia,engines
    build: <<<MLC_NVIDIA_BUILD>>>
    scratch_path: <<<MLC_NVIDIA_SCRATCH>>>
    nvidia_system_name: <<<MLC_NVIDIA_SYSTEM>>>
    listed: <<<MLC_NVIDIA_SYSTEM_LISTED>>>
    workload: <<<MLC_NVIDIA_WORKLOAD>>>
new_env_keys: [MLC_MLPERF_MODEL_RESULTS_DIR, MLC_MLPERF_SUT_NAME, MLC_MLPERF_BATCH_SIZE]
reads_env: [MLC_NVIDIA_*]

rows_from: [run-mlperf-inference]
variations:
  gptj: {group: family, env: {MLC_NVIDIA_FAMILY: gptj, MLC_NVIDIA_TENSORRT_LLM: "yes"}}
  bert: {group: family, env: {MLC_NVIDIA_FAMILY: bert}}
  resnet50: {group: family, default: true, env: {MLC_NVIDIA_FAMILY: resnet50}}
  offline: {group: scenario, default: true, env: {MLC_NVIDIA_SCENARIO: Offline}}
  server: {group: scenario, env: {MLC_NVIDIA_SCENARIO: Server}}
  singlestream: {group: scenario, env: {MLC_NVIDIA_SCENARIO: SingleStream}}
  multistream: {group: scenario, env: {MLC_NVIDIA_SCENARIO: MultiStream}}
  gpu_memory.#: {group: gpu-memory, env: {MLC_NVIDIA_GPU_MEMORY: "#"}}

  # Default batch sizes by memory tier in GiB, as the community library (mlperf-automations) has
  # them. A card with no row takes the nearest below. BEFORE_V5 is for NVIDIA's v4 code, and 0
  # leaves the size to NVIDIA's config. A user's row sets MLC_MLPERF_BATCH_SIZE, which overrides these.
  gpu_memory.16,gptj,offline: {env: {MLC_NVIDIA_ROW: 4}}
  gpu_memory.24,gptj,offline: {env: {MLC_NVIDIA_ROW: 7}}
  gpu_memory.32,gptj,offline: {env: {MLC_NVIDIA_ROW: 8}}
  gpu_memory.40,gptj,offline: {env: {MLC_NVIDIA_ROW: 10}}
  gpu_memory.48,gptj,offline: {env: {MLC_NVIDIA_ROW: 14}}
  gpu_memory.80,gptj,offline: {env: {MLC_NVIDIA_ROW: 80, MLC_NVIDIA_ROW_BEFORE_V5: 32}}
  gpu_memory.96,gptj,offline:
    env:
      MLC_NVIDIA_ROW: 80
      MLC_NVIDIA_ROW_BEFORE_V5: 32
      MLC_NVIDIA_ROW_NOTE: &from-80 by GPU memory; gpu_memory.96 starts from the 80 values, untuned

  gpu_memory.8,bert,offline: {env: {MLC_NVIDIA_ROW: 256}}
  gpu_memory.16,bert,offline: {env: {MLC_NVIDIA_ROW: 256}}
  gpu_memory.24,bert,offline: {env: {MLC_NVIDIA_ROW: 256}}
  gpu_memory.32,bert,offline: {env: {MLC_NVIDIA_ROW: 256}}
  gpu_memory.40,bert,offline: {env: {MLC_NVIDIA_ROW: 256}}
  gpu_memory.48,bert,offline: {env: {MLC_NVIDIA_ROW: 1024}}
  gpu_memory.80,bert,server: {env: {MLC_NVIDIA_ROW: 64}}
  gpu_memory.96,bert,server: {env: {MLC_NVIDIA_ROW: 64, MLC_NVIDIA_ROW_NOTE: *from-80}}

  gpu_memory.8,resnet50,offline: {env: {MLC_NVIDIA_ROW: 64, MLC_NVIDIA_ROW_BEFORE_V5: 0}}
  gpu_memory.16,resnet50,offline: {env: {MLC_NVIDIA_ROW: 1024}}
  gpu_memory.24,resnet50,offline: {env: {MLC_NVIDIA_ROW: 64}}
  gpu_memory.32,resnet50,offline: {env: {MLC_NVIDIA_ROW: 2048}}
  gpu_memory.40,resnet50,offline: {env: {MLC_NVIDIA_ROW: 2048}}
  gpu_memory.48,resnet50,offline: {env: {MLC_NVIDIA_ROW: 2048}}
  gpu_memory.80,resnet50,offline: {env: {MLC_NVIDIA_ROW: 2048}}
  gpu_memory.96,resnet50,offline:
    env: {MLC_NVIDIA_ROW: 2048, MLC_NVIDIA_ROW_NOTE: *from-80}

  # Cards that are known by name, whatever their memory.
  gptj,offline: {env: {MLC_NVIDIA_ROW_PRESETS: rtx_4090=7}}
  gptj,server: {env: {MLC_NVIDIA_ROW_PRESETS: rtx_4090=7}}
  bert,offline: {env: {MLC_NVIDIA_ROW_PRESETS: rtx_4090=256 a100=256 l4=16 t4=256}}
  bert,server: {env: {MLC_NVIDIA_ROW_PRESETS: rtx_4090=256 l4=16 t4=4}}
  resnet50,offline: {env: {MLC_NVIDIA_ROW_PRESETS: rtx_4090=64 a100=2048 l4=32 t4=256}}
  resnet50,server: {env: {MLC_NVIDIA_ROW_PRESETS: rtx_4090=32 l4=16 t4=26}}
