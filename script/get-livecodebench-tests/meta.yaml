alias: get-livecodebench-tests
uid: "89b709c52e897074"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Download the tests that LiveCodeBench grades programs by
tags: [get, livecodebench-tests]
sealed: true
variations:
  release_v1: {group: release, default: true, description: The first 400 problems}
  release_v6: {group: release, env: {MLC_ALL_PARTS: "yes"}, description: "All 1,055 problems"}
deps:
  - tags: download,file
    url: https://huggingface.co/datasets/livecodebench/code_generation_lite/resolve/0fe84c3912ea0c4d4a78037083943e8f0c4dd505/test.jsonl
    checksum: sha256:2bd02b38beb48e8c46b5b9987095d999ff38cd8efc255ea5d58974317c48f63f
    size: 1252609773 B
    exports: {MLC_PART_1: MLC_DOWNLOAD_DOWNLOADED_PATH}
  - tags: download,file
    url: https://huggingface.co/datasets/livecodebench/code_generation_lite/resolve/0fe84c3912ea0c4d4a78037083943e8f0c4dd505/test2.jsonl
    checksum: sha256:095df7c5daf15f882c51a9deb84085cff1e073495a5dbcf95015a564d485f3a3
    size: 713377060 B
    exports: {MLC_PART_2: MLC_DOWNLOAD_DOWNLOADED_PATH}
    enable_if_env: {MLC_ALL_PARTS: ["yes"]}
  - tags: download,file
    url: https://huggingface.co/datasets/livecodebench/code_generation_lite/resolve/0fe84c3912ea0c4d4a78037083943e8f0c4dd505/test3.jsonl
    checksum: sha256:28ed26cc83363ce3f1fe2d5fad9f8393077beb1907b167a31bd3b32f80801b79
    size: 623360766 B
    exports: {MLC_PART_3: MLC_DOWNLOAD_DOWNLOADED_PATH}
    enable_if_env: {MLC_ALL_PARTS: ["yes"]}
  - tags: download,file
    url: https://huggingface.co/datasets/livecodebench/code_generation_lite/resolve/0fe84c3912ea0c4d4a78037083943e8f0c4dd505/test4.jsonl
    checksum: sha256:d711138ddaebfcf5f8ec6a4283ee677298c0f5c5d374a235af92aaf0584510da
    size: 1204644685 B
    exports: {MLC_PART_4: MLC_DOWNLOAD_DOWNLOADED_PATH}
    enable_if_env: {MLC_ALL_PARTS: ["yes"]}
  - tags: download,file
    url: https://huggingface.co/datasets/livecodebench/code_generation_lite/resolve/0fe84c3912ea0c4d4a78037083943e8f0c4dd505/test5.jsonl
    checksum: sha256:7f77571c2a6df0c2a72a3277650309f67e01e0008e18117e624633df53f81214
    size: 557699297 B
    exports: {MLC_PART_5: MLC_DOWNLOAD_DOWNLOADED_PATH}
    enable_if_env: {MLC_ALL_PARTS: ["yes"]}
  - tags: download,file
    url: https://huggingface.co/datasets/livecodebench/code_generation_lite/resolve/0fe84c3912ea0c4d4a78037083943e8f0c4dd505/test6.jsonl
    checksum: sha256:bb4c364f71921c4495a6ad15abe1a927350b720009f4933e2e71f8af0f6fd1f5
    size: 134303240 B
    exports: {MLC_PART_6: MLC_DOWNLOAD_DOWNLOADED_PATH}
    enable_if_env: {MLC_ALL_PARTS: ["yes"]}
new_env_keys: [MLC_CODE_TESTS]
