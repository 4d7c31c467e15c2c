alias: get-mlperf-trial-boxes
uid: "a9707ec81e6c0a5c"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Lay out the trial's photographs with their model-labelled boxes, in COCO's format
tags: [get, mlperf, trial-boxes]
sealed: true
cache: true
portable: true
parallel_safe: true
inputs:
  python: {description: The interpreter whose pip settings find the photographs}
deps:
  - tags: get,mlperf,trial-images
    pass_inputs: [python]
new_env_keys: [MLC_TRIAL_BOXES]
