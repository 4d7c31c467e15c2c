alias: mlperf-device-xpu
uid: "8a21508d7eec7797"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run MLPerf Inference on Intel's GPUs (not tested on one)
tags: [mlperf-device, xpu]
sealed: true
probe: true
offers:
  xpu: {aliases: [intel-gpu], description: "Intel's GPUs; untested", yields_to_repo: true}
facts:
  card: an Intel GPU
  variable: ZE_AFFINITY_MASK
  numbering: {ZE_FLAT_DEVICE_HIERARCHY: COMPOSITE}  # whole cards, as `xpu-smi` counts, not tiles
  build: xpu
docker: {device: /dev/dri}
new_env_keys: [MLC_DEVICE_*]
