alias: plan-mlperf-inference
uid: "8e61e65ec60de470"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Turn a request for an MLPerf Inference run into a plan, or say what is wrong with it
tags: [plan, mlperf, inference]
sealed: true
probe: true
inputs:
  request: {required: true, description: "The flags and variations of `run-mlperf,inference`, as JSON"}
new_env_keys: [MLC_MLPERF_*, MLC_HW_NAME]
