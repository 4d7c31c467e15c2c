alias: get-loadgen
uid: "3a172e7bed1cd6e7"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get one release of MLPerf's LoadGen, in a folder of its own
tags: [get, loadgen, inference, inference-loadgen, mlperf, mlcommons, get-loadgen]
sealed: true
cache: true
parallel_safe: true
inputs:
  version:
    type: str
    default: 6.0.17
    description: The release of mlcommons-loadgen; each has one round's seeds compiled in
  python:
    type: str
    env: MLC_USER_PYTHON
    description: The interpreter that will import it; its own LoadGen is used if it is this release
deps:
  - tags: get,python3
    names: [python, python3]
    version_min: "3.10"
    version_max: "3.13"
    skip_if_env: {MLC_USER_PYTHON: ["on"]}
  - tags: get,python3
    names: [user-python]
    path: <<<MLC_USER_PYTHON>>>
    version_min: "3.10"
    enable_if_env: {MLC_USER_PYTHON: ["on"]}
new_env_keys: [MLC_MLPERF_LOADGEN_*, MLC_MLPERF_INFERENCE_LOADGEN_*, +PYTHONPATH]
