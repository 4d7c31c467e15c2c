alias: choose-mlperf-plugins
uid: "6b2c8fc1df7c1894"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Choose the backend and the device of an MLPerf Inference request that leaves them out
tags: [choose, mlperf, plugins]
sealed: true
probe: true
inputs:
  request: {required: true, description: "The flags and variations of `run-mlperf,inference`, as JSON"}
new_env_keys: [MLC_MLPERF_BACKEND, MLC_MLPERF_DEVICE]
