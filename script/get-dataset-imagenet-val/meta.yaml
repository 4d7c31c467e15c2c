alias: get-dataset-imagenet-val
uid: "57d9373e862c4c7a"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Get ImageNet 2012's validation images and their labels; the first 500 unless `_full`
tags: [get, dataset, imagenet, val, validation, ILSVRC, image-classification, original]
sealed: true
community_has_more: true
inputs:
  outdirname: {type: output, env: MLC_OUTDIRNAME, description: Also put the files in this folder}
variations:
  size.500: {group: count, default: true, env: {MLC_SUBSET: "yes"}}
  full: {group: count}
deps:
  - tags: get,mlperf,inference-dataset
    model: resnet50
    short: <<<MLC_SUBSET>>>
    exports:
      MLC_DATASET_IMAGENET_PATH: MLC_DATASET_IMAGES
      MLC_DATASET_IMAGENET_VAL_PATH: MLC_DATASET_IMAGES
post_deps:
  - tags: place-files
    source: <<<MLC_DATASET_IMAGES>>>
    folder: <<<MLC_OUTDIRNAME>>>
    rename: imagenet-2012-val
    exports:
      MLC_DATASET_IMAGENET_PATH: MLC_PLACED_PATH
      MLC_DATASET_IMAGENET_VAL_PATH: MLC_PLACED_PATH
    enable_if_env: {MLC_OUTDIRNAME: ["on"]}
new_env_keys: [MLC_DATASET_*]
