alias: locate-mlperf-inference-assets
uid: "a5ff10b3c9612667"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Say where a benchmark's model or data set is fetched from, or what converting or scoring needs
tags: [locate, mlperf, inference-assets]
sealed: true
probe: true
inputs:
  model: {required: true, choices_from: mlperf-benchmark, offer_flags: false, description: The benchmark}
  benchmark: {env: MLC_BENCHMARK, description: "The benchmark with its own flags, as an `offer` entry exports it"}
  what: {required: true, choices: [model, dataset, converter, scorer], description: What to locate}
  framework: {choices_from: mlperf-backend, offer_flags: false, description: The backend that will read the checkpoint}
  precision: {description: "`int8` for the official quantised checkpoint"}
  trial: {type: bool, description: Locate the trial's stand-in}
  short: {type: bool, description: A subset of the data set is enough}
  data_scenario: {description: "The scenario, if it has an official data set of its own"}
  checkpoint: {description: "A model of the user's: a folder, a file or a hub id"}
  tokenizer: {type: path, description: That model's tokenizer}
  dataset: {type: path, description: A data set of the user's}
  mirror: {description: "Fetch each `https://HOST/PATH` from `MIRROR/HOST/PATH` instead"}
new_env_keys: [MLC_SOURCE_*]
