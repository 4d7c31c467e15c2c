alias: get-mlperf-inference-sut-description
uid: "915e4b9ce45a9b5d"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Detect this machine's CPU, memory, storage, OS, GPUs and software into a system_meta.json
tags: [get, mlperf, sut, description, system-under-test, system-description]
sealed: true
probe: true
no_effect_env: [MLC_DETERMINE_MEMORY_CONFIGURATION]
inputs:
  hw_name:
    type: str
    env: MLC_HW_NAME
    aliases: [name]
    description: The machine's name (default is its host name)
  framework:
    type: str
    description: The framework and its version, such as "pytorch 2.13.0"
  device:
    type: str
    env: MLC_SUT_DEVICE
    choices_from: mlperf-device
    description: Describe this device's cards, and with cpu none; by default NVIDIA's
  cards:
    type: str
    env: MLC_SUT_CARDS
    description: The cards to describe, as `detect,gpu` exports them; by default all of the device's
  output:
    type: output
    description: The file or folder to write to; values that it has are kept (default is the home's results)
  save:
    type: bool
    default: true
    description: Write the file; without it the description is only exported
deps:
  - tags: detect,cpu
  - tags: detect,gpu
    skip_if_env: {MLC_SUT_DEVICE: ["on"]}
  - offer: device
    as: MLC_DEVICE
  - tags: detect,gpu
    cards: <<<MLC_DEVICE_CARDS>>>
    listed_by: <<<MLC_DEVICE_FOLDER>>>
    enable_if_env: {MLC_DEVICE_CARDS: ["on"]}
    skip_if_env: {MLC_SUT_CARDS: ["on"]}
  - tags: detect,gpu
    listed_by: --cards
    pass_inputs: [cards]
    enable_if_env: {MLC_SUT_CARDS: ["on"]}
new_env_keys: [MLC_SUT_META, MLC_SUT_META_PATH, MLC_HW_NAME]
