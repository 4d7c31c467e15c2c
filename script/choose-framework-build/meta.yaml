alias: choose-framework-build
uid: "49f6be419a489910"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Choose the build of the pinned frameworks that fits the cards and their driver
tags: [choose, framework-build]
sealed: true
probe: true
inputs:
  device: {default: cpu, description: "The kind of card, such as `cuda`"}
  frameworks: {type: list, description: "The sets of `get,python-env` that are to be installed, or `vllm`"}
  cards: {description: "The cards, as `detect,gpu` exports them; by default all that are visible"}
  python: {description: "An interpreter of the user's, into which nothing is installed"}
new_env_keys: [MLC_FRAMEWORK_BUILD]
