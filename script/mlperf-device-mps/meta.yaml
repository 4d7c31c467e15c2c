alias: mlperf-device-mps
uid: "123154ed71fc13c6"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run MLPerf Inference on the GPU of Apple silicon (not tested on one)
tags: [mlperf-device, mps]
sealed: true
probe: true
offers:
  mps: {description: "The GPU of Apple silicon; untested", yields_to_repo: true}
facts: {card: an Apple GPU}
new_env_keys: [MLC_DEVICE_*]
