# The community library's script of this alias keeps its batch size under another key. These rows
# copy MLC_MLPERF_BATCH_SIZE there, so that one file adds a GPU to both scripts. They name
# variations that only that script has, and do nothing unless a row sets the key.
extends: app-mlperf-inference-nvidia
variations:
  cuda,pre5.0:
    update_meta_if_env:
      - &set-by-a-row
        enable_if_env: {MLC_MLPERF_BATCH_SIZE: ["on"]}
        skip_if_env: {MLC_MLPERF_LOADGEN_MAX_BATCHSIZE: ["on"]} # --batch_size beats any row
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
