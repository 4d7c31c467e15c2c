# These rows make a user's GPU file work for the community library's script of this alias too. They
# name variations that only that script has, and do nothing unless a row sets the batch size.
extends: app-mlperf-inference-nvidia
variations:
  # That script takes the size as a variation, which is also part of its engines' cache key.
  pre5.0,run_harness:
    for_rows_that_set:
      MLC_MLPERF_BATCH_SIZE: &plain {batch-size: "batch_size.#"}
      MLC_MLPERF_LOADGEN_MAX_BATCHSIZE: *plain
  gptj,v5.0+,run_harness:
    for_rows_that_set:
      MLC_MLPERF_BATCH_SIZE: &gptj {batch-size: "batch_size.gptj:#"}
      MLC_MLPERF_LOADGEN_MAX_BATCHSIZE: *gptj
  bert,v5.0+,run_harness:
    for_rows_that_set:
      MLC_MLPERF_BATCH_SIZE: &bert {batch-size: "batch_size.bert:#"}
      MLC_MLPERF_LOADGEN_MAX_BATCHSIZE: *bert
  resnet50,v5.0+,run_harness:
    for_rows_that_set:
      MLC_MLPERF_BATCH_SIZE: &resnet50 {batch-size: "batch_size.resnet50:#"}
      MLC_MLPERF_LOADGEN_MAX_BATCHSIZE: *resnet50
  retinanet,v5.0+,run_harness:
    for_rows_that_set:
      MLC_MLPERF_BATCH_SIZE: &retinanet {batch-size: "batch_size.retinanet:#"}
      MLC_MLPERF_LOADGEN_MAX_BATCHSIZE: *retinanet
  3d-unet,v5.0+,run_harness:
    for_rows_that_set:
      MLC_MLPERF_BATCH_SIZE: &unet {batch-size: "batch_size.3d-unet:#"}
      MLC_MLPERF_LOADGEN_MAX_BATCHSIZE: *unet
  llama2-70b,v5.0+,run_harness:
    for_rows_that_set:
      MLC_MLPERF_BATCH_SIZE: &llama {batch-size: "batch_size.llama2-70b:#"}
      MLC_MLPERF_LOADGEN_MAX_BATCHSIZE: *llama

  # Without such a variation, set the variable that its customize.py reads.
  cuda,pre5.0:
    update_meta_if_env:
      - &set-by-a-row
        enable_if_env: {MLC_MLPERF_BATCH_SIZE: ["on"]}
        skip_if_any_env: {MLC_MLPERF_LOADGEN_MAX_BATCHSIZE: ["on"], MLC_MODEL_BATCH_SIZE: ["on"]}
        env: {MLC_MLPERF_NVIDIA_HARNESS_GPU_BATCH_SIZE: <<<MLC_MLPERF_BATCH_SIZE>>>}
  gptj,v5.0+:
    update_meta_if_env:
      - <<: *set-by-a-row
        env: {MLC_MLPERF_NVIDIA_HARNESS_GPU_BATCH_SIZE: "gptj:<<<MLC_MLPERF_BATCH_SIZE>>>"}
  bert,v5.0+:
    update_meta_if_env:
      - <<: *set-by-a-row
        env: {MLC_MLPERF_NVIDIA_HARNESS_GPU_BATCH_SIZE: "bert:<<<MLC_MLPERF_BATCH_SIZE>>>"}
  resnet50,v5.0+:
    update_meta_if_env:
      - <<: *set-by-a-row
        env: {MLC_MLPERF_NVIDIA_HARNESS_GPU_BATCH_SIZE: "resnet50:<<<MLC_MLPERF_BATCH_SIZE>>>"}
