alias: get-python3
uid: "f8a999761a0acdc4"
automation_alias: script
automation_uid: 5b4e0237da074764
name: Find a Python interpreter within the requested versions
tags: [get, python, python3, get-python, get-python3]
sealed: true
probe: true
inputs:
  path:
    type: str
    env: MLC_PYTHON_BIN_WITH_PATH
    aliases: [input]
    description: Use this interpreter, environment folder or command instead of searching
variations:
  custom-path.#:
    env: {MLC_PYTHON_BIN_WITH_PATH: "#"}
new_env_keys: [MLC_PYTHON_*]
