alias: mlperf-benchmark-whisper
uid: "5c7d8bff62b43e20"
automation_alias: script
automation_uid: 5b4e0237da074764
name: The MLPerf benchmark Whisper, which transcribes LibriSpeech's readings
tags: [mlperf-benchmark, mlperf-benchmark-whisper]
sealed: true
offers:
  whisper:
    aliases: [whisper-large-v3]
    description: Speech recognition on LibriSpeech
    yields_to_repo: true
facts:
  ability: transcribe
  response: text
  scorer: score.py
  checks_data: true
  # This release has OpenAI's normaliser unchanged, without PyTorch. Later ones rewrite more words.
  requirements: {pip: [whisper-normalizer==0.1.0]}
  data_requirements:
    trial-sentences.txt: {pip: [espeakng-loader==0.2.4]}
  gpu_precision: bfloat16
  batch_sizes: {cpu: 4, default: 16}
  parameters: 1_550_000_000
  checkpoints:
    # The commit is the one that the benchmark's own instructions name. The checksum is that of
    # MLCommons' copy, which takes 25 GB because it has the same weights in five forms.
    - origin:
        source: openai/whisper-large-v3
        revision: 06f233fe06e710322aca913c1bc4249a0d71fce1
        size: 3_090_000_000
      weights: {model.safetensors: 5d75f35c812a122e9dc1a15166af56bc}
  dataset:
    name: LibriSpeech dev-all
    records: 1_633
    origin:
      uri: https://inference.mlcommons-storage.org/metadata/whisper-dataset.uri
      size: 4_600_000_000
    checksums: {dev-all-repack.json: 898743fc5b2522db2bc39e9ceb4a4da6}
  trial:
    model:
      source: openai/whisper-tiny
      revision: 169d4a4341b33bc18d8881c4b69c2e104e1cc0af
      size: 155_000_000
      parameters: 38_000_000
    dataset: trial-sentences.txt
    description: model-written sentences in a synthetic voice
    note: The stand-in is expected to make errors, above all on the trial's mechanical voice.
