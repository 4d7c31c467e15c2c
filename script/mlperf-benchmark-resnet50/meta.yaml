alias: mlperf-benchmark-resnet50
uid: "0978b7bd295fc8a1"
automation_alias: script
automation_uid: 5b4e0237da074764
name: The MLPerf benchmark ResNet-50, which classifies ImageNet's pictures
tags: [mlperf-benchmark, mlperf-benchmark-resnet50]
sealed: true
offers:
  resnet50: {aliases: [resnet], description: Image classification on ImageNet}
facts:
  ability: network
  default_backend: onnxruntime
  task: imagenet
  checker_name: resnet
  code: mlc_mlperf.tasks.imagenet
  scorer: mlc_mlperf.scoring.imagenet
  data_code: mlc_mlperf.tasks.image_data
  checks_data: true
  requirements: {sets: [image]}
  scoring_requirements: {sets: [onnxruntime, image]}  # the environment of a default run
  model_class: AutoModelForImageClassification
  batch_sizes: {cpu: 8, default: 128}
  gpu_batch_sizes: {8: 64, 16: 128, 24: 256, 32: 256, 40: 512, 48: 512, 80: 1024}
  side_by_side: true
  parameters: 26_000_000
  checkpoints:
    - origin:
        name: resnet50-19c8e357.pth
        urls: [https://zenodo.org/record/4588417/files/resnet50-19c8e357.pth]
        md5: 9e9c86b324d80e65229fab49b8d9a8e8
        size: 103_000_000
    - origin:
        name: resnet50_v1.onnx
        urls:
          - https://zenodo.org/record/4735647/files/resnet50_v1.onnx
          - https://armi.in/files/resnet50_v1_op11/resnet50_v1.onnx
          - https://storage.googleapis.com/resnet50_assets/resnet50_v1.onnx
          - https://huggingface.co/ctuning/mlperf-inference-resnet50-onnx-fp32-imagenet2012-v1.0/resolve/main/resnet50_v1.onnx
        md5: f6a4da60cd5f084d97efc2c1ddb10beb
        size: 102_000_000
    - origin:
        name: resnet50_v1.pb
        urls:
          - https://zenodo.org/record/2535873/files/resnet50_v1.pb
          - https://armi.in/files/resnet50_v1.pb
        md5: 7b94a2da05dd30f6c0af23a46bc08886
        size: 103_000_000
  dataset:
    name: ImageNet 2012 validation
    records: 50_000
    origin:
      name: ILSVRC2012_img_val.tar
      urls: [https://image-net.org/data/ILSVRC/2012/ILSVRC2012_img_val.tar]
      md5: 29b22e2961454d5413ddabcf34fc5622
      size: 6_750_000_000
      extract: true
    registered: {script: "get,dataset,imagenet,val", export: MLC_DATASET_IMAGENET_PATH}
    short_samples: 500
    short_origin:
      name: ILSVRC2012_img_val_500.tar
      urls:
        - http://cKnowledge.org/ai/data/ILSVRC2012_img_val_500.tar
        - https://www.dropbox.com/scl/fi/a7fhjnzxi6x3ceapxh5bm/ILSVRC2012_img_val_500.tar?rlkey=hz4rabo9ve43co3c303y9r6l7&st=ulcgb3av&dl=1
      md5: 8627befdd8c2bcf305729020e9db354e
      size: 66_000_000
      extract: true
    labels:
      name: caffe_ilsvrc12.tar.gz
      # Without `dl=1` Dropbox answers with a web page. Berkeley's own copy has another checksum.
      urls:
        - https://www.dropbox.com/s/92n2fyej3lzy3s3/caffe_ilsvrc12.tar.gz?dl=1
        - https://armi.in/files/caffe_ilsvrc12.tar.gz
      md5: ee346d67141e476df9c1a3f813552503
      size: 18_000_000
      extract: true
  trial:
    model:
      source: microsoft/resnet-50
      revision: 34c2154c194f829b11125337b98c8f5f9965ff19
      size: 103_000_000
      parameters: 26_000_000
    dataset: {script: "get,mlperf,trial-images", export: MLC_TRIAL_IMAGES}
    description: model-labelled photographs
    listing: val_map.txt
