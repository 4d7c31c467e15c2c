alias: score-mlperf-accuracy
uid: "a697bbfe145e588c"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Score LoadGen's accuracy log and write accuracy.txt beside it
tags: [run, mlperf, mlcommons, accuracy, mlc, process, process-accuracy]
sealed: true
packages: [mlc_mlperf]
inputs:
  result_dir:
    type: output
    required: true
    aliases: [results_dir]
    env: MLC_MLPERF_ACCURACY_RESULTS_DIR
    description: The folder that holds mlperf_log_accuracy.json
  model:
    env: MLC_MLPERF_MODEL
    choices: [resnet50, bert-99, bert-99.9, gptj-99, gptj-99.9, llama3_1-8b, llama3_1-8b-edge]
    value_aliases: {resnet: resnet50, llama3.1-8b: llama3_1-8b, llama3.1-8b-edge: llama3_1-8b-edge}
    description: The benchmark, for a log that mlcrun did not make
  dataset: {type: path, description: The data set of such a log}
  tokenizer: {type: path, description: The model's folder or vocab.txt for such a log of a text task}
  python: {description: The interpreter to score such a log in; by default one is set up}
deps:
  - tags: get,python-env
    sets: pytorch,text
    pass_inputs: [python]
    enable_if_env: {MLC_MLPERF_MODEL: ["on"]}
    skip_if_env: {MLC_MLPERF_MODEL: [resnet50]}
  - tags: get,python-env
    sets: onnxruntime,image  # the environment of a default run
    pass_inputs: [python]
    enable_if_env: {MLC_MLPERF_MODEL: [resnet50]}
new_env_keys: [MLC_MLPERF_SCORE_*]
