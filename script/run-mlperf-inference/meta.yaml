alias: run-mlperf-inference
uid: "79fba46015d25f4f"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run an MLPerf Inference benchmark, from set-up to scored results or a checked submission
tags: [run, mlperf, inference, run-mlperf, run-mlperf-inference, generate-run-cmds, mlcommons]
sealed: true
preferred: true

inputs:
  # What to run
  model:
    default: resnet50
    env: MLC_MLPERF_MODEL
    choices_from: mlperf-benchmark
    as_variation: true
    description: The benchmark, as `mlcr list-mlperf` names it; give a model of your own with `--checkpoint`. `-99` and `-99.9` name the percentage of the reference accuracy that it must reach
  implementation:
    default: reference
    env: MLC_MLPERF_IMPLEMENTATION
    choices_from: mlperf-implementation
    as_variation: true
    description: The harness that runs the model; `reference` is mlcrun's own
  framework:
    env: MLC_MLPERF_BACKEND
    aliases: [backend]
    choices_from: mlperf-backend
    as_variation: true
    description: The backend that runs the model; `mlcr list-mlperf` shows each benchmark's default, and `--api_server=URL` selects `endpoint`
  device:
    env: MLC_MLPERF_DEVICE
    choices_from: mlperf-device
    as_variation: true
    description: The hardware to run on; by default the first that the backend or the implementation lists
  scenario:
    env: MLC_MLPERF_LOADGEN_SCENARIO
    choices: [Offline, Server, Interactive, SingleStream, MultiStream]
    description: How queries arrive; by default Offline, or all for `_submission`
  category:
    env: MLC_MLPERF_SUBMISSION_SYSTEM_TYPE
    aliases: [system_type]
    choices: [edge, datacenter, "datacenter,edge"]
    value_aliases: {"edge,datacenter": "datacenter,edge"}
    description: The kind of system, which decides the required scenarios; by default one that has the model and the scenario
  division:
    default: open
    env: MLC_MLPERF_SUBMISSION_DIVISION
    choices: [open, closed]
    description: The division that a submission enters
  execution_mode:
    env: MLC_MLPERF_RUN_STYLE
    aliases: [run_style]
    choices: [test, fast, valid]
    description: "How long to run: `test` (the default) sends a few queries, `fast` makes a fifth of a full run, and `valid` (the default for `_submission`) follows the rules"
  compliance:
    type: bool
    env: MLC_MLPERF_LOADGEN_COMPLIANCE
    description: Also run the model's compliance tests; by default only for a closed `_submission`
  power:
    choices: ["no"]
    value_aliases: {"false": "no", "off": "no", "0": "no"}
    description: Only `no` is accepted; use the community library's script to measure power

  # The model and the data
  checkpoint:
    description: "A model of your own: a folder, a file or a hub id"
  tokenizer:
    type: path
    description: The tokenizer's folder or vocab.txt, if `--checkpoint` is a single file
  derived:
    type: bool
    description: Declare that your model is MLPerf's, or is derived from it, for example by quantisation
  dataset:
    type: path
    aliases: [imagenet_path]
    description: A data set of your own, in the layout of the official one
  mirror:
    description: Fetch each official `https://HOST/PATH` from `MIRROR/HOST/PATH` instead
  hf_token:
    secret: true
    env: MLC_HF_TOKEN
    description: A Hugging Face token for gated models; by default HF_TOKEN

  # Duration and load
  test_query_count:
    type: int
    min: 1
    max: 10000000
    env: MLC_TEST_QUERY_COUNT
    description: In test mode, how many queries are timed and how many samples are scored (default 10)
  min_duration:
    type: float
    min: 0.1
    description: The minimum duration of a performance run in seconds; by default the execution mode's
  min_query_count:
    type: int
    min: 1
    max: 100000000
    description: The minimum number of queries (in Offline, samples) in a fast or valid performance run
  performance_sample_count:
    type: int
    min: 1
    description: How many samples a performance run draws from; by default the number in the rules
  repeats:
    type: int
    min: 1
    max: 100
    description: Make the performance run this many times and keep each; a submission takes the first
  target_qps: {type: float, min: 0.000001, description: "LoadGen's target for Offline, Server or Interactive, in queries a second"}
  offline_target_qps: {type: float, min: 0.000001, description: Samples a second expected in Offline}
  server_target_qps: {type: float, min: 0.000001, description: Queries a second that arrive in Server}
  interactive_target_qps: {type: float, min: 0.000001, description: Queries a second that arrive in Interactive}
  target_latency: {type: float, min: 0.000001, description: The expected milliseconds per query in SingleStream or MultiStream}
  singlestream_target_latency: {type: float, min: 0.000001, description: The expected milliseconds per query in SingleStream}
  multistream_target_latency: {type: float, min: 0.000001, description: The expected milliseconds per query in MultiStream}

  # Tuning
  batch_size:
    type: int
    min: 1
    env: MLC_MLPERF_LOADGEN_MAX_BATCHSIZE
    aliases: [gpu_batch_size]
    description: The maximum number of samples in one call of the model; overrides the GPU's default
  precision:
    env: MLC_MLPERF_MODEL_PRECISION
    choices: [float32, float16, bfloat16, fp8, int8, int4, nvfp4, mxfp4]
    value_aliases: {fp32: float32, fp16: float16, bf16: bfloat16}
    description: The type of the weights; by default float32, or 16 bits for official language models on a GPU
  threads:
    type: int
    min: 1
    env: MLC_NUM_THREADS
    description: CPU threads for each worker; by default the cores are divided equally
  num_workers:
    type: int
    min: 1
    max: 256
    description: Worker processes on the CPU, each with a copy of the model (default 1)
  num_gpus: {type: int, min: 1, description: How many GPUs to use; by default all that are visible}
  devices: {description: "Which cards to use, such as `0,2`; numbers count the visible ones from 0"}
  gpu_memory:
    type: float
    min: 1
    env: MLC_MLPERF_GPU_MEMORY
    description: Each GPU's memory in GiB, in place of what is detected
  gpu_name: {description: "The GPU's name, in place of what is detected"}
  python:
    description: Use this interpreter's environment as it is, and install nothing into it

  # Results
  results_dir:
    type: output
    env: OUTPUT_BASE_DIR
    aliases: [output_dir]
    description: The folder for results; by default `local/results/ROUND` under MLC_REPOS
  hw_name:
    env: MLC_HW_NAME
    description: This machine's name in the results; by default its host name
  rerun: {type: bool, description: Measure again instead of reusing results that have the same settings}
  clean: {type: bool, description: "As `--rerun`, and then delete this request's earlier runs"}
  submitter: {env: MLC_MLPERF_SUBMITTER, description: The organisation named in the results}
  status:
    choices: [available, preview, rdi]
    description: The system's availability, for its description
  system_description:
    type: path
    description: A JSON file with fields of the system's description, which override the detected ones
  hw_notes_extra: {description: Text to add to the description's hardware notes}
  sw_notes_extra: {description: Text to add to the description's software notes}

  # `_submission`
  submission_dir: {type: output, description: The folder for the submission tree; by default beside the results}
  summary_dir: {type: output, description: The folder for the submission's reports; by default beside the results}
  tar: {type: bool, description: Also pack the tree into a tarball}
  run_checker: {type: bool, description: Check the tree (default yes)}
  official_checker: {description: "Also run MLCommons' checker, from this checkout or with `fetch`"}
  both_tiers: {type: bool, description: "Also enter each run under its benchmark's other accuracy tier, if it qualifies"}
  preprocess_submission: {type: bool, description: Infer missing scenarios and drop invalid results}

no_effect_inputs:
  [use_model_from_host, use_dataset_from_host, pip_loadgen, pull_changes, pull_inference_changes,
   get_platform_details, save_console_log]
no_effect_env: [MLC_DETERMINE_MEMORY_CONFIGURATION]
# These have no effect because nothing is compiled, LoadGen is a wheel, environments are named
# automatically, and a test run's tree is always checked leniently. mlcrun itself needs Python 3.10.
no_effect_adr:
  [compiler.*, python.name=*, python3.name=*, loadgen.tags=_from-pip, loadgen.tags=_no-compilation-warnings,
   submission-checker.tags=_short-run, 'python.version_min=3.[6-9]', python.version_min=3.10]
# These flags do affect the community's script, so it takes the request if that repo is registered.
yields_to_repo:
  pull_changes: ["*"]
  pull_inference_changes: ["*"]
  get_platform_details: ["*"]
  save_console_log: ["*"]
  adr.python.name: ["*"]
  adr.loadgen.tags: ["*"]
# The scenarios' scripts share this script's rows, and read these variables from them.
reads_env: [MLC_MLPERF_BATCH_SIZE, MLC_MLPERF_BATCH_SIZE_*]

variations:
  trial: {description: A small stand-in model and data; the default in test mode}
  official: {description: MLPerf's own model and data}
  full: {group: data, description: The whole official data set}
  short: {group: data, description: A subset of the official data set}

  performance-and-accuracy: {group: work, description: Both runs; the default}
  all-modes: {alias: performance-and-accuracy}
  performance-only: {group: work, description: Only the timed run}
  accuracy-only: {group: work, description: Only the scored run}
  find-performance: {group: work, description: Measure and store this system's targets}
  submission: {group: work, description: "Every run that a submission needs, then the checked tree"}
  all-scenarios: {description: Every scenario that the category requires}
  compliance: {description: Also run the compliance tests}

  gpu_memory.#:
    env: {MLC_MLPERF_GPU_MEMORY: "#"}
    description: The same as `--gpu_memory`
  gpu_memory.1: {description: "The smallest memory tier; it applies to cards that are below every row's tier"}

  r4.1: {group: round}
  r4.1-dev: {group: round}
  r5.0: {group: round}
  r5.0-dev: {group: round}
  r5.1: {group: round}
  r5.1-dev: {group: round}
  r6.0: {group: round}
  r6.0-dev: {group: round}
  r6.1: {group: round}
  r6.1-dev: {group: round}

deps:
  - tags: choose,mlperf,plugins
    pass_request: request
  - tags: plan,mlperf,inference
    pass_request: request
  - tags: detect,os
  - tags: detect,cpu
  - offer: device
    as: MLC_DEVICE
  - tags: detect,gpu
    required: true
    kind: <<<MLC_MLPERF_CARD>>>
    cards: <<<MLC_DEVICE_CARDS>>>
    problem: <<<MLC_DEVICE_PROBLEM>>>
    listed_by: <<<MLC_DEVICE_FOLDER>>>
    gpu_memory: <<<MLC_MLPERF_GPU_MEMORY>>>
    unlisted: <<<MLC_DEVICE_UNLISTED>>>
    pass_inputs: [gpu_name, num_gpus, devices]
    enable_if_env: {MLC_MLPERF_CARD: ["on"]}
  - tags: choose,framework-build
    device: <<<MLC_MLPERF_DEVICE_BUILD>>>
    frameworks: <<<MLC_MLPERF_PACKAGE_SETS>>>
    cards: <<<MLC_GPU_CARDS>>>
    pass_inputs: [python]
    exports: {MLC_MLPERF_DEVICE_BUILD: MLC_FRAMEWORK_BUILD}
    enable_if_env: {MLC_MLPERF_DEVICE_BUILD: [cuda], MLC_MLPERF_NEEDS_PYTHON: ["yes"]}
  - offer: model
  - offer: framework

  # The files and software that the implementation needs.
  - tags: <<<MLC_MLPERF_COMPANION>>>
    pass_inputs: [mirror]
    enable_if_env: {MLC_MLPERF_COMPANION: ["on"]}
  - tags: get,mlperf,inference-dataset
    names: [dataset]
    data_scenario: <<<MLC_MLPERF_DATA_SCENARIO>>>
    model: <<<MLC_MLPERF_MODEL>>>
    trial: <<<MLC_MLPERF_TRIAL>>>
    short: <<<MLC_MLPERF_SHORT>>>
    pass_inputs: [dataset, mirror, python]
    pass_offer_inputs: [model]
    enable_if_env: {MLC_MLPERF_FETCHES_DATASET: ["yes"]}
  - tags: get,mlperf,inference-model
    names: [ml-model]
    model: <<<MLC_MLPERF_MODEL>>>
    framework: <<<MLC_MLPERF_MODEL_BACKEND>>>
    precision: <<<MLC_MLPERF_CHECKPOINT_PRECISION>>>
    trial: <<<MLC_MLPERF_TRIAL>>>
    checkpoint: <<<MLC_MLPERF_CHECKPOINT>>>
    pass_inputs: [tokenizer, derived, mirror, hf_token]
    exports: {MLC_MLPERF_RUNNABLE_MODEL: MLC_ML_MODEL_PATH}
    enable_if_env: {MLC_MLPERF_FETCHES_MODEL: ["yes"]}
  - tags: get,python-env
    names: [python-env]
    sets: <<<MLC_MLPERF_PACKAGE_SETS>>>
    packages: <<<MLC_MLPERF_PACKAGE_PIP>>>
    device: <<<MLC_MLPERF_DEVICE_BUILD>>>
    pass_inputs: [python]
    enable_if_env: {MLC_MLPERF_NEEDS_PYTHON: ["yes"]}
  - tags: get,loadgen
    names: [loadgen, inference-src-loadgen]
    version: <<<MLC_MLPERF_LOADGEN_RELEASE>>>
    pass_inputs: [python]
    enable_if_env: {MLC_MLPERF_NEEDS_LOADGEN: ["yes"]}
  - &convert
    tags: convert,mlperf,inference-model
    model: <<<MLC_MLPERF_MODEL>>>
    framework: <<<MLC_MLPERF_MODEL_BACKEND>>>
    checkpoint: <<<MLC_ML_MODEL_PATH>>>
    sets: <<<MLC_MLPERF_CONVERTER_SETS>>>
    packages: <<<MLC_MLPERF_CONVERTER_PIP>>>
    precision: <<<MLC_MLPERF_CONVERTER_PRECISION>>>
    exports: {MLC_MLPERF_RUNNABLE_MODEL: MLC_ML_MODEL_CONVERTED_PATH}
    pass_inputs: [python]
    pass_offer_inputs: [framework]
    enable_if_env: {MLC_MLPERF_CONVERTS: ["yes"]}
    skip_if_env: {MLC_MLPERF_BORROWED_CONVERTER: ["on"]}
  # A backend that names a built-in converter shares that backend's cache entry, so editing its own
  # files does not convert the model again.
  - <<: *convert
    framework: <<<MLC_MLPERF_BORROWED_CONVERTER>>>
    pass_offer_inputs: []
    enable_if_env: {MLC_MLPERF_CONVERTS: ["yes"], MLC_MLPERF_BORROWED_CONVERTER: ["on"]}
    skip_if_env: {}

  - tags: get,mlperf,sut,description
    hw_name: <<<MLC_HW_NAME>>>
    framework: <<<MLC_MLPERF_FRAMEWORK>>>
    device: <<<MLC_MLPERF_DEVICE>>>
    cards: <<<MLC_GPU_CARDS>>>
    pass_offer_inputs: [device]
    save: false

  # One of three scripts runs each scenario: for a plug-in's command, mlcrun's harness or NVIDIA's.
  - &scenario
    tags: app,mlperf,inference,program,_<<<MLC_SCENARIO>>>
    names: [mlperf-inference-implementation]
    for_each: &scenarios {MLC_SCENARIO: MLC_MLPERF_LOADGEN_SCENARIOS}
    update_tags_from_env_with_prefix: {_gpu_memory.: [MLC_GPU_MEMORY_TIER]}
    plan: <<<MLC_MLPERF_PLAN>>>
    scenario: <<<MLC_SCENARIO>>>
    model: <<<MLC_MLPERF_MODEL>>>
    implementation: <<<MLC_MLPERF_IMPLEMENTATION>>>
    framework: <<<MLC_MLPERF_BACKEND>>>
    device: <<<MLC_MLPERF_DEVICE>>>
    model_info: <<<MLC_ML_MODEL_INFO>>>
    converted_model: <<<MLC_ML_MODEL_CONVERTED_PATH>>>
    dataset_info: <<<MLC_DATASET_INFO>>>
    python: <<<MLC_PYTHON_BIN_WITH_PATH>>>
    packages: <<<MLC_PYTHON_ENV_PACKAGES>>>
    loadgen: <<<MLC_MLPERF_LOADGEN_PYTHONPATH>>>
    description: <<<MLC_SUT_META>>>
    num_gpus: <<<MLC_GPU_COUNT>>>
    cards: <<<MLC_GPU_CARDS>>>
    gpu_memory: <<<MLC_GPU_MEMORY_GIB>>>
    pass_inputs: [num_workers]
    pass_offer_inputs: [model, implementation, framework, device]
    enable_if_env: {MLC_MLPERF_RUNNER: [program]}
  - <<: *scenario
    tags: app,mlperf,inference,reference,_<<<MLC_MLPERF_FAMILY_VARIATION>>>,_<<<MLC_SCENARIO>>>
    names: [reference-inference, mlperf-inference-implementation]
    service: <<<MLC_MLPERF_SERVICE>>>
    checkpoint: <<<MLC_MLPERF_RUNNABLE_MODEL>>>
    precision: <<<MLC_MLPERF_MODEL_PRECISION>>>
    tokens_needed: <<<MLC_MLPERF_TOKENS_NEEDED>>>
    media: <<<MLC_MLPERF_MEDIA>>>
    companion: <<<MLC_COMPANION_PATH>>>
    gpu_variable: <<<MLC_MLPERF_DEVICE_VARIABLE>>>
    pass_inputs: [num_workers, batch_size, threads]
    enable_if_env: {MLC_MLPERF_RUNNER: [reference]}
  - tags: app,mlperf,inference,nvidia,_<<<MLC_MLPERF_MODEL_FAMILY>>>,_<<<MLC_SCENARIO>>>,_gpu_memory.<<<MLC_GPU_MEMORY_TIER>>>
    names: [nvidia-inference, mlperf-inference-implementation]
    for_each: *scenarios
    plan: <<<MLC_MLPERF_PLAN>>>
    scenario: <<<MLC_SCENARIO>>>
    model: <<<MLC_MLPERF_MODEL>>>
    round: <<<MLC_MLPERF_ROUND>>>
    round_tag: <<<MLC_MLPERF_ROUND_TAG>>>
    gpu_memory: <<<MLC_MLPERF_GPU_MEMORY>>>
    description: <<<MLC_SUT_META>>>
    cards: <<<MLC_GPU_CARDS>>>
    pass_inputs: true
    enable_if_env: {MLC_MLPERF_RUNNER: [nvidia]}

  - tags: generate,mlperf,inference,submission
    names: [submission-generator]
    results_dir: <<<MLC_MLPERF_RESULTS_BASE>>>
    systems: <<<MLC_MLPERF_SUT_NAME>>>
    run_style: <<<MLC_MLPERF_RUN_STYLE>>>
    version: <<<MLC_MLPERF_ROUND>>>
    division: <<<MLC_MLPERF_SUBMISSION_DIVISION>>>
    category: <<<MLC_MLPERF_SUBMISSION_SYSTEM_TYPE>>>
    submission_dir: <<<MLC_MLPERF_INFERENCE_SUBMISSION_DIR>>>
    output_dir: <<<MLC_MLPERF_SUMMARY_DIR>>>
    short_run: <<<MLC_MLPERF_REHEARSAL>>>
    pass_inputs: [submitter, status, tar, run_checker, official_checker, preprocess_submission, both_tiers]
    enable_if_env: {MLC_MLPERF_SUBMISSION: ["yes"]}

new_env_keys:
  - MLC_MLPERF_MODEL_RESULTS_DIR
  - MLC_MLPERF_RESULTS_BASE
  - MLC_MLPERF_SUT_NAME
  - MLC_MLPERF_ROUND
  - MLC_MLPERF_RESULT_*
