alias: get-mlperf-inference-dataset
uid: "8131ad1226f87dbd"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get a benchmark's data set (official, stand-in or the user's), check it and record its origin
tags: [get, mlperf, inference-dataset]
sealed: true
cache: true
portable: true
parallel_safe: true
packages: [mlc_mlperf.benchmarks, mlc_mlperf.tasks, mlc_mlperf.trial_data]
inputs:
  model: {required: true, choices_from: mlperf-benchmark, description: The benchmark}
  trial: {type: bool, description: Take the few stand-in samples}
  short: {type: bool, description: A subset is enough}
  data_scenario: {description: "The scenario, if it has an official data set of its own"}
  dataset: {type: path, description: Take this file or folder instead}
  mirror: {description: "Fetch each `https://HOST/PATH` from `MIRROR/HOST/PATH` instead"}
  python: {description: The interpreter for data that must be converted; by default one is set up}
deps:
  - {offer: model, as: MLC_BENCHMARK}
  - tags: locate,mlperf,inference-assets
    what: dataset
    benchmark: <<<MLC_BENCHMARK>>>
    pass_inputs: [model, trial, short, data_scenario, dataset, mirror]
  - tags: download,file
    url: <<<MLC_SOURCE_LABELS>>>
    checksum: <<<MLC_SOURCE_LABELS_CHECKSUM>>>
    size: <<<MLC_SOURCE_LABELS_SIZE>>>
    output_file: <<<MLC_SOURCE_LABELS_FILE>>>
    exports: {MLC_LABELS: MLC_DOWNLOAD_DOWNLOADED_PATH}
    enable_if_env: {MLC_SOURCE_LABELS: ["on"]}
  - tags: download-and-extract,_extract
    url: <<<MLC_SOURCE_LABELS_ARCHIVE>>>
    checksum: <<<MLC_SOURCE_LABELS_ARCHIVE_CHECKSUM>>>
    size: <<<MLC_SOURCE_LABELS_ARCHIVE_SIZE>>>
    output_file: <<<MLC_SOURCE_LABELS_ARCHIVE_FILE>>>
    exports: {MLC_LABELS: MLC_EXTRACT_EXTRACTED_PATH}
    enable_if_env: {MLC_SOURCE_LABELS_ARCHIVE: ["on"]}
  - tags: download,file
    url: <<<MLC_SOURCE_DATA>>>
    checksum: <<<MLC_SOURCE_DATA_CHECKSUM>>>
    size: <<<MLC_SOURCE_DATA_SIZE>>>
    output_file: <<<MLC_SOURCE_DATA_FILE>>>
    exports: {MLC_DATA: MLC_DOWNLOAD_DOWNLOADED_PATH}
    enable_if_env: {MLC_SOURCE_DATA: ["on"]}
  - tags: download-and-extract,_extract
    url: <<<MLC_SOURCE_DATA_ARCHIVE>>>
    checksum: <<<MLC_SOURCE_DATA_ARCHIVE_CHECKSUM>>>
    size: <<<MLC_SOURCE_DATA_ARCHIVE_SIZE>>>
    exports: {MLC_UNPACKED: MLC_EXTRACT_EXTRACTED_PATH}
    enable_if_env: {MLC_SOURCE_DATA_ARCHIVE: ["on"]}
  - tags: <<<MLC_SOURCE_SCRIPT>>>
    pass_inputs: [python]
    enable_if_env: {MLC_SOURCE_SCRIPT: ["on"]}
  - tags: <<<MLC_SOURCE_SCORING>>>
    enable_if_env: {MLC_SOURCE_SCORING: ["on"]}
  - tags: get,python-env
    sets: <<<MLC_SOURCE_TOOLS_SETS>>>
    packages: <<<MLC_SOURCE_TOOLS_PIP>>>
    pass_inputs: [python]
    enable_if_env: {MLC_SOURCE_TOOLS: ["on"]}
new_env_keys: [MLC_DATASET_*]
