alias: mlperf-device-npu
uid: "5f1adb05a34c3501"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run MLPerf Inference on Intel's NPU, through OpenVINO (not tested on one)
tags: [mlperf-device, npu]
sealed: true
probe: true
offers:
  npu: {aliases: [intel-npu], description: "Intel's NPU; untested", yields_to_repo: true}
facts:
  card: an Intel NPU
  precisions: [float16]
  batch_size: 1  # each shape of the inputs is compiled by itself
docker: {device: /dev/accel}
new_env_keys: [MLC_DEVICE_*]
