alias: mlperf-backend-openvino
uid: "2624436788701789"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run a benchmark's model in OpenVINO
tags: [mlperf-backend, mlperf-backend-openvino]
sealed: true
offers:
  openvino: {description: "OpenVINO, on the CPU or on Intel's GPUs and NPU"}
facts:
  abilities: [network, lock-step]
  code: mlc_mlperf.frameworks.openvino
  devices: [cpu, xpu, npu]
  precisions: [float32, bfloat16, float16]
  reads: [.xml]
  converts:
    .onnx: {sets: [openvino]}
    hub: &from-pytorch {sets: [pytorch, text, export, openvino]}
    state-dict: *from-pytorch
  lock_step: {converter: "convert,llm,openvino", precisions: [float32, bfloat16, float16]}
  requirements: {sets: [openvino]}
  version_of: [openvino]
  thread_safe: false  # from two threads, OpenVINO 2026.5 now and then deadlocks or answers wrongly
  batch_sizes: {squad: 1}  # measured to be faster than batches of 8
