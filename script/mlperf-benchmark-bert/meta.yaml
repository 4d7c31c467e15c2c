alias: mlperf-benchmark-bert
uid: "e2d201b7a0742727"
automation_alias: script
automation_uid: 5b4e0237da074764
name: The MLPerf benchmark BERT, which answers SQuAD's questions
tags: [mlperf-benchmark, mlperf-benchmark-bert]
sealed: true
offers:
  bert-99: {description: "Question answering on SQuAD, to 99% of the reference accuracy"}
  bert-99.9: {description: "Question answering on SQuAD, to 99.9% of the reference accuracy"}
facts:
  ability: network
  default_backend: pytorch
  family: bert
  task: squad
  code: mlc_mlperf.tasks.squad
  scorer: mlc_mlperf.scoring.squad
  data_code: mlc_mlperf.tasks.question_data
  requirements: {sets: [text]}
  scoring_requirements: {sets: [pytorch, text]}  # the environment of a default run
  uses_tokenizer: true
  model_class: AutoModelForQuestionAnswering
  input_data_types: int64
  batch_sizes: {cpu: 8, default: 64}
  gpu_batch_sizes: {8: 16, 16: 32, 24: 64, 32: 64, 40: 128, 48: 128, 80: 256}
  side_by_side: true
  parameters: 335_000_000
  checkpoints:
    - origin:
        name: model.pytorch
        urls:
          - https://zenodo.org/record/3733896/files/model.pytorch
          - https://armi.in/files/fp32/model.pytorch
        md5: 00fbcbfaebfa20d87ac9885120a6e9b4
        size: 1_340_000_000
    - origin:
        name: model.onnx
        urls:
          - https://zenodo.org/record/3733910/files/model.onnx
          - https://armi.in/files/model.onnx
        md5: 819b25b19cd8e59080c10892689750ca
        size: 1_340_000_000
    - origin:
        name: model.pb
        urls: [https://zenodo.org/record/3939747/files/model.pb]
        md5: dd72de12e8226f25f0128a1a864b97ad
        size: 1_340_000_000
    - precision: int8
      origin:
        name: bert_large_v1_1_fake_quant.onnx
        urls:
          - https://zenodo.org/record/3750364/files/bert_large_v1_1_fake_quant.onnx
          - https://armi.in/files/bert_large_v1_1_fake_quant.onnx
          - https://mlperf-public.s3.us-west-2.amazonaws.com/bert_large_v1_1_fake_quant.onnx
        md5: 45f88ffb2915362242703c85c38ec2d4
        size: 1_340_000_000
  vocabulary:
    name: vocab.txt
    urls: [https://zenodo.org/record/3733868/files/vocab.txt]
    md5: 64800d5d8528ce344256daf115d4965e
    size: 231_508
  dataset:
    name: SQuAD v1.1 dev
    records: 10_570
    short_samples: 500
    origin:
      name: dev-v1.1.json
      urls: [https://raw.githubusercontent.com/rajpurkar/SQuAD-explorer/master/dataset/dev-v1.1.json]
      md5: 3e85deb501d4e538b6bc56f786231552
      size: 4_854_279
  trial:
    model:
      source: distilbert/distilbert-base-cased-distilled-squad
      revision: 564e9b582944a57a3e586bbb98fd6f0a4118db7f
      size: 262_000_000
      parameters: 65_000_000
    dataset: mlc_mlperf/trial_data/questions.json
    description: model-written questions
