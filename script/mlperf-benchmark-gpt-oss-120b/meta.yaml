alias: mlperf-benchmark-gpt-oss-120b
uid: "0d292002d1303b8d"
automation_alias: script
automation_uid: 5b4e0237da074764
name: The MLPerf benchmark gpt-oss-120b, which reasons with sampling
tags: [mlperf-benchmark, mlperf-benchmark-gpt-oss-120b]
sealed: true
offers:
  gpt-oss-120b:
    aliases: [gpt-oss]
    description: Sampled reasoning about mathematics, science and programs
    yields_to_repo: true
inputs:
  trust_pickle: {type: bool, description: "Load a `--dataset` pickle that matches no official checksum; loading it runs any code in it"}
  run_code: {type: bool, description: "Also grade the programming rows, by running the model's programs in containers with no network"}
  code_image: {description: "The container image that `--run_code` uses; by default one with Python 3.11 and NumPy is built"}
  code_timeout: {type: float, min: 0.1, description: "The time limit for each test of a program, in seconds (default 60)"}
  code_tests: {type: path, description: "LiveCodeBench's test*.jsonl, or their folder; by default they are downloaded"}
facts:
  ability: generate
  features: [sampling, ids-in, ids-out]  # an answer's channels are marked by special tokens
  requirements: {sets: [text]}
  data_requirements:
    .pkl: &pandas {sets: [datasets], pip: [pandas==2.3.3]}
    .pkl.gz: *pandas
    .pickle: *pandas
    .parquet: *pandas
  scoring:
    flags: [trust_pickle, run_code, code_image, code_timeout, code_tests]
    whole_with: run_code
    data: {script: "get,livecodebench-tests,_release_v6", export: MLC_CODE_TESTS}
    data_flag: code_tests
  audits:
    TEST07: {samples: 990, least: 60.698}
    TEST09: {samples: 6_396, least: 1150.38, most: 1406.02}
  input_data_types: int32
  gpu_precision: bfloat16
  batch_sizes: {cpu: 16, default: 4}
  context_length: 49_152
  cache_values_per_token: 18_432  # 2 x 18 layers x 512; the other 18 keep only 128 tokens
  parameters: 117_000_000_000
  dataset:
    name: gpt-oss prompts, AIME 2025, GPQA Diamond and LiveCodeBench v6
    records: 6_396  # of the performance run
    origin:
      uri: https://inference.mlcommons-storage.org/metadata/gpt-oss-data.uri
      size: 646_000_000
    checksums:
      perf/perf_eval_ref.parquet: e4cd6cef6dd975f3e50c85b3279b358b
      acc/acc_eval_ref.parquet: 29d35424fc8d31461e73a7766446480e
      acc/acc_eval_compliance_gpqa.parquet: e35e6bc6d7343df1930501bb61e61260
  trial:
    model:
      source: HuggingFaceTB/SmolLM2-135M-Instruct
      revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
      size: 272_000_000
      parameters: 135_000_000
    dataset: trial
    description: model-written problems
    samples: 6
    note: >-
      The stand-in model is too small to reason, so scores near zero are expected, and so are
      failures of TEST07 and TEST09.
  checkpoints:
    - origin:
        source: openai/gpt-oss-120b
        revision: b5c939de8f754692c1647ca79fbf85e8c1e70f8a
        size: 65_300_000_000
      weights:
        model-00000-of-00014.safetensors: e530c771d6649810ffe1126aa1ed8f3f
        model-00001-of-00014.safetensors: 302c08bef24e406ac5bae73e768dc205
        model-00002-of-00014.safetensors: 6862107994e70f585c2d3d0a06fe7325
        model-00003-of-00014.safetensors: 7c49195d43629ae66eef472b82e4ec2b
        model-00004-of-00014.safetensors: d58142aeb2eae5af3a012eeb37eb6e28
        model-00005-of-00014.safetensors: 020df3305cba1a22430c444534150e5c
        model-00006-of-00014.safetensors: 5efa31dd853457484f0a8d7936d61564
        model-00007-of-00014.safetensors: 4a0e499dc51cb728bb58036dcb689829
        model-00008-of-00014.safetensors: 420f5bffa9e2a72549c6bdca29ffc0da
        model-00009-of-00014.safetensors: 3050fcf19fe482e99064419253dae894
        model-00010-of-00014.safetensors: 885e50b1a460e6c1d19a83030b7491f3
        model-00011-of-00014.safetensors: 6c81894b2dec552c9185e5353b8be31f
        model-00012-of-00014.safetensors: e0c3f5841e095c9ff852412ee32a21ff
        model-00013-of-00014.safetensors: 1a2a345adcaac98141a9a9aad4dd9c54
        model-00014-of-00014.safetensors: cdbaa352e322d57b663b90badd7117ac
