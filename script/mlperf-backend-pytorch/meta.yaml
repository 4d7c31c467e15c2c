alias: mlperf-backend-pytorch
uid: "1abe84172c23f38c"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run a benchmark's model in PyTorch
tags: [mlperf-backend, mlperf-backend-pytorch]
sealed: true
offers:
  pytorch: {aliases: [torch], description: "PyTorch, with transformers for the architectures"}
facts:
  abilities: [network, generate, transcribe, lock-step]
  features: [beams, min-tokens, sampling, ids-in, ids-out]
  code: mlc_mlperf.frameworks.pytorch
  devices: [cpu, cuda, xpu, mps]
  precisions: [float32, float16, bfloat16]
  reads: [hub, state-dict]
  requirements: {sets: [pytorch]}
  version_of: [torch]
  thread_safe: true
