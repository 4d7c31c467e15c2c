alias: acme-benchmark
uid: c712a04d3cc4f463
automation_alias: script
automation_uid: 5b4e0237da074764
name: A benchmark of your own, in which a language model completes sentences
tags: [acme-benchmark, mlperf-benchmark]
sealed: true
offers: [acme-benchmark]  # the value of --model
facts:
  ability: generate  # or `network`, for a model that answers in one pass
  default_backend: pytorch
  response: text  # what LoadGen logs of each answer
  requirements: {sets: [text], pip: []}  # `pip` takes any requirement, as `jiwer==4.0.0`
  batch_sizes: {default: 8}
  trial:  # `--checkpoint` and `--dataset` replace these
    model:
      source: HuggingFaceTB/SmolLM2-135M-Instruct
      revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
      size: 272_000_000
      parameters: 135_000_000
    dataset: trial/sentences.json
    description: model-written sentences
