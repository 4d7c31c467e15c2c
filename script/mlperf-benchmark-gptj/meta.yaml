alias: mlperf-benchmark-gptj
uid: "4297e4a0c15589c0"
automation_alias: script
automation_uid: 5b4e0237da074764
name: The MLPerf benchmark GPT-J, which summarises news articles
tags: [mlperf-benchmark, mlperf-benchmark-gptj]
sealed: true
offers:
  gptj-99: {description: "News summaries, to 99% of the reference accuracy"}
  gptj-99.9: {description: "News summaries, to 99.9% of the reference accuracy"}
inputs:
  beam_size:
    type: int
    min: 1
    env: GPTJ_BEAM_SIZE
    tuning: true
    description: The number of beams; 1 in a trial, and otherwise the 4 that the closed division requires
facts:
  ability: generate
  features: [min-tokens]
  default_backend: pytorch
  family: gptj
  code: mlc_mlperf.tasks.summarization
  scorer: mlc_mlperf.scoring.summarization
  data_code: mlc_mlperf.tasks.article_data
  requirements: {sets: [text]}
  scoring_requirements: {sets: [pytorch, text]}  # the environment of a default run
  data_requirements: {.parquet: {sets: [datasets]}}
  response: int64
  input_data_types: int64
  beams: 4
  gpu_precision: float16
  batch_sizes: {cpu: 16, default: 32}
  gpu_batch_sizes: {8: 1, 16: 1, 24: 2, 32: 3, 40: 5, 48: 6, 80: 12}
  context_length: 2048
  cache_values_per_token: 229_376  # 2 x 28 layers x 4,096
  parameters: 6_050_000_000
  checkpoints:
    - origin:
        uri: https://inference.mlcommons-storage.org/metadata/gpt-j-model-checkpoint.uri
        size: 24_300_000_000
      weights:
        pytorch_model-00001-of-00003.bin: ea3dbd2d8810c1132b3e29df6cbdf4e0
        pytorch_model-00002-of-00003.bin: 55ca89d791b65fe2c6769d6f0ddca783
        pytorch_model-00003-of-00003.bin: 43dec250d3b8bf2447ce627e5d6a5339
  # MLPerf builds its file from this split and publishes no checksum, so only its count is checked.
  dataset:
    name: CNN/DailyMail 3.0.0 validation
    records: 13_368
    origin:
      name: validation.parquet
      urls:
        - https://huggingface.co/datasets/abisee/cnn_dailymail/resolve/main/3.0.0/validation-00000-of-00001.parquet
      size: 35_000_000
  trial:
    model:
      source: HuggingFaceTB/SmolLM2-135M-Instruct
      revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
      size: 272_000_000
      parameters: 135_000_000
    dataset: mlc_mlperf/trial_data/articles.json
    description: model-written articles
    samples: 10  # performance and accuracy together take about a minute on two cores
