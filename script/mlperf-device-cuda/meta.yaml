alias: mlperf-device-cuda
uid: "24d540180134a7f2"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run MLPerf Inference on NVIDIA's GPUs
tags: [mlperf-device, cuda]
sealed: true
probe: true
offers:
  cuda: {aliases: [gpu]}
facts:
  card: an NVIDIA GPU
  variable: CUDA_VISIBLE_DEVICES
  numbering: {CUDA_DEVICE_ORDER: PCI_BUS_ID}  # as `nvidia-smi` does; by default the fastest is first
  build: cuda
  folder_name: gpu
docker: {all_gpus: "yes"}
new_env_keys: [MLC_DEVICE_*]
