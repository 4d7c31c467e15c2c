alias: mlperf-backend-onnxruntime
uid: "5c199079962f4a8e"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run a benchmark's model in ONNX Runtime
tags: [mlperf-backend, mlperf-backend-onnxruntime]
sealed: true
offers:
  onnxruntime: {description: ONNX Runtime}
facts:
  abilities: [network]
  code: mlc_mlperf.frameworks.onnxruntime
  devices: [cpu, cuda, rocm]
  reads: [.onnx]
  converts:
    hub: &from-pytorch {sets: [pytorch, text, export, onnxruntime]}
    state-dict: *from-pytorch
  requirements: {sets: [onnxruntime]}
  version_of: [onnxruntime, onnxruntime-gpu, onnxruntime-migraphx]
  thread_safe: true
