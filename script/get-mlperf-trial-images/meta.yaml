alias: get-mlperf-trial-images
uid: "0f0db41e58403961"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get the openly licensed photographs that stand in for ImageNet in a trial
tags: [get, mlperf, trial-images]
sealed: true
cache: true
portable: true
parallel_safe: true
packages: [mlc_mlperf.trial_data]
inputs:
  python: {env: MLC_USER_PYTHON, description: The interpreter whose pip settings find the package}
deps:
  - tags: get,python3
    names: [python, python3]
    version_min: "3.10"
    version_max: "3.13"
    skip_if_env: {MLC_USER_PYTHON: ["on"]}
  - tags: get,python3
    names: [user-python]
    path: <<<MLC_USER_PYTHON>>>
    enable_if_env: {MLC_USER_PYTHON: ["on"]}
new_env_keys: [MLC_TRIAL_IMAGES]
