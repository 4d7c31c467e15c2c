alias: mlperf-backend-tf
uid: "01f75eba43bb5c09"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run a benchmark's frozen graph in TensorFlow
tags: [mlperf-backend, mlperf-backend-tf]
sealed: true
offers:
  tf: {aliases: [tensorflow], description: "TensorFlow, for frozen graphs"}
facts:
  abilities: [network]
  code: mlc_mlperf.frameworks.tf
  devices: [cpu, cuda]
  reads: [.pb]
  requirements: {sets: [tf]}
  version_of: [tensorflow, tensorflow-cpu, tensorflow-rocm]
  thread_safe: true
