alias: mlperf-benchmark-retinanet
uid: "81392e7de919defa"
automation_alias: script
automation_uid: 5b4e0237da074764
name: The MLPerf benchmark RetinaNet, which finds objects in the pictures of Open Images
tags: [mlperf-benchmark, mlperf-benchmark-retinanet]
sealed: true
offers:
  retinanet: {description: Object detection on Open Images, yields_to_repo: true}
facts:
  ability: network
  default_backend: onnxruntime
  model_class: model.py
  scorer: mlc_mlperf.scoring.boxes
  data_code: mlc_mlperf.tasks.box_data
  checks_data: true
  requirements: {sets: [image], pip: [pycocotools==2.0.11]}
  scoring_requirements: {pip: [pycocotools==2.0.11]}
  options: {any_image_size: true}
  side_by_side: true
  parameters: 38_000_000
  checkpoints:
    - origin:
        name: resnext50_32x4d_fpn.onnx
        urls:
          - https://zenodo.org/record/6617879/files/resnext50_32x4d_fpn.onnx
          - https://armi.in/files/resnext50_32x4d_fpn.onnx
        md5: 4544f4e56e0a4684215831cc937ea45c
        size: 150_000_000
    - origin:
        name: resnext50_32x4d_fpn.pth
        urls:
          - https://zenodo.org/record/6617981/files/resnext50_32x4d_fpn.pth
          - https://armi.in/files/resnext50_32x4d_fpn.pth
        md5: a55f6bec3464f605ce8d686da8ac1533
        size: 150_000_000
  dataset:
    name: Open Images validation, MLPerf's subset
    records: 24_781
    origin:  # all 41,620 pictures; no checksum of it is published
      name: validation.tar.gz
      urls: [https://open-images-dataset.s3.amazonaws.com/tar/validation.tar.gz]
      size: 12_844_530_798
      extract: true
    labels:
      name: openimages-mlperf_annotations_2.1.json.zip
      urls: [https://github.com/mlcommons/inference/releases/download/v2.1/openimages-mlperf_annotations_2.1.json.zip]
      md5: 817fd8da3aeeb0575f1e2d2926b15e68
      size: 10_000_000  # an estimate
      extract: true
  trial:
    model:
      source: facebook/detr-resnet-50
      revision: 1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b
      size: 167_000_000
      parameters: 42_000_000
    dataset: {script: "get,mlperf,trial-boxes", export: MLC_TRIAL_BOXES}
    description: photographs with model-labelled boxes
    listing: annotations/instances_val2017.json
