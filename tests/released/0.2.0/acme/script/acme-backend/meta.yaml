alias: acme-backend
uid: 202b906887fe63a4
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run a benchmark's model in a runtime of your own
tags: [acme-backend, mlperf-backend]
sealed: true
offers: [acme-backend]  # the value of --framework
inputs:  # flags of `run-mlperf,inference`; backend.py finds them in `workload.options`
  optimize_graph: {type: bool, default: true, tuning: true, description: Let the runtime fuse layers}
facts:
  abilities: [network]
  devices: [cpu]
  precisions: [float32]
  reads: [.onnx]
  # Other models are exported to ONNX first. Your own `convert` can go in backend.py instead.
  converter: mlc_mlperf.frameworks.onnxruntime
  converts:
    hub: &from-pytorch {sets: [pytorch, text, export, onnxruntime]}
    state-dict: *from-pytorch
  requirements: {sets: [onnxruntime], pip: []}  # `pip` takes any requirement, as `acme-rt==1.2`
  version_of: [onnxruntime]  # the package whose version goes into a result's name; name yours
