alias: detect-llm-server
uid: "4750938ae11610b6"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Find a serving engine's program and its version, if it is installed
tags: [detect, llm-server]
sealed: true
probe: true
inputs:
  program: {required: true, description: "The program's name, such as `vllm`"}
  package: {description: "The Python package that it belongs to; without one, `--version` is asked"}
  server_program: {type: path, description: "The program, or a folder that holds it or `bin/` with it"}
new_env_keys: [MLC_SERVER_PROGRAM, MLC_SERVER_PROGRAM_VERSION]
