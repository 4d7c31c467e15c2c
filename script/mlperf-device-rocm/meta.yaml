alias: mlperf-device-rocm
uid: "268aaa2ada81b88a"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run MLPerf Inference on AMD's GPUs (not tested on one)
tags: [mlperf-device, rocm]
sealed: true
probe: true
offers:
  rocm: {description: "AMD's GPUs; untested", yields_to_repo: true}
facts:
  card: an AMD GPU
  variable: HIP_VISIBLE_DEVICES
  # Their ROCm builds keep CUDA's names.
  backends: {pytorch: cuda, tf: cuda, transformers-serve: cuda, vllm: cuda, sglang: cuda, llama-cpp: cuda}
  build: rocm
docker: {device: [/dev/kfd, /dev/dri]}
new_env_keys: [MLC_DEVICE_*]
