alias: get-qwen3-vl-prompt
uid: "b627810e5da42522"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Download MLCommons' code for Qwen3-VL, and read its prompt out without running it
tags: [get, qwen3-vl-prompt]
sealed: true
cache: true
portable: true
inputs:
  mirror:
    env: MLC_PROMPT_MIRROR
    default: "https:/"
    description: "Fetch each `https://HOST/PATH` from `MIRROR/HOST/PATH` instead"
deps:
  - tags: download,file
    url: <<<MLC_PROMPT_MIRROR>>>/raw.githubusercontent.com/mlcommons/inference/b66003e10e2db4b8c36a448b0545ec90fcc6e9e9/multimodal/qwen3-vl/src/mlperf_inf_mm_q3vl/task.py
    checksum: sha256:8232fc6f13eeda12b438ad5026f986a87339b8c2cb5f5b348a2af6e233e5511c
    size: 25124 B
    exports: {MLC_PROMPT_TASK: MLC_DOWNLOAD_DOWNLOADED_PATH}
  - tags: download,file
    url: <<<MLC_PROMPT_MIRROR>>>/raw.githubusercontent.com/mlcommons/inference/b66003e10e2db4b8c36a448b0545ec90fcc6e9e9/multimodal/qwen3-vl/src/mlperf_inf_mm_q3vl/schema.py
    checksum: sha256:a0562d56c31e884afd8026262fc7be1dc0f7974a24474d2bf2bd595ee29e2682
    size: 34597 B
    exports: {MLC_PROMPT_SCHEMA: MLC_DOWNLOAD_DOWNLOADED_PATH}
new_env_keys: [MLC_COMPANION_PATH]
