alias: acme-implementation
uid: 86da2ad2f4194919
automation_alias: script
automation_uid: 5b4e0237da074764
name: Run MLPerf Inference on a harness of your own, which can be any program that links LoadGen
tags: [acme-implementation, mlperf-implementation]
sealed: true
offers: true  # its alias is the value of --implementation
inputs:
  model: {choices: [resnet50]}  # the benchmarks that it runs
  optimize: {type: bool, default: true, tuning: true, description: Let the runtime rewrite the graph}
facts:
  # mlcrun fetches the model in this backend's format, and makes a Python that has the backend.
  backend: onnxruntime
  # One LoadGen test. It starts in the folder that LoadGen's logs belong in. A word is left out
  # when its value is unset. docs/reference/plugins.md lists the names that may stand in braces.
  command:
    - "{python}"
    - "{folder}/harness.py"
    - --scenario={scenario}
    - --mode={mode}
    - --user_conf={user_conf}
    - --loadgen_key={loadgen_key}
    - --model={model}
    - --dataset={dataset}
    - --samples={sample_limit}
    - --batch_size={batch_size}
    - --optimize={optimize}
