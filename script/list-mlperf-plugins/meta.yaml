alias: list-mlperf-plugins
uid: "7a50249fd6364b87"
automation_alias: script
automation_uid: 5b4e0237da074764
name: List MLPerf Inference's benchmarks, backends, implementations and devices, and which go together
tags: [list, mlperf, plugins, list-mlperf, list-mlperf-plugins]
sealed: true
checks_facts:
  mlperf-benchmark: mlc_mlperf.plugins.lint:check_benchmark
  mlperf-backend: mlc_mlperf.plugins.lint:check_backend
  mlperf-implementation: mlc_mlperf.plugins.lint:check_implementation
  mlperf-device: mlc_mlperf.plugins.lint:check_device
