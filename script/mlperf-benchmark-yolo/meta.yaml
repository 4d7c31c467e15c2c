alias: mlperf-benchmark-yolo
uid: "560f196d5c832f57"
automation_alias: script
automation_uid: 5b4e0237da074764
name: The MLPerf benchmark YOLO11, which finds objects in COCO's pictures
tags: [mlperf-benchmark, mlperf-benchmark-yolo]
sealed: true
offers:
  yolo-95: {description: "Object detection on COCO, to 95% of the reference's score", yields_to_repo: true}
  yolo-99: {description: "Object detection on COCO, to 99% of the reference's score", yields_to_repo: true}
facts:
  ability: network
  family: yolo
  model_class: model.py
  scorer: mlc_mlperf.scoring.boxes
  data_code: mlc_mlperf.tasks.box_data
  checks_data: true
  requirements: {sets: [image], pip: [pycocotools==2.0.11]}
  scoring_requirements: {pip: [pycocotools==2.0.11]}
  options: {any_image_size: true}
  side_by_side: true
  parameters: 25_000_000
  checkpoints:
    # Ultralytics' own release, under the AGPL. MLCommons' copy has the same checksum, and only its
    # members can download it.
    - origin:
        name: yolo11l.pt
        urls: [https://github.com/ultralytics/assets/releases/download/v8.3.0/yolo11l.pt]
        md5: 92001a3126d6ebf548c1762038698214
        size: 51_387_343
  dataset:
    name: COCO 2017 validation, safe subset
    records: 1_525
    origin:
      uri: https://inference.mlcommons-storage.org/metadata/YOLO-COCO2017-dataset.uri
      size: 262_000_000
    checksums: {val2017_safe/annotations/instances_val2017.json: d4f75ac5dfaf9822bc80e20d1d4b5bb5}
  trial:
    model:
      source: facebook/detr-resnet-50
      revision: 1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b
      size: 167_000_000
      parameters: 42_000_000
    dataset: {script: "get,mlperf,trial-boxes", export: MLC_TRIAL_BOXES}
    description: photographs with model-labelled boxes
    listing: annotations/instances_val2017.json
