alias: detect-program
uid: "4750938ae11610b6"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Find a program on PATH, and export nothing if it is not there
tags: [detect, program]
sealed: true
probe: true
inputs:
  program: {required: true, description: "The program's name, such as `vllm`"}
new_env_keys: [MLC_PROGRAM_PATH]
